#include "cache/remote/redis/slots.h"

#include "proto/base/system.h"

#include <pthread.h>

#define SLOTS 16384
#define MAX_NODES 1024
#define CRC16_POLYNOMIAL 0x1021

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct redis_address nodes[MAX_NODES];
static uint16_t node_count;
static uint16_t owners[SLOTS]; /* an index into @nodes, plus 1; or 0 */

/* jitc's keys have no braces, so all of a key counts. */
unsigned slots_of_key(const char *key)
{
    uint16_t crc = 0;
    for (; *key; key++) {
        crc ^= (uint16_t)((uint8_t)*key << 8);
        for (int bit = 0; bit < 8; bit++)
            crc = (uint16_t)(crc << 1 ^ (crc & 0x8000 ? CRC16_POLYNOMIAL : 0));
    }
    return crc % SLOTS;
}

void slots_find(unsigned slot, struct redis_address *address)
{
    pthread_mutex_lock(&mutex);
    if (owners[slot])
        *address = nodes[owners[slot] - 1];
    pthread_mutex_unlock(&mutex);
}

/* The node's number for @owners, or 0 if there is no room for it. */
static uint16_t enroll(const struct redis_address *address)
{
    for (uint16_t i = 0; i < node_count; i++)
        if (redis_address_equal(&nodes[i], address))
            return i + 1;
    if (node_count == MAX_NODES)
        return 0;
    nodes[node_count] = *address;
    return ++node_count;
}

static void assign_range(long long first, long long last, const struct redis_address *address)
{
    pthread_mutex_lock(&mutex);
    uint16_t owner = enroll(address);
    for (long long slot = first; slot >= 0 && slot <= last && slot < SLOTS; slot++)
        owners[slot] = owner;
    pthread_mutex_unlock(&mutex);
}

void slots_assign(unsigned slot, const struct redis_address *address)
{
    assign_range(slot, slot, address);
}

/* The reply is a list of [first slot, last slot, [the primary's host, its port, ...], ...]. */
void slots_learn(const redisReply *reply, const struct redis_address *teller)
{
    for (size_t i = 0; i < reply->elements; i++) {
        const redisReply *range = reply->element[i];
        if (range->elements < 3 || range->element[2]->elements < 2)
            continue;
        const redisReply *host = range->element[2]->element[0];
        const redisReply *port = range->element[2]->element[1];
        struct redis_address address;
        if (redis_address_make(span_of(host->str, host->len), port->integer, teller, &address))
            assign_range(range->element[0]->integer, range->element[1]->integer, &address);
    }
}

bool slots_avoid(const struct redis_address *address)
{
    pthread_mutex_lock(&mutex);
    uint16_t avoided = node_count > 0 ? enroll(address) : 0;
    bool has_other = avoided && node_count > 1;
    if (has_other) {
        uint16_t other =
            (uint16_t)((avoided + system_random() % (node_count - 1)) % node_count + 1);
        for (size_t slot = 0; slot < SLOTS; slot++)
            if (owners[slot] == avoided || !owners[slot])
                owners[slot] = other;
    }
    pthread_mutex_unlock(&mutex);
    return has_other;
}
