#include "cache/remote/wire.h"

/* clang-format off */
#define SCHEMA_TYPE struct remote_settings
DEFINE_SCHEMA(remote_settings_schema,
    FIELD(STRING, url),
    FIELD(STRING, secret_file),
    FIELD(STRING, credentials_file),
    FIELD(STRING, group),
    FIELD(STRING, s3_endpoint),
    FIELD(STRING, s3_region),
    FIELD(BOOL, read_only),
    FIELD(STRING, space),
    FIELD(STRING, s3_addressing));
#undef SCHEMA_TYPE

#define SCHEMA_TYPE struct remote_key
DEFINE_SCHEMA(remote_key_schema,
    FIELD(DIGEST, key),
    FIELD(BOOL, personal));
#undef SCHEMA_TYPE

#define SCHEMA_TYPE struct remote_request
DEFINE_SCHEMA(remote_request_schema,
    FIELD(U32, uid),
    FIELD(DIGEST, key),
    FIELD(BOOL, personal),
    FIELD(U64, token),
    FIELD(U64, awaited),
    FIELD_LIST(DIGEST, toolchains, toolchain_count),
    FIELD(BOOL, any_toolchain),
    FIELD_LIST(DIGEST, seen, seen_count),
    FIELD(STRUCT, entry, .schema = &entry_schema),
    FIELD(BOOL, displaces),
    FIELD(U64, timeout_us),
    FIELD(BOOL, if_missing),
    FIELD_LIST(STRUCT, keys, key_count, .schema = &remote_key_schema));
#undef SCHEMA_TYPE

#define SCHEMA_TYPE struct remote_reply
DEFINE_SCHEMA(remote_reply_schema,
    FIELD(STRING, failure),
    FIELD(STRING, warning),
    FIELD(STRUCT, found, .schema = &entry_list_schema),
    FIELD(U64, holder),
    FIELD(BOOL, is_published),
    FIELD(BOOL, was_there),
    FIELD(U64, downloaded),
    FIELD(BOOL, may_pass));
#undef SCHEMA_TYPE
/* clang-format on */
