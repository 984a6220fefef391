/* Which remote store to use, and how. A string that is not set is NULL or empty. */
#pragma once

#include "proto/base/base.h"

struct remote_settings {
    const char *url;
    const char *secret_file;      /* of the secret that authenticates entries */
    const char *credentials_file; /* of what the remote asks for */
    const char *group;            /* a Unix group whose members share compiled entries */
    const char *space;            /* names the namespace of a uid that has no name */
    const char *s3_endpoint;
    const char *s3_region;
    const char *s3_addressing;
    bool read_only;
};

enum remote_protocol { PROTOCOL_REDIS, PROTOCOL_REDIS_UNIX, PROTOCOL_HTTP, PROTOCOL_S3 };

/* The protocol that @url names, or -EPROTONOSUPPORT. */
int remote_protocol_of(const char *url);

/* Says what is wrong with @settings, or returns NULL; then they hold no secret, and can be logged.
 */
const char *remote_settings_problem(const struct remote_settings *settings);
