/* Code generators that are set up already, since that costs more than a small kernel does. */
#pragma once

#include "daemon/compiler/bridge/bridge.h"
#include "daemon/compiler/pipeline/backend.h"

struct generator {
    struct bridge_generator *llvm;
    struct buffer settings;
    struct generator *prev, *next;
};

/* Any thread may call these. A generator belongs to its taker until it is given back. */
struct generator *generator_take(const struct target *target, LLVMCodeGenFileType emits);
void generator_give_back(struct generator *generator);

/* For one that must not be used again, as after an error, when it may have stopped half-way. */
void generator_free(struct generator *generator);
