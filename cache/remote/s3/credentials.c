#include "cache/remote/s3/credentials.h"

#include "cache/remote/s3/credential_process.h"

#include <pthread.h>
#include <stdio.h>
#include <sys/param.h>

/* Keys are renewed this long before they expire, or when half of their time is left. */
#define RENEWAL_MARGIN_S 600

/* The least time between two searches after refusals, and after a renewal that brought nothing. */
#define REST_US (5 * US_PER_S)

#define WAKING_US (20 * US_PER_MS)

struct found {
    struct arena arena;
    struct aws_keys keys;
    time_t renewal, expiry; /* 0 for keys that last */
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t search_ended = PTHREAD_COND_INITIALIZER;
static struct found current;
static bool has_found, is_searching;
static char last_problem[256];
static uint64_t next_renewal, next_replacement;

static const char *search_profile(struct found *found)
{
    struct aws_profile profile;
    const char *problem = aws_profile_read(&found->arena, &profile);
    if (problem)
        return problem;
    /* To go on would be to act as someone other than AWS's tools do. */
    if (profile.role_arn || profile.sso_session || profile.sso_start_url ||
        (profile.login_session && !profile.shared_keys.id))
        return "the AWS profile assumes a role or signs in, which jitc does not; use one with "
               "credential_process = aws configure export-credentials --profile NAME";
    if (!profile.shared_keys.id && profile.credential_process)
        return credential_process_run(profile.credential_process, &found->arena, &found->keys,
                                      &found->expiry);
    found->keys = profile.shared_keys.id ? profile.shared_keys : profile.config_keys;
    return NULL;
}

static const char *variable(const char *name)
{
    return first_given(getenv(name), NULL);
}

static const char *search(const struct remote_settings *settings, struct found *found)
{
    struct secrets own;
    struct aws_keys *keys = &found->keys;
    const char *problem = secrets_load(settings, &found->arena, &own);
    *keys = (struct aws_keys){ first_given(own.aws_access_key_id, NULL), own.aws_secret_access_key,
                               first_given(own.aws_session_token, NULL) };
    if (!problem && !keys->id)
        *keys = (struct aws_keys){ variable("AWS_ACCESS_KEY_ID"), variable("AWS_SECRET_ACCESS_KEY"),
                                   variable("AWS_SESSION_TOKEN") };
    if (!problem && !keys->id)
        problem = search_profile(found);
    if (problem || found->arena.failed)
        return problem ? problem : strerror(ENOMEM);
    if (keys->id && string_is_empty(keys->secret))
        return "an AWS access key is given without its secret key";
    /* These two are sent in headers. */
    if (keys->id && (strpbrk(keys->id, "\r\n") || (keys->token && strpbrk(keys->token, "\r\n"))))
        return "an AWS access key or session token holds a line break";

    time_t left = found->expiry - time(NULL);
    if (found->expiry && left <= 0)
        return "credential_process printed keys that have expired";
    found->renewal = found->expiry ? found->expiry - MIN(left / 2, RENEWAL_MARGIN_S) : 0;
    return NULL;
}

static bool same_text(const char *a, const char *b)
{
    return a && b ? string_equal(a, b) : a == b;
}

static bool are_current(const struct aws_keys *keys)
{
    return same_text(keys->id, current.keys.id) && same_text(keys->secret, current.keys.secret) &&
           same_text(keys->token, current.keys.token);
}

/* A search has a thread of its own, so that no request waits for it while the old keys serve. */
static void *run_search(void *settings)
{
    struct found found = { 0 };
    const char *problem = search(settings, &found);

    pthread_mutex_lock(&mutex);
    snprintf(last_problem, sizeof(last_problem), "%s", problem ? problem : "");
    next_renewal = problem || (has_found && are_current(&found.keys)) ? now_us() + REST_US : 0;
    arena_free(problem ? &found.arena : &current.arena);
    if (!problem)
        current = found;
    has_found |= !problem;
    is_searching = false;
    pthread_cond_broadcast(&search_ended);
    pthread_mutex_unlock(&mutex);
    return NULL;
}

/* This and the next two need the mutex. */
static void start_search(const struct link *link)
{
    pthread_t thread;
    if (is_searching)
        return;
    int error = pthread_create(&thread, NULL, run_search, (void *)link->settings);
    is_searching = error == 0;
    if (is_searching)
        pthread_detach(thread);
    else
        snprintf(last_problem, sizeof(last_problem), "%s", strerror(error));
}

static void await_search(struct link *link)
{
    while (is_searching) {
        uint64_t then = clock_us(CLOCK_REALTIME) + WAKING_US;
        struct timespec until = { (time_t)(then / US_PER_S), (long)(then % US_PER_S) * 1000 };
        pthread_cond_timedwait(&search_ended, &mutex, &until);
        link_advance(link);
    }
}

static bool has_valid_keys(void)
{
    return has_found && (!current.expiry || time(NULL) < current.expiry);
}

static const char *copy(const char *text, struct arena *arena)
{
    return text ? arena_strdup(arena, text) : NULL;
}

bool credentials_get(struct link *link, struct arena *arena, struct aws_keys *ret_keys)
{
    pthread_mutex_lock(&mutex);
    if (!has_valid_keys()) {
        start_search(link);
        await_search(link);
    } else if (current.renewal && time(NULL) >= current.renewal && now_us() >= next_renewal) {
        start_search(link);
    }
    bool has_keys = has_valid_keys() || (has_found && !*last_problem);
    if (has_keys)
        *ret_keys =
            (struct aws_keys){ copy(current.keys.id, arena), copy(current.keys.secret, arena),
                               copy(current.keys.token, arena) };
    else
        link_fail(link, "%s", last_problem);
    pthread_mutex_unlock(&mutex);
    return has_keys;
}

bool credentials_replace(struct link *link, const struct aws_keys *refused)
{
    pthread_mutex_lock(&mutex);
    if (are_current(refused) && now_us() >= next_replacement) {
        start_search(link);
        await_search(link);
        next_replacement = now_us() + REST_US;
    }
    if (are_current(refused))
        await_search(link);
    bool has_others = !are_current(refused);
    pthread_mutex_unlock(&mutex);
    return has_others;
}
