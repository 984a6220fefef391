#include "client/ctl/keep/packer.h"

#include "client/ctl/keep/blobs.h"

#include <uthash.h>

/* A block of this size is worth a request of its own. It is then stored once for all trees. */
#define LONE_BLOCK_BYTES (1 * MIB)
#define FULL_PACK_BYTES (4 * MIB)

struct placed_block {
    UT_hash_handle hh;
    struct block block;
};

struct earlier_pack {
    UT_hash_handle hh;
    const struct block *first;
    uint64_t used_bytes;
    bool is_kept;
};

void packer_free(struct packer *packer)
{
    HASH_CLEAR(hh, packer->placed);
    buffer_free(&packer->pack);
    array_free(&packer->pack_blocks);
    arena_free(&packer->arena);
}

static struct block *find_block(const struct packer *packer, const struct digest *digest)
{
    struct placed_block *placed;
    HASH_FIND(hh, packer->placed, digest, sizeof(*digest), placed);
    return placed ? &placed->block : NULL;
}

/* Returns the packer's copy, or NULL if memory runs out. */
static struct block *place(struct packer *packer, const struct block *block)
{
    struct placed_block *placed = ARENA_NEW(&packer->arena, struct placed_block, 1);
    if (!placed)
        return NULL;
    placed->block = *block;
    HASH_ADD(hh, packer->placed, block.digest, sizeof(block->digest), placed);
    return &placed->block;
}

static struct earlier_pack *pack_of(struct packer *packer, struct earlier_pack **packs,
                                    const struct block *block)
{
    struct earlier_pack *pack;
    HASH_FIND(hh, *packs, &block->pack, sizeof(block->pack), pack);
    if (!pack && (pack = ARENA_NEW(&packer->arena, struct earlier_pack, 1))) {
        pack->first = block;
        HASH_ADD_KEYPTR(hh, *packs, &block->pack, sizeof(block->pack), pack);
    }
    return pack;
}

/* A pack of which less than half is in use is let go, so that a restore fetches little waste. */
void packer_learn(struct packer *packer, const struct tree *tree)
{
    if (!tree)
        return;
    struct earlier_pack *packs = NULL, *pack;
    TREE_FOR_EACH_BLOCK (tree, block)
        if (!find_block(packer, &block->digest) && (pack = pack_of(packer, &packs, block)))
            pack->used_bytes += block->size;
    for (pack = packs; pack; pack = pack->hh.next)
        pack->is_kept = 2 * pack->used_bytes >= pack->first->pack_size &&
                        blobs_has_pack(packer->client, &pack->first->pack);
    TREE_FOR_EACH_BLOCK (tree, block)
        if (!find_block(packer, &block->digest) && (pack = pack_of(packer, &packs, block)) &&
            pack->is_kept)
            place(packer, block);
    HASH_CLEAR(hh, packs);
}

bool packer_has_all(const struct packer *packer, const struct node *node)
{
    for (size_t i = 0; i < node->block_count; i++)
        if (!find_block(packer, &node->blocks[i].digest))
            return false;
    return true;
}

static int put(const struct packer *packer, const struct digest *digest, struct span contents)
{
    return blobs_has_pack(packer->client, digest)
               ? 0
               : blobs_put_pack(packer->client, packer->directory, digest, contents);
}

static int close_pack(struct packer *packer)
{
    if (packer->pack.failed || packer->pack_blocks.failed)
        return error_plain(-ENOMEM);
    if (packer->pack.size == 0)
        return 0;

    struct digest digest = digest_of(packer->pack.data, packer->pack.size);
    for (size_t i = 0; i < packer->pack_blocks.count; i++) {
        packer->pack_blocks.items[i]->pack = digest;
        packer->pack_blocks.items[i]->pack_size = (uint32_t)packer->pack.size;
    }
    int r = put(packer, &digest, buffer_span(&packer->pack));
    buffer_truncate(&packer->pack, 0);
    packer->pack_blocks.count = 0;
    return r;
}

int packer_add(struct packer *packer, struct span contents, struct block *block)
{
    *block = (struct block){ .digest = digest_of(contents.data, contents.size),
                             .size = (uint32_t)contents.size };
    if (find_block(packer, &block->digest))
        return 0;
    struct block *placed = place(packer, block);
    if (!placed)
        return error_plain(-ENOMEM);

    if (contents.size >= LONE_BLOCK_BYTES) {
        placed->pack = placed->digest;
        placed->pack_size = placed->size;
        return put(packer, &placed->pack, contents);
    }
    placed->offset = (uint32_t)packer->pack.size;
    buffer_add(&packer->pack, contents.data, contents.size);
    ARRAY_ADD(&packer->pack_blocks, placed);
    return packer->pack.size >= FULL_PACK_BYTES ? close_pack(packer) : 0;
}

int packer_finish(struct packer *packer, struct tree *tree)
{
    int r = close_pack(packer);
    if (r < 0)
        return r;
    TREE_FOR_EACH_BLOCK (tree, block)
        *block = *find_block(packer, &block->digest);
    return 0;
}
