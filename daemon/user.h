/* A uid that has used the daemon, and what its limits count. It stays until the daemon exits. */
#pragma once

#include "proto/base/array.h"
#include "proto/base/digest.h"

#include <uthash.h>

struct user {
    uint32_t uid;
    size_t number; /* users are numbered from 0 as they come */
    UT_hash_handle hh;

    uint64_t connections;
    uint64_t requests;
    uint64_t held_bytes; /* buffers, sources and answers: what the user-memory limit counts */
};

/* Names one of a user's entries. It has no padding, so it can be the key of a hash table. */
struct user_key {
    uint32_t uid;
    struct digest key;
};

extern struct user *all_users;

#define FOR_EACH_USER(each) for (struct user *each = all_users; each; each = each->hh.next)

struct user *user_get(uint32_t uid);

/* Changes one holding of @user, now *@held bytes, to @bytes. */
void user_hold(struct user *user, size_t *held, size_t bytes);
bool user_holds_too_much(const struct user *user);

/* Whether @user is one of those that @uid, which may be UID_ALL, selects. */
bool user_matches(const struct user *user, uint32_t uid);

#define USER_MEMORY_TEXT "this user's sources and unread answers are over the user-memory limit"

/* Defines @name(user), which returns the file's own @type for that user, all zeros at first. */
#define DEFINE_PER_USER(type, name)                                                                \
    static __typeof__(type) *name(const struct user *user)                                         \
    {                                                                                              \
        static user_states states;                                                                 \
        return user_state(&states, user, sizeof(type));                                            \
    }

typedef ARRAY(void *) user_states;
void *user_state(user_states *states, const struct user *user, size_t size);
