/* A message is its size, as a size_t, and then its encoding. */
#include "client/dropin/opencl/job.h"

#include <sys/socket.h>

/* clang-format off */
#define SCHEMA_TYPE struct helper_job
DEFINE_SCHEMA(job_schema,
    FIELD(U64, id),
    FIELD(U32, step),
    FIELD(DIGEST, key),
    FIELD_SPAN(source),
    FIELD(STRING, options),
    FIELD(BOOL, has_options),
    FIELD_LIST(STRUCT, objects, object_count, .schema = &snapshot_schema),
    FIELD_LIST(DIGEST, devices, device_count),
    FIELD_LIST(STRING, libraries, library_count),
    FIELD_LIST(STRING, environment, variable_count),
    FIELD(STRING, directory),
    FIELD(BOOL, is_under_valgrind),
    FIELD(STRUCT, ticket, .schema = &cached_ticket_schema));
#undef SCHEMA_TYPE

#define SCHEMA_TYPE struct job_answer
DEFINE_SCHEMA(job_answer_schema,
    FIELD(STRING, reason),
    FIELD_SPAN(snapshot));
#undef SCHEMA_TYPE
/* clang-format on */

static bool transfer(int socket, void *data, size_t size, bool sends)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = sends ? send(socket, (char *)data + done, size - done, MSG_NOSIGNAL)
                              : recv(socket, (char *)data + done, size - done, 0);
        if (count > 0)
            done += (size_t)count;
        else if (count == 0 || errno != EINTR)
            return false;
    }
    return true;
}

bool job_send(int socket, const struct schema *schema, const void *value)
{
    CLEANUP(buffer_free) struct buffer message = { 0 };
    schema_encode(schema, value, &message);
    return !message.failed && transfer(socket, &message.size, sizeof(message.size), true) &&
           transfer(socket, message.data, message.size, true);
}

bool job_receive(int socket, const struct schema *schema, struct arena *arena, void *ret_value)
{
    size_t size;
    void *data = transfer(socket, &size, sizeof(size), false) ? arena_alloc(arena, size, 1) : NULL;
    return data && transfer(socket, data, size, false) &&
           schema_decode(schema, span_of(data, size), arena, ret_value) == 0;
}

char **job_environment(const char *const *variables, size_t count, struct arena *arena)
{
    char **kept = ARENA_NEW(arena, char *, count + 1);
    for (size_t i = 0, kept_count = 0; kept && i < count; i++)
        if (!string_after(variables[i], "LD_PRELOAD=") && !string_after(variables[i], "LD_AUDIT="))
            kept[kept_count++] = (char *)variables[i];
    return kept;
}
