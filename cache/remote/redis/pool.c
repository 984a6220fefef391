#include "cache/remote/redis/pool.h"

#include <pthread.h>
#include <utlist.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct idle {
    struct redis_address address;
    struct redis_connection *connection;
    struct idle *next;
} *idles;

struct redis_connection *pool_take(const struct redis_address *address)
{
    pthread_mutex_lock(&mutex);
    CLEANUP(freep) struct idle *idle = idles;
    while (idle && !redis_address_equal(&idle->address, address))
        idle = idle->next;
    if (idle)
        LL_DELETE(idles, idle);
    pthread_mutex_unlock(&mutex);
    return idle ? idle->connection : NULL;
}

void pool_return(const struct redis_address *address, struct redis_connection *connection)
{
    struct idle *idle = malloc(sizeof(*idle));
    if (!idle) {
        redis_close(connection);
        return;
    }
    *idle = (struct idle){ *address, connection, NULL };
    pthread_mutex_lock(&mutex);
    LL_PREPEND(idles, idle);
    pthread_mutex_unlock(&mutex);
}
