#include "cache/remote/spaces.h"

#include <grp.h>
#include <limits.h>
#include <pthread.h>
#include <pwd.h>
#include <stdio.h>
#include <utlist.h>

/* The answers may come from a directory server, which must not be asked at every poll. */
#define REMEMBERED_US (60 * US_PER_S)

struct account {
    char name[LOGIN_NAME_MAX]; /* empty if the uid has none */
    bool group_exists;
    bool is_member;
};

static pthread_mutex_t memos_mutex = PTHREAD_MUTEX_INITIALIZER;
static struct memo {
    uint32_t uid;
    uint64_t expiry;
    struct account account;
    struct memo *next;
} *memos;

/* A group's own list of members will not do: a directory server may leave it empty. */
static bool is_member(const char *name, gid_t primary, gid_t wanted)
{
    int count = NGROUPS_MAX;
    CLEANUP(freep) gid_t *groups = calloc(NGROUPS_MAX, sizeof(*groups));
    if (!groups || getgrouplist(name, primary, groups, &count) < 0)
        return false;
    for (int i = 0; i < count; i++)
        if (groups[i] == wanted)
            return true;
    return false;
}

static struct account look_up(uint32_t uid, const char *group_name)
{
    struct account account = { 0 };
    const struct passwd *user = getpwuid(uid);
    if (!user || strlen(user->pw_name) >= sizeof(account.name))
        return account;
    snprintf(account.name, sizeof(account.name), "%s", user->pw_name);
    gid_t primary = user->pw_gid;

    const struct group *group = *group_name ? getgrnam(group_name) : NULL;
    account.group_exists = group;
    account.is_member = group && is_member(account.name, primary, group->gr_gid);
    return account;
}

static bool recall(uint32_t uid, struct account *ret_account)
{
    struct memo *memo;
    pthread_mutex_lock(&memos_mutex);
    LL_SEARCH_SCALAR(memos, memo, uid, uid);
    bool is_fresh = memo && now_us() < memo->expiry;
    if (is_fresh)
        *ret_account = memo->account;
    pthread_mutex_unlock(&memos_mutex);
    return is_fresh;
}

static void remember(uint32_t uid, const struct account *account)
{
    struct memo *memo;
    pthread_mutex_lock(&memos_mutex);
    LL_SEARCH_SCALAR(memos, memo, uid, uid);
    if (!memo && (memo = calloc(1, sizeof(*memo))))
        LL_PREPEND(memos, memo);
    if (memo)
        *memo = (struct memo){ uid, now_us() + REMEMBERED_US, *account, memo->next };
    pthread_mutex_unlock(&memos_mutex);
}

/* A user who is remembered does not wait for another's lookup. */
static struct account account_of(uint32_t uid, const char *group)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER; /* for the C library's results */
    struct account account;
    if (recall(uid, &account))
        return account;

    pthread_mutex_lock(&mutex);
    if (!recall(uid, &account)) {
        account = look_up(uid, group);
        remember(uid, &account);
    }
    pthread_mutex_unlock(&mutex);
    return account;
}

/* A container's user often has no name. Whoever runs this process holds the secret, and so gains
 * nothing from a name or a number that is somebody else's on another machine. Any other uid gets a
 * namespace that no other user, with a name or without, can have. */
static const char *space_of_nameless(uint32_t uid, const char *name, struct arena *arena,
                                     const char **ret_warning)
{
    if (uid == geteuid())
        return *name ? arena_printf(arena, "user:%s", name) : arena_printf(arena, "uid:%u", uid);
    if (*name)
        return arena_printf(arena, "uid:%s:%u", name, uid);
    *ret_warning = arena_printf(
        arena, "uid %u has no user name, so it cannot use the remote without remote-namespace",
        uid);
    return NULL;
}

const char *space_of(uint32_t uid, const struct remote_settings *settings, bool personal,
                     struct arena *arena, const char **ret_warning)
{
    const char *group = settings->group;
    struct account account = account_of(uid, group);
    if (!*account.name)
        return space_of_nameless(uid, settings->space, arena, ret_warning);
    if (*group && !account.group_exists)
        *ret_warning = arena_printf(arena, "there is no group %s", group);
    return account.is_member && !personal ? arena_printf(arena, "group:%s", group)
                                          : arena_printf(arena, "user:%s", account.name);
}
