/* Subgroup operations and derivatives, all made of a ballot and a 32-bit shuffle.
 *
 * A GPU's lanes come back together by themselves. On the host each lane runs until it reaches one
 * of those two calls, and those that wait at the smallest site then go on together. So sites are
 * numbered in the order of structured control flow, across calls: a function is told its first
 * site. */
#include "daemon/compiler/languages/spirv/translate/translate.h"

#include <math.h>

#define QUAD_SIZE 4
#define BALLOT_WORDS 4

enum identity { ZERO, ONE, ALL_ONES, HIGHEST, LOWEST };

struct reduction {
    SpvOp opcode;
    LLVMOpcode binary;
    const char *intrinsic; /* if there is no such instruction */
    enum identity identity;
};

static const struct reduction reductions[] = {
    { SpvOpGroupNonUniformIAdd, LLVMAdd, NULL, ZERO },
    { SpvOpGroupNonUniformFAdd, LLVMFAdd, NULL, ZERO },
    { SpvOpGroupNonUniformIMul, LLVMMul, NULL, ONE },
    { SpvOpGroupNonUniformFMul, LLVMFMul, NULL, ONE },
    { SpvOpGroupNonUniformSMin, 0, "smin", HIGHEST },
    { SpvOpGroupNonUniformUMin, 0, "umin", ALL_ONES },
    { SpvOpGroupNonUniformFMin, 0, "minnum", HIGHEST },
    { SpvOpGroupNonUniformSMax, 0, "smax", LOWEST },
    { SpvOpGroupNonUniformUMax, 0, "umax", ZERO },
    { SpvOpGroupNonUniformFMax, 0, "maxnum", LOWEST },
    { SpvOpGroupNonUniformBitwiseAnd, LLVMAnd, NULL, ALL_ONES },
    { SpvOpGroupNonUniformBitwiseOr, LLVMOr, NULL, ZERO },
    { SpvOpGroupNonUniformBitwiseXor, LLVMXor, NULL, ZERO },
    { SpvOpGroupNonUniformLogicalAnd, LLVMAnd, NULL, ALL_ONES },
    { SpvOpGroupNonUniformLogicalOr, LLVMOr, NULL, ZERO },
    { SpvOpGroupNonUniformLogicalXor, LLVMXor, NULL, ZERO },
};

LLVMValueRef subgroup_reserve_sites(struct spirv *s, uint32_t n)
{
    LLVMValueRef first = int_add(s, s->body.first_site, int32(s, s->body.n_sites));

    if (__builtin_add_overflow(s->body.n_sites, n, &s->body.n_sites))
        spirv_fail(s, "a shader's calls lead to more than 2^32 subgroup operations");
    return first;
}

static LLVMValueRef ballot(struct spirv *s, LLVMValueRef predicate)
{
    return s->dialect->ballot(s, subgroup_reserve_sites(s, 1), predicate);
}

LLVMValueRef subgroup_gather(struct spirv *s)
{
    return ballot(s, int_constant(s->i1, 1));
}

static LLVMValueRef shuffle_scalar(struct spirv *s, LLVMValueRef value, LLVMValueRef lane)
{
    LLVMTypeRef type = LLVMTypeOf(value), integer = LLVMIntTypeInContext(s->context, bits_of(type));
    bool is_wide = bits_of(type) == 64;
    LLVMValueRef words = is_wide ? build_bitcast(s, value, LLVMVectorType(s->i32, 2))
                                 : build_resize(s, build_bitcast(s, value, integer), s->i32, false);

    for (unsigned i = 0; i < width_of(LLVMTypeOf(words)); i++) {
        LLVMValueRef site = subgroup_reserve_sites(s, 1);

        words = build_with_part(s, words, i,
                                s->dialect->shuffle(s, site, build_part(s, words, i), lane));
    }
    return build_bitcast(s, is_wide ? words : build_resize(s, words, integer, false), type);
}

static LLVMValueRef shuffle(struct spirv *s, LLVMValueRef value, LLVMValueRef lane)
{
    LLVMValueRef result = value;

    for (unsigned i = 0; i < width_of(LLVMTypeOf(value)); i++)
        result = build_with_part(s, result, i, shuffle_scalar(s, build_part(s, value, i), lane));
    return result;
}

/* Returns the mask of the lanes below @lane, which may be one past the last. */
static LLVMValueRef lanes_below(struct spirv *s, LLVMValueRef lane)
{
    LLVMValueRef all = int_constant(s->i64, UINT64_MAX),
                 count = build_resize(s, lane, s->i64, false);
    LLVMValueRef some = LLVMBuildNot(s->builder, arithmetic_shift(s, LLVMShl, all, count), "");

    return build_select(s, build_icmp(s, LLVMIntULT, count, int_like(count, 64)), some, all);
}

static LLVMValueRef lanes_up_to(struct spirv *s, LLVMValueRef lane)
{
    return lanes_below(s, int_add(s, lane, int32(s, 1)));
}

static LLVMValueRef all_lanes(struct spirv *s)
{
    return lanes_below(s, int32(s, s->subgroup_size));
}

/* Returns -1 if the mask is empty. */
static LLVMValueRef highest_lane(struct spirv *s, LLVMValueRef mask)
{
    LLVMValueRef zeros = build_intrinsic(s, "ctlz", VALUES(mask, int_constant(s->i1, 0)));

    return int_sub(s, int32(s, 63), build_resize(s, zeros, s->i32, false));
}

static LLVMValueRef lowest_lane(struct spirv *s, LLVMValueRef mask)
{
    return build_resize(s, build_intrinsic(s, "cttz", VALUES(mask, int_constant(s->i1, 0))), s->i32,
                        false);
}

static LLVMValueRef mask_to_vector(struct spirv *s, LLVMValueRef mask)
{
    return build_bitcast(s, build_whole(s, LLVMVectorType(s->i64, 2), VALUES(mask)),
                         LLVMVectorType(s->i32, BALLOT_WORDS));
}

static LLVMValueRef mask_operand(struct spirv *s, unsigned n)
{
    if (LLVMTypeOf(operand(s, n)) != LLVMVectorType(s->i32, BALLOT_WORDS))
        spirv_fail(s, "a ballot is not four 32-bit integers");
    return int_and(s, build_part(s, build_bitcast(s, operand(s, n), LLVMVectorType(s->i64, 2)), 0),
                   all_lanes(s));
}

LLVMValueRef subgroup_lane_mask(struct spirv *s, SpvBuiltIn builtin)
{
    LLVMValueRef below = lanes_below(s, state_lane(s)), up_to = lanes_up_to(s, state_lane(s));

    switch (builtin) {
    case SpvBuiltInSubgroupLtMask:
        return mask_to_vector(s, below);
    case SpvBuiltInSubgroupLeMask:
        return mask_to_vector(s, up_to);
    case SpvBuiltInSubgroupGeMask:
        return mask_to_vector(s, int_xor(s, all_lanes(s), below));
    case SpvBuiltInSubgroupGtMask:
        return mask_to_vector(s, int_xor(s, all_lanes(s), up_to));
    default:
        return mask_to_vector(s, int_xor(s, up_to, below));
    }
}

static LLVMValueRef identity_of(const struct reduction *reduction, LLVMTypeRef type)
{
    uint64_t sign = 1ULL << (bits_of(type) - 1);
    const uint64_t integers[] = {
        [ZERO] = 0, [ONE] = 1, [ALL_ONES] = UINT64_MAX, [HIGHEST] = sign - 1, [LOWEST] = sign
    };
    const double reals[] = { [ZERO] = 0, [ONE] = 1, [HIGHEST] = INFINITY, [LOWEST] = -INFINITY };

    return is_real(type) ? real_constant(type, reals[reduction->identity])
                         : int_constant(type, integers[reduction->identity]);
}

static LLVMValueRef is_lane(struct spirv *s, LLVMValueRef lane)
{
    return build_icmp(s, LLVMIntSGE, lane, int32(s, 0));
}

/* Builds an inclusive scan by pointer jumping, which takes log2(@span) steps whichever lanes are
 * active. Each lane holds the total of a run of lanes that ends in itself, and the lane @before
 * that run, or -1. */
static LLVMValueRef scan(struct spirv *s, const struct reduction *reduction, LLVMValueRef total,
                         LLVMValueRef before, unsigned span)
{
    for (unsigned run = 1; run < span; run *= 2) {
        LLVMValueRef more = is_lane(s, before),
                     source = build_select(s, more, before, state_lane(s));
        LLVMValueRef earlier = shuffle(s, total, source);
        LLVMValueRef both = reduction->intrinsic
                                ? build_intrinsic(s, reduction->intrinsic, VALUES(earlier, total))
                                : build_binary(s, reduction->binary, earlier, total);

        total = build_select(s, more, both, total);
        if (run * 2 < span)
            before = shuffle(s, before, source);
    }
    return total;
}

static unsigned cluster_size(struct spirv *s, SpvGroupOperation operation)
{
    if (operation > SpvGroupOperationClusteredReduce)
        spirv_unsupported(s, "GroupOperation", operation);
    if (operation != SpvGroupOperationClusteredReduce)
        return s->subgroup_size;

    uint64_t size = constant_integer(s, word(s, 3));
    if (!size || !powerof2(size) || size > s->subgroup_size)
        spirv_fail(s, "a cluster's size must be a power of two, and at most %u on this target",
                   s->subgroup_size);
    return (unsigned)size;
}

static LLVMValueRef reduce(struct spirv *s, const struct reduction *reduction)
{
    SpvGroupOperation operation = word(s, 1);
    unsigned span = cluster_size(s, operation);
    LLVMValueRef lane = state_lane(s), first = int_and(s, lane, int32(s, ~(span - 1)));
    LLVMValueRef cluster = arithmetic_shift(s, LLVMShl, lanes_below(s, int32(s, span)), first);
    LLVMValueRef active = int_and(s, subgroup_gather(s), cluster);
    LLVMValueRef before = highest_lane(s, int_and(s, active, lanes_below(s, lane)));
    LLVMValueRef inclusive = scan(s, reduction, operand_as(s, 2, result_type(s)), before, span);

    if (operation == SpvGroupOperationInclusiveScan)
        return inclusive;
    if (operation != SpvGroupOperationExclusiveScan)
        return shuffle(s, inclusive, highest_lane(s, active));

    LLVMValueRef has_before = is_lane(s, before);
    return build_select(s, has_before,
                        shuffle(s, inclusive, build_select(s, has_before, before, lane)),
                        identity_of(reduction, LLVMTypeOf(inclusive)));
}

static LLVMValueRef from_first_lane(struct spirv *s, LLVMValueRef value)
{
    return shuffle(s, value, lowest_lane(s, subgroup_gather(s)));
}

static LLVMValueRef holds_everywhere(struct spirv *s, LLVMValueRef predicate)
{
    return LLVMBuildNot(s->builder,
                        build_nonzero(s, ballot(s, LLVMBuildNot(s->builder, predicate, ""))), "");
}

static LLVMValueRef all_equal(struct spirv *s, LLVMValueRef value)
{
    LLVMValueRef first = from_first_lane(s, value);
    LLVMValueRef equal = is_real(LLVMTypeOf(value)) ? build_fcmp(s, LLVMRealOEQ, value, first)
                                                    : build_icmp(s, LLVMIntEQ, value, first);

    return holds_everywhere(s, build_reduce(s, LLVMAnd, equal));
}

static LLVMValueRef has_lane(struct spirv *s, LLVMValueRef mask, LLVMValueRef lane)
{
    return build_resize(s, arithmetic_shift(s, LLVMLShr, mask, lane), s->i1, false);
}

static LLVMValueRef count_lanes(struct spirv *s)
{
    LLVMValueRef mask = mask_operand(s, 2);

    if (word(s, 1) == SpvGroupOperationInclusiveScan)
        mask = int_and(s, mask, lanes_up_to(s, state_lane(s)));
    else if (word(s, 1) == SpvGroupOperationExclusiveScan)
        mask = int_and(s, mask, lanes_below(s, state_lane(s)));
    return build_resize(s, build_intrinsic(s, "ctpop", VALUES(mask)), result_type(s)->llvm, false);
}

static LLVMValueRef is_first_lane(struct spirv *s)
{
    LLVMValueRef first = lowest_lane(s, subgroup_gather(s));

    return build_icmp(s, LLVMIntEQ, state_lane(s), first);
}

static LLVMValueRef translate_vote(struct spirv *s)
{
    switch (s->at->opcode) {
    case SpvOpGroupNonUniformElect:
        return is_first_lane(s);
    case SpvOpGroupNonUniformAll:
        return holds_everywhere(s, operand(s, 1));
    case SpvOpGroupNonUniformAny:
        return build_nonzero(s, ballot(s, operand(s, 1)));
    case SpvOpGroupNonUniformAllEqual:
        return all_equal(s, operand(s, 1));
    case SpvOpGroupNonUniformBroadcastFirst:
        return from_first_lane(s, operand(s, 1));
    case SpvOpGroupNonUniformBallot:
        return mask_to_vector(s, ballot(s, operand(s, 1)));
    case SpvOpGroupNonUniformInverseBallot:
        return has_lane(s, mask_operand(s, 1), state_lane(s));
    case SpvOpGroupNonUniformBallotBitExtract:
        return has_lane(s, mask_operand(s, 1), operand(s, 2));
    case SpvOpGroupNonUniformBallotBitCount:
        return count_lanes(s);
    case SpvOpGroupNonUniformBallotFindLSB:
        return build_resize(s, lowest_lane(s, mask_operand(s, 1)), result_type(s)->llvm, false);
    case SpvOpGroupNonUniformBallotFindMSB:
        return build_resize(s, highest_lane(s, mask_operand(s, 1)), result_type(s)->llvm, false);
    default:
        return NULL;
    }
}

static LLVMValueRef source_lane(struct spirv *s)
{
    LLVMValueRef lane = state_lane(s), given = build_resize(s, operand(s, 2), s->i32, false);

    switch (s->at->opcode) {
    case SpvOpGroupNonUniformShuffleXor:
        return int_xor(s, lane, given);
    case SpvOpGroupNonUniformShuffleUp:
        return int_sub(s, lane, given);
    case SpvOpGroupNonUniformShuffleDown:
        return int_add(s, lane, given);
    case SpvOpGroupNonUniformQuadBroadcast:
        return int_or(s, int_and(s, lane, int32(s, ~(QUAD_SIZE - 1U))), given);
    case SpvOpGroupNonUniformQuadSwap: /* horizontal, vertical, diagonal */
        return int_xor(s, lane, int_add(s, given, int32(s, 1)));
    default:
        return given;
    }
}

/* A quad is four consecutive lanes: bit 0 of the lane is x, and bit 1 is y. */
LLVMValueRef subgroup_derivative(struct spirv *s, LLVMValueRef value, unsigned axis, bool fine)
{
    LLVMValueRef low =
        int_and(s, state_lane(s), int32(s, fine ? ~(1U << axis) : ~(QUAD_SIZE - 1U)));
    LLVMValueRef at_high = shuffle(s, value, int_or(s, low, int32(s, 1U << axis)));

    return real_sub(s, at_high, shuffle(s, value, low));
}

static LLVMValueRef filter_width(struct spirv *s, bool fine)
{
    LLVMValueRef across =
        build_intrinsic(s, "fabs", VALUES(subgroup_derivative(s, operand(s, 0), 0, fine)));

    return real_add(
        s, across,
        build_intrinsic(s, "fabs", VALUES(subgroup_derivative(s, operand(s, 0), 1, fine))));
}

LLVMValueRef subgroup_translate(struct spirv *s)
{
    SpvOp opcode = s->at->opcode;

    for (size_t i = 0; i < COUNT_OF(reductions); i++)
        if (reductions[i].opcode == opcode)
            return reduce(s, &reductions[i]);

    switch (opcode) {
    case SpvOpGroupNonUniformBroadcast:
    case SpvOpGroupNonUniformShuffle ... SpvOpGroupNonUniformShuffleDown:
    case SpvOpGroupNonUniformQuadBroadcast:
    case SpvOpGroupNonUniformQuadSwap:
        return shuffle(s, operand(s, 1), source_lane(s));
    case SpvOpDPdx:
    case SpvOpDPdxFine:
    case SpvOpDPdxCoarse:
        return subgroup_derivative(s, operand(s, 0), 0, opcode != SpvOpDPdxCoarse);
    case SpvOpDPdy:
    case SpvOpDPdyFine:
    case SpvOpDPdyCoarse:
        return subgroup_derivative(s, operand(s, 0), 1, opcode != SpvOpDPdyCoarse);
    case SpvOpFwidth:
    case SpvOpFwidthFine:
    case SpvOpFwidthCoarse:
        return filter_width(s, opcode != SpvOpFwidthCoarse);
    default:
        return translate_vote(s);
    }
}
