/* A pool of code generators, because setting one up costs more than compiling a small kernel. */
#pragma once

#include "daemon/compiler/bridge/bridge.h"
#include "daemon/compiler/pipeline/backend.h"

struct generator {
    struct bridge_generator *llvm;
    struct buffer settings;
    struct buffer
        emitted_for; /* the chip and features that its passes have seen, if it kept them */
    bool emits_text;
    bool is_used;
    struct generator *prev, *next;
};

/* Any thread may call these. A generator belongs to its taker until it is given back. */
struct generator *generator_take(const struct target *target, LLVMCodeGenFileType emits,
                                 bool may_be_used);
LLVMMemoryBufferRef generator_emit(struct generator *generator, const struct target *target,
                                   LLVMModuleRef module);
void generator_give_back(struct generator *generator);

/* Frees a generator that must not be used again, such as one that an error stopped half-way. */
void generator_free(struct generator *generator);
