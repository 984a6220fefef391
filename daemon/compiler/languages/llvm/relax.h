/* The liberties with floating point that objects were compiled with, and that a link may add. */
#pragma once

#include "daemon/compiler/languages/llvm/object.h"

/* Applies the link's math options to the objects that admit them, and makes the builtins, which all
 * objects share, no less exact than any of them needs. */
void relax_objects(struct compilation *comp, const struct object *objects, size_t count);
