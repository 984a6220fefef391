/* What only jitc-remote reads: the shared secret, and the credentials that the remote asks for. */
#pragma once

#include "cache/remote/settings.h"
#include "proto/base/arena.h"

/* Credentials that were not given are NULL. */
struct secrets {
    struct span shared;
    const char *username;
    const char *password;
    const char *token;
    const char *aws_access_key_id;
    const char *aws_secret_access_key;
    const char *aws_session_token;
};

/* Reads systemd's credentials, or else the files that @settings name. Returns NULL, or what is
 * wrong, which never quotes a file. */
const char *secrets_load(const struct remote_settings *settings, struct arena *arena,
                         struct secrets *ret_secrets);
