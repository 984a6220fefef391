#include "daemon/user.h"

#include "daemon/config.h"
#include "daemon/loop.h"
#include "proto/format/entry.h"

struct user *all_users;

struct user *user_get(uint32_t uid)
{
    struct user *user;
    HASH_FIND(hh, all_users, &uid, sizeof(uid), user);
    if (!user) {
        user = NEW(struct user);
        user->uid = uid;
        user->number = HASH_COUNT(all_users);
        HASH_ADD(hh, all_users, uid, sizeof(uid), user);
    }
    return user;
}

void user_hold(struct user *user, size_t *held, size_t bytes)
{
    user->held_bytes = user->held_bytes - *held + bytes;
    *held = bytes;
}

bool user_holds_too_much(const struct user *user)
{
    return user->held_bytes > config.user_memory_bytes;
}

bool user_matches(const struct user *user, uint32_t uid)
{
    return uid == UID_ALL || uid == user->uid;
}

void *user_state(user_states *states, const struct user *user, size_t size)
{
    while (states->count <= user->number)
        MUST_ADD(states, must_allocate(size));
    return states->items[user->number];
}
