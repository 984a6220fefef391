/* The pNext chains of a program's structs. They are the program's, so the layer never writes to
 * one. Each function takes the value of a pNext. */
#pragma once

#include "client/dropin/vulkan/api.h"
#include "proto/base/arena.h"
#include "proto/base/digest.h"

/* Returns the first struct of @type, or NULL. */
const void *chain_find(const void *chain, VkStructureType type);

/* Returns the loader's struct of @type that lists the layers still to come. A layer may change it.
 */
void *chain_find_links(const void *chain, VkStructureType type);

/* Makes *@chain a copy as far as its struct of @type, and returns the copy of that struct. Returns
 * NULL and leaves *@chain alone if one of them is newer than the layer, or memory runs out. */
void *chain_copy_to(const void **chain, VkStructureType type, struct arena *arena);

/* Hashes the type of each struct, and the members of those that are known. Returns whether all are
 * known to extend a pipeline without a bearing on how it is cached. */
bool chain_hash(const void *chain, struct hasher *hasher);
