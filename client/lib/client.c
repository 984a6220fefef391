#include "client/lib/client.h"

#include "proto/base/digest.h"
#include "proto/base/machine.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/param.h>

#define LARGEST_STRUCT 4096

int client_copy_sized(void *ours, size_t our_size, const void *theirs)
{
    size_t size = theirs ? *(const size_t *)theirs : 0;
    if (size < sizeof(size_t) || size > LARGEST_STRUCT)
        return error_set(-EINVAL, "a struct is NULL, or its struct_size is not set");
    for (size_t i = our_size; i < size; i++)
        if (((const char *)theirs)[i] != 0)
            return error_set(-EINVAL, "a struct uses members that only a newer library has");

    memset(ours, 0, our_size);
    memcpy(ours, theirs, MIN(size, our_size));
    return 0;
}

const char *jitc_version(void)
{
    return JITC_VERSION;
}

int jitc_machine_id(uint32_t parts, char id[JITC_ID_SIZE])
{
    if (!id || parts >= JITC_MACHINE_DISTRIBUTION << 1)
        return error_plain(-EINVAL);
    CLEANUP(buffer_free) struct buffer lines = { 0 };
    machine_describe(parts, &lines);
    if (lines.failed)
        return error_plain(-ENOMEM);
    struct digest digest = digest_of(lines.data, lines.size);
    memcpy(id, digest_format(&digest).text, JITC_ID_SIZE);
    return 0;
}

void client_log(const jitc_client *client, enum jitc_log_level level, const char *format, ...)
{
    if (!client->log)
        return;
    char text[ERROR_TEXT_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    client->log(client->log_context, level, text);
}

static bool environment_says(const char *name, bool otherwise)
{
    const char *value = secure_getenv(name);
    return string_is_empty(value) ? otherwise : !string_equal(value, "0");
}

bool client_is_disabled(void)
{
    return environment_says("JITC_DISABLE", false);
}

bool client_may_autostart(void)
{
    return !getauxval(AT_SECURE) && environment_says("JITC_AUTOSTART", true);
}
