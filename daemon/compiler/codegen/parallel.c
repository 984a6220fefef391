/* Some helpers stay from one loop to the next. The kernel finds an idle core for a thread that
 * wakes, but often leaves a new one to wait for milliseconds behind its creator. */
#include "daemon/compiler/codegen/parallel.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/param.h>

#define MAX_THREADS 32
/* Few idle threads are kept, because their stacks count against the worker's memory cap. */
#define KEPT_HELPERS 5
/* A helper needs as much stack as a main thread, and the default may be a quarter of that. */
#define STACK_BYTES (8 * MIB)

struct loop {
    void (*work)(void *context, size_t index);
    void *context;
    size_t count;
    atomic_size_t next;
};

static struct {
    pthread_mutex_t lock;
    pthread_cond_t has_seats;
    pthread_cond_t is_quiet;
    struct loop *loop;
    size_t helpers;
    size_t seats; /* how many more may join the loop */
    size_t working;
} pool = { .lock = PTHREAD_MUTEX_INITIALIZER,
           .has_seats = PTHREAD_COND_INITIALIZER,
           .is_quiet = PTHREAD_COND_INITIALIZER };

static void work_through(struct loop *loop)
{
    for (size_t i = 0; (i = loop->next++) < loop->count;)
        loop->work(loop->context, i);
}

static void *help(UNUSED void *nothing)
{
    pthread_mutex_lock(&pool.lock);
    while (pool.seats > 0 || pool.helpers <= KEPT_HELPERS) {
        if (pool.seats == 0) {
            pthread_cond_wait(&pool.has_seats, &pool.lock);
            continue;
        }
        pool.seats--;
        pool.working++;
        pthread_mutex_unlock(&pool.lock);

        work_through(pool.loop);

        pthread_mutex_lock(&pool.lock);
        if (--pool.working == 0)
            pthread_cond_signal(&pool.is_quiet);
    }
    pool.helpers--;
    pthread_mutex_unlock(&pool.lock);
    return NULL;
}

/* A helper that cannot be started is no error: the loop only takes longer. */
static void start_helpers(size_t count)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    for (pthread_t thread;
         pool.helpers < count && !pthread_create(&thread, &attributes, help, NULL);)
        pool.helpers++;
    pthread_attr_destroy(&attributes);
}

void parallel_for(size_t count, unsigned threads, void (*work)(void *context, size_t index),
                  void *context)
{
    struct loop loop = { .work = work, .context = context, .count = count };
    size_t seats = MAX(MIN(MIN(threads, MAX_THREADS), count), 1) - 1;

    pthread_mutex_lock(&pool.lock);
    start_helpers(seats);
    pool.loop = &loop;
    pool.seats = seats;
    pthread_mutex_unlock(&pool.lock);
    for (size_t i = 0; i < seats; i++)
        pthread_cond_signal(&pool.has_seats);

    work_through(&loop);

    pthread_mutex_lock(&pool.lock);
    pool.seats = 0;
    while (pool.working > 0)
        pthread_cond_wait(&pool.is_quiet, &pool.lock);
    pool.loop = NULL;
    pthread_mutex_unlock(&pool.lock);
}
