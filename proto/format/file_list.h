/* The files that a result depends on: looking one up, and checking later that it is the same. */
#pragma once

#include "proto/format/schema.h"

enum file_kind {
    FILE_MISSING, /* ENOENT or ENOTDIR */
    FILE_DIRECTORY,
    FILE_REGULAR,
    FILE_UNREADABLE, /* any other failure, or not a regular file: the result is not cached */
};

/* Whether a stamp may stand in for the digest. */
enum stamp_trust {
    STAMP_UNTRUSTED, /* the file was too young when hashed, or the stamp is another machine's */
    STAMP_LOCAL,
    /* A check must open the file, which makes a network file system ask its server. A file on tmpfs
     * is hashed too, since a write through mmap() changes none of its times. */
    STAMP_ONCE_OPENED,
};

struct file_stamp {
    uint32_t trust; /* enum stamp_trust */
    uint64_t device;
    uint64_t inode;
    uint64_t size;
    uint64_t mtime_ns;
    uint64_t ctime_ns;
};

struct file_ref {
    const char *path; /* as the compiler asked for it, so often relative */
    uint32_t kind;    /* enum file_kind */
    uint32_t error;   /* the errno value of FILE_UNREADABLE */
    /* The index in the list of the first path to the same file, which "#pragma once" depends on. */
    uint32_t identity;
    struct digest digest;
    struct file_stamp stamp;
    struct span contents; /* only where a message says so */
};

struct file_list {
    struct file_ref *files;
    size_t count;
};

extern const struct schema file_list_schema;
extern const char *const file_kind_names[];

/* Looks up @path from @directory, a descriptor or AT_FDCWD, and hashes a regular file of at most
 * @limit bytes; a larger one is FILE_UNREADABLE with EFBIG. The contents go in @arena unless that
 * is NULL. @ret_file borrows @path. */
void file_probe(int directory, const char *path, size_t limit, struct arena *arena,
                struct file_ref *ret_file);

/* As file_probe(), but without opening the file: the digest stays zero, and the stamp's trust says
 * only that the file is settled. */
void file_stat(int directory, const char *path, struct file_ref *ret_file);

/* A file can be written twice within one tick of a coarse clock and keep its stamp. FAT's tick is
 * the coarsest. */
#define FILE_SETTLE_US (2 * US_PER_S)

/* Whether any write after @at_us, a time of day, must give the file another ctime. */
bool file_stamp_is_old(const struct file_stamp *stamp, uint64_t at_us);

/* Whether a lookup now gives the same kind and stat data, trusted or not. */
bool file_stamp_matches(int directory, const struct file_ref *file);
bool file_list_stamps_match(int directory, const struct file_list *list);

/* Whether @list holds with the stamps that it has. Reads no file from a disk. */
bool file_list_stamps_hold(int directory, const struct file_list *list);

/* Checks @list, reading the files whose stamps prove nothing, and renews their stamps. Returns
 * whether it holds; if not, *ret_changed is the index of a file that differs. */
bool file_list_holds(int directory, struct file_list *list, size_t *ret_changed);

/* Sets each file's identity from the stamps. Returns 0 or -ENOMEM. */
int file_list_number(struct file_list *list);

/* Names a variant: covers what the compiler saw, and leaves out stamps and contents. */
struct digest file_list_digest(const struct file_list *list);

/* Clears the stamps, which mean nothing on another machine. */
void file_list_forget_stamps(struct file_list *list);

/* Drops the contents, which a list that travels with a result does not need. */
void file_list_forget_contents(struct file_list *list);
