#include "cache/remote/http/transfers.h"

#include "proto/base/base.h"

#include <limits.h>
#include <pthread.h>
#include <semaphore.h>
#include <utlist.h>

#define KEPT_CONNECTIONS 128L

struct transfer {
    CURL *curl;
    CURLcode result;
    sem_t done;
    struct transfer *next;
};

static CURLM *multi;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct transfer *arrivals;

static void finish(struct transfer *transfer, CURLcode result)
{
    curl_multi_remove_handle(multi, transfer->curl);
    transfer->result = result;
    sem_post(&transfer->done);
}

static void start_arrivals(void)
{
    pthread_mutex_lock(&mutex);
    struct transfer *list = MOVE(arrivals), *transfer, *next;
    pthread_mutex_unlock(&mutex);
    LL_FOREACH_SAFE (list, transfer, next)
        if (curl_multi_add_handle(multi, transfer->curl) != CURLM_OK)
            finish(transfer, CURLE_OUT_OF_MEMORY);
}

static void *run(UNUSED void *context)
{
    for (int count;; curl_multi_poll(multi, NULL, 0, INT_MAX, NULL)) {
        start_arrivals();
        curl_multi_perform(multi, &count);
        for (const CURLMsg *message; (message = curl_multi_info_read(multi, &count));) {
            char *transfer = NULL;
            curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &transfer);
            finish((void *)transfer, message->data.result);
        }
    }
    return NULL;
}

static void start(void)
{
    pthread_t thread;
    if (!(multi = curl_multi_init()))
        return;
    curl_multi_setopt(multi, CURLMOPT_MAXCONNECTS, KEPT_CONNECTIONS);
    if (pthread_create(&thread, NULL, run, NULL) != 0)
        curl_multi_cleanup(MOVE(multi));
}

CURLcode transfers_perform(CURL *curl)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start);
    if (!multi)
        return CURLE_FAILED_INIT;

    CLEANUP(freep) struct transfer *transfer = calloc(1, sizeof(*transfer));
    if (!transfer)
        return CURLE_OUT_OF_MEMORY;
    transfer->curl = curl;
    sem_init(&transfer->done, 0, 0);
    curl_easy_setopt(curl, CURLOPT_PRIVATE, transfer);
    pthread_mutex_lock(&mutex);
    LL_APPEND(arrivals, transfer);
    pthread_mutex_unlock(&mutex);
    curl_multi_wakeup(multi);
    while (sem_wait(&transfer->done) < 0)
        continue;
    sem_destroy(&transfer->done);
    return transfer->result;
}
