/* What identifies a kept directory. Nothing is known of its files, which may be native code, so
 * every key covers the machine: its architecture, distribution, C library, the CPU's features, and
 * the GPUs' models and drivers. */
#pragma once

#include "proto/base/digest.h"

/* Names the tree that any command stored last. A @path inside HOME counts from there. */
struct digest keys_latest(const char *path);

/* Names the tree that @command stored last at exactly @path. */
struct digest keys_own(const char *path, char *const *command);

/* Names the pack whose contents have @digest. */
struct digest keys_pack(const struct digest *digest);
