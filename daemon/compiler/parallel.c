#include "daemon/compiler/parallel.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/param.h>

#define MAX_THREADS 32
/* No less than a main thread usually has; the default may be a quarter of that. */
#define STACK_BYTES (8 * MIB)

struct loop {
    void (*work)(void *context, size_t index);
    void *context;
    size_t count;
    atomic_size_t next;
};

static void *work_through(void *context)
{
    struct loop *loop = context;
    for (size_t i = 0; (i = loop->next++) < loop->count;)
        loop->work(loop->context, i);
    return NULL;
}

void parallel_for(size_t count, unsigned threads, void (*work)(void *context, size_t index),
                  void *context)
{
    struct loop loop = { .work = work, .context = context, .count = count };
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);

    pthread_t helpers[MAX_THREADS];
    size_t wanted = MIN(MIN(threads, MAX_THREADS), count);
    size_t started = 0;
    while (started + 1 < wanted &&
           pthread_create(&helpers[started], &attributes, work_through, &loop) == 0)
        started++;
    pthread_attr_destroy(&attributes);
    work_through(&loop);
    while (started > 0)
        pthread_join(helpers[--started], NULL);
}
