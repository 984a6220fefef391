/* PyTorch and FlashInfer build with ninja, which takes an output to be up to date if no input is
 * newer. In another container, a source or a header may differ and yet be older than a restored
 * output. So a tree records what the inputs outside the directory were, and where they differ,
 * ninja's list of them is not restored, which makes ninja build again. */
#pragma once

#include "client/ctl/keep/tree.h"

/* Whether @node is ninja's list of the inputs of each output. */
bool ninja_is_input_list(const struct node *node);

/* Returns a digest of the present state of the outside inputs of the build of @node, as read from
 * @fd, the directory of @tree or a copy of it. */
uint64_t ninja_inputs(const struct tree *tree, int fd, const struct node *node);
