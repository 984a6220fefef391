/* A profile in the two files of AWS's tools, which the environment finds and chooses. */
#pragma once

#include "proto/base/arena.h"

/* An @id of NULL is none, and the @token may be NULL by itself. */
struct aws_keys {
    const char *id;
    const char *secret;
    const char *token;
};

/* What is not given is NULL. */
struct aws_profile {
    struct aws_keys shared_keys; /* in the credentials file */
    struct aws_keys config_keys;
    const char *credential_process;
    const char *role_arn, *sso_session, *sso_start_url, *login_session;

    const char *region;
    const char *endpoint_url;
    const char *s3_endpoint_url;
    const char *s3_addressing_style;
    const char *ignores_endpoints;
    const char *services; /* the name of another section */
};

/* Reads the files anew. Returns NULL, or what is wrong, which never quotes a file. */
const char *aws_profile_read(struct arena *arena, struct aws_profile *ret_profile);

/* @one, unless that is NULL or empty. */
static inline const char *first_given(const char *one, const char *other)
{
    return string_is_empty(one) ? other : one;
}
