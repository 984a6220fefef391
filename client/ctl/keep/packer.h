/* Puts the blocks of one tree into packs, leaving out those that the store has already. */
#pragma once

#include "client/ctl/keep/directory.h"
#include "proto/base/array.h"

struct packer {
    jitc_client *client;
    const struct kept_directory *directory;

    /* The rest starts as zeros. */
    struct placed_block *placed;
    struct buffer pack;                /* the pack that is being filled */
    ARRAY(struct block *) pack_blocks; /* those that lie in it */
    struct arena arena;
};

void packer_free(struct packer *packer);

/* Notes the blocks of an earlier @tree, which may be NULL, whose packs are worth keeping. */
void packer_learn(struct packer *packer, const struct tree *tree);

/* Whether no block of @node would have to be added. */
bool packer_has_all(const struct packer *packer, const struct node *node);

/* Sets the digest and size of @block from @contents, and stores them if they are new. */
int packer_add(struct packer *packer, struct span contents, struct block *block);

/* Stores the last pack, and says in each block of @tree where it lies. */
int packer_finish(struct packer *packer, struct tree *tree);
