/* A jitc_request from the command line, for every command that compiles. */
#pragma once

#include "client/ctl/ctl.h"

/* Zero it, set the defaults in @request, and make it the input of request_argp. */
struct request_options {
    jitc_request request;
    bool has_language;
    const char **files;
    size_t file_count;
    const char **header_files; /* where each of the request's headers came from */
};

/* Takes the FILE arguments, --target, --language, --header and the rest. */
extern const struct argp request_argp;

/* Reads the files and returns the request, or exits. @build_options is ctl_parse()'s result. */
const jitc_request *request_finish(struct request_options *options, char **build_options);

/* Returns @options with each of @words, which end in NULL, added as one word. */
const char *request_add_options(const char *options, char *const *words);

/* The language that the extension of @path stands for, or -ENOENT. */
int request_language_of(const char *path);

/* Returns the result, which may be that of a rejected source. Exits on any other failure.
 * @recorded and @ret_lookups may be NULL, and are as for client_compile(). */
jitc_result *request_compile(const jitc_request *request, const struct file_list *recorded,
                             struct file_list *ret_lookups, bool *ret_rejected);

static inline struct span result_code(const jitc_result *result)
{
    struct span code;
    code.data = jitc_result_binary(result, &code.size);
    return code;
}

DEFINE_CLEANUP(jitc_result *, jitc_result_free)
