/* Which remote store to use, and how. A string that is not set is NULL or empty. */
#pragma once

#include "proto/base.h"

struct remote_settings {
    const char *url;
    const char *secret_file;      /* of the secret that authenticates entries */
    const char *credentials_file; /* of what the remote asks for */
    const char *group;            /* a Unix group whose members share compiled entries */
    const char *s3_endpoint;
    const char *s3_region;
    bool read_only;
};
