/* Code generators that are set up already, since that costs more than a small kernel does. */
#pragma once

#include "daemon/compiler/bridge/bridge.h"
#include "daemon/compiler/pipeline/backend.h"

struct generator {
    struct bridge_generator *llvm;
    struct buffer settings;
    struct buffer
        emitted_for; /* the chip and features that its passes have seen, if it kept them */
    bool is_used;
    struct generator *prev, *next;
};

/* Any thread may call these. A generator belongs to its taker until it is given back. */
struct generator *generator_take(const struct target *target, LLVMCodeGenFileType emits,
                                 bool may_be_used);
LLVMMemoryBufferRef generator_emit(struct generator *generator, const struct target *target,
                                   LLVMModuleRef module);
void generator_give_back(struct generator *generator);

/* For one that must not be used again, as after an error, when it may have stopped half-way. */
void generator_free(struct generator *generator);
