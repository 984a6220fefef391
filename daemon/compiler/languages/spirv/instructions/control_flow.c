/* Blocks, branches and phis. Control flow need not be structured, and stays as it is.
 *
 * Blocks are translated in reverse post-order. In a shader, a construct's merge block counts as a
 * successor of its header, and so comes after the whole construct: subgroup.c depends on that
 * order. */
#include "daemon/compiler/languages/spirv/translate/translate.h"

#include <utlist.h>

struct block {
    const struct instruction *label, *terminator;
    LLVMBasicBlockRef first; /* NULL until something branches here */
    LLVMBasicBlockRef last;  /* NULL until it is translated */
    uint32_t sites_before;

    bool visited;
    unsigned next_successor;
    struct block *parent; /* in the search */
    struct block *next;   /* in the order of translation */
};

static struct block *block_get(struct spirv *s, uint32_t id)
{
    struct definition *definition = definition_get(s, id);
    const struct function *function = s->body.function;

    if (!definition->block || definition->instruction < function->first ||
        definition->instruction > function->end)
        spirv_fail(s, "%%%u is not a block of this function", id);
    return definition->block;
}

static void find_blocks(struct spirv *s, const struct instruction *first,
                        const struct instruction *end)
{
    struct block *block = s->definitions[first->id].block = NEW(s, struct block, 1);

    block->label = block->terminator = first;
    for (const struct instruction *at = first + 1; at < end; at++) {
        if (at->opcode == SpvOpLabel) {
            block = s->definitions[at->id].block = NEW(s, struct block, 1);
            block->label = at;
        }
        if (at->opcode != SpvOpLine && at->opcode != SpvOpNoLine)
            block->terminator = at;
    }
}

/* Returns how many words each case of a switch has, for its literal and its label. */
static unsigned case_size(struct spirv *s, const struct instruction *branch)
{
    const struct instruction *selector =
        definition_get(s, instruction_word(s, branch, 0))->instruction;

    return type_get(s, selector->type)->bits == 64 ? 3 : 2;
}

/* Returns the label of a terminator's target @n, counted from the last, or 0 if there is none. */
static uint32_t branch_target(struct spirv *s, const struct instruction *branch, unsigned n)
{
    switch (branch->opcode) {
    case SpvOpBranch:
        return n < 1 ? instruction_word(s, branch, 0) : 0;
    case SpvOpBranchConditional:
        return n < 2 ? instruction_word(s, branch, 2 - n) : 0;
    case SpvOpSwitch:
        n *= case_size(s, branch);
        return n + 1 < branch->count ? branch->operands[branch->count - 1 - n] : 0;
    default:
        return 0;
    }
}

static uint32_t next_successor(struct spirv *s, struct block *block)
{
    const struct instruction *merge = block->terminator - 1;
    unsigned structural = s->is_opencl                           ? 0
                          : merge->opcode == SpvOpLoopMerge      ? 2
                          : merge->opcode == SpvOpSelectionMerge ? 1
                                                                 : 0;
    unsigned n = block->next_successor++;

    return n < structural ? instruction_word(s, merge, n)
                          : branch_target(s, block->terminator, n - structural);
}

/* The search does not recurse, since a function can be one long chain of blocks. */
static struct block *order_blocks(struct spirv *s, struct block *block)
{
    struct block *order = NULL;

    block->visited = true;
    while (block) {
        uint32_t id = next_successor(s, block);
        struct block *successor = id ? block_get(s, id) : NULL;

        if (!successor) {
            LL_PREPEND(order, block);
            block = block->parent;
        } else if (!successor->visited) {
            successor->visited = true;
            successor->parent = block;
            block = successor;
        }
    }
    return order;
}

/* Lanes wait at the end of a loop's body, so that lanes of different iterations never meet. */
static void gather_before_repeating(struct spirv *s, const struct block *block)
{
    uint32_t id;

    for (unsigned n = 0; s->dialect->needs_sites && (id = branch_target(s, block->terminator, n));
         n++) {
        const struct block *target = block_get(s, id);

        if ((target->last || target == block) && target->sites_before != s->body.n_sites) {
            subgroup_gather(s);
            return;
        }
    }
}

static void translate_block(struct spirv *s, struct block *block, instruction_translator *translate)
{
    LLVMPositionBuilderAtEnd(s->builder, block->first);
    block->sites_before = s->body.n_sites;

    for (s->at = block->label + 1; s->at <= block->terminator; s->at++) {
        if (s->at == block->terminator)
            gather_before_repeating(s, block);
        translate(s);
    }
    s->at = block->terminator;
    block->last = LLVMGetInsertBlock(s->builder);
    if (!LLVMGetBasicBlockTerminator(block->last))
        spirv_fail(s, "a block does not end in a branch");
}

static void complete_phi(struct spirv *s, const struct block *block)
{
    struct value phi = value_get(s, s->at->id);

    for (unsigned i = 0; i < s->at->count; i += 2) {
        LLVMBasicBlockRef from = block_get(s, word(s, i + 1))->last;

        if (!from)
            continue;

        /* LLVM wants an entry for each edge, and a switch can have several to one block. */
        LLVMValueRef branch = LLVMGetBasicBlockTerminator(from), value = operand_as(s, i, phi.type);
        for (unsigned n = 0; n < LLVMGetNumSuccessors(branch); n++)
            if (LLVMGetSuccessor(branch, n) == block->first)
                LLVMAddIncoming(phi.llvm, &value, &from, 1);
    }
}

void control_flow_translate_body(struct spirv *s, const struct instruction *first,
                                 const struct instruction *end, instruction_translator *translate)
{
    find_blocks(s, first, end);

    struct block *order = order_blocks(s, block_get(s, first->id)), *block;
    order->first = LLVMGetInsertBlock(s->builder);
    LL_FOREACH (order, block)
        if (block->first)
            translate_block(s, block, translate);

    LL_FOREACH (order, block)
        for (s->at = block->label; block->last && s->at < block->terminator; s->at++)
            if (s->at->opcode == SpvOpPhi)
                complete_phi(s, block);
}

static LLVMBasicBlockRef target(struct spirv *s, unsigned n)
{
    struct block *block = block_get(s, word(s, n));

    if (!block->first)
        block->first = build_block(s);
    return block->first;
}

static LLVMValueRef translate_switch(struct spirv *s)
{
    unsigned size = case_size(s, s->at);
    LLVMValueRef selector = operand(s, 0);
    LLVMValueRef branch =
        LLVMBuildSwitch(s->builder, selector, target(s, 1), (s->at->count - 2) / size);

    for (unsigned n = 2; n < s->at->count; n += size) {
        uint64_t literal = word(s, n) | (size == 3 ? (uint64_t)word(s, n + 1) << 32 : 0);

        LLVMAddCase(branch, int_constant(LLVMTypeOf(selector), literal), target(s, n + size - 1));
    }
    return branch;
}

static LLVMValueRef translate_conditional(struct spirv *s)
{
    LLVMBasicBlockRef then = target(s, 1);

    return LLVMBuildCondBr(s->builder, operand(s, 0), then, target(s, 2));
}

LLVMValueRef control_flow_translate(struct spirv *s)
{
    switch (s->at->opcode) {
    case SpvOpPhi:
        return LLVMBuildPhi(s->builder, LLVMTypeOf(constant_null(s, result_type(s))), "");
    case SpvOpBranch:
        return LLVMBuildBr(s->builder, target(s, 0));
    case SpvOpBranchConditional:
        return translate_conditional(s);
    case SpvOpSwitch:
        return translate_switch(s);
    case SpvOpUnreachable:
        return LLVMBuildUnreachable(s->builder);
    default:
        return NULL;
    }
}
