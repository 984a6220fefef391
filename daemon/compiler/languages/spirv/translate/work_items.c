/* The builtin variables of kernels and compute shaders, from OpenCL's work-item functions. */
#include "daemon/compiler/languages/spirv/translate/translate.h"

static const char *opencl_function(SpvBuiltIn builtin)
{
    switch (builtin) {
    case SpvBuiltInNumWorkgroups:
        return "get_num_groups";
    case SpvBuiltInWorkgroupId:
        return "get_group_id";
    case SpvBuiltInLocalInvocationId:
        return "get_local_id";
    case SpvBuiltInGlobalInvocationId:
        return "get_global_id";
    case SpvBuiltInGlobalSize:
        return "get_global_size";
    case SpvBuiltInGlobalOffset:
        return "get_global_offset";
    case SpvBuiltInWorkgroupSize:
    case SpvBuiltInEnqueuedWorkgroupSize: /* Work-groups are uniform. */
        return "get_local_size";
    default:
        return NULL;
    }
}

static LLVMValueRef global_linear_id(struct spirv *s)
{
    LLVMValueRef id = builtin_dimensions(s, "get_global_id");
    id = int_sub(s, id, builtin_dimensions(s, "get_global_offset"));
    return builtin_linear_id(s, id, builtin_dimensions(s, "get_global_size"));
}

static LLVMValueRef kernel_builtin(struct spirv *s, SpvBuiltIn builtin)
{
    if (opencl_function(builtin))
        return builtin_dimensions(s, opencl_function(builtin));

    switch (builtin) {
    case SpvBuiltInWorkDim:
        return builtin_call(s, "get_work_dim", (struct signature){ 0 }, s->i32, NULL, 0);
    case SpvBuiltInLocalInvocationIndex:
        return builtin_local_index(s);
    case SpvBuiltInGlobalLinearId:
        return global_linear_id(s);
    default:
        spirv_unsupported(s, "BuiltIn", builtin);
    }
}

static LLVMValueRef dimensions(struct spirv *s, const char *function)
{
    return build_resize(s, builtin_dimensions(s, function), s->i32, false);
}

static LLVMValueRef group_size(struct spirv *s, const struct entry_point *entry)
{
    const uint32_t *size = entry->group_size;
    return LLVMConstVector(VALUES(int32(s, size[0]), int32(s, size[1]), int32(s, size[2])));
}

/* Returns an invocation's place in the order in which the machine fills subgroups. */
static LLVMValueRef machine_index(struct spirv *s, const struct entry_point *entry)
{
    return builtin_linear_id(s, dimensions(s, "get_local_id"), group_size(s, entry));
}

/* Takes the lowest digit, in @base, off *@number. */
static LLVMValueRef take_digit(struct spirv *s, LLVMValueRef *number, uint32_t base)
{
    LLVMValueRef digit = build_binary(s, LLVMURem, *number, int32(s, base));
    *number = build_binary(s, LLVMUDiv, *number, int32(s, base));
    return digit;
}

/* Derivatives are taken among four consecutive lanes, so those must be given a 2x2 square. */
static LLVMValueRef local_id_in_quads(struct spirv *s, const struct entry_point *entry)
{
    LLVMValueRef rest = machine_index(s, entry), id[2];
    for (unsigned i = 0; i < 2; i++)
        id[i] = take_digit(s, &rest, 2);
    for (unsigned i = 0; i < 2; i++) {
        if (entry->group_size[i] % 2)
            spirv_fail(s, "derivatives in quads need a work-group of even width and height");
        LLVMValueRef quad = take_digit(s, &rest, entry->group_size[i] / 2);
        id[i] = int_add(s, id[i], int_add(s, quad, quad));
    }
    return build_whole(s, LLVMVectorType(s->i32, 3), VALUES(id[0], id[1], rest));
}

static LLVMValueRef local_id(struct spirv *s, const struct entry_point *entry)
{
    if (interface_mode(s, entry, SpvExecutionModeDerivativeGroupQuadsNV))
        return local_id_in_quads(s, entry);
    return dimensions(s, "get_local_id");
}

LLVMValueRef work_item_global_id(struct spirv *s, const struct entry_point *entry)
{
    LLVMValueRef first = int_mul(s, dimensions(s, "get_group_id"), group_size(s, entry));
    return int_add(s, first, local_id(s, entry));
}

LLVMValueRef work_item_lane(struct spirv *s, const struct entry_point *entry)
{
    return int_and(s, machine_index(s, entry), int32(s, s->subgroup_size - 1));
}

static LLVMValueRef shader_builtin(struct spirv *s, const struct entry_point *entry,
                                   SpvBuiltIn builtin)
{
    const uint32_t *size = entry->group_size;

    switch (builtin) {
    case SpvBuiltInNumWorkgroups:
    case SpvBuiltInWorkgroupId:
        return dimensions(s, opencl_function(builtin));
    case SpvBuiltInLocalInvocationId:
        return local_id(s, entry);
    case SpvBuiltInGlobalInvocationId:
        return work_item_global_id(s, entry);
    case SpvBuiltInLocalInvocationIndex:
        return builtin_linear_id(s, local_id(s, entry), group_size(s, entry));
    case SpvBuiltInSubgroupSize:
        return int32(s, s->subgroup_size);
    case SpvBuiltInNumSubgroups:
        return int32(s, howmany(size[0] * size[1] * size[2], s->subgroup_size));
    case SpvBuiltInSubgroupId:
        return build_binary(s, LLVMUDiv, machine_index(s, entry), int32(s, s->subgroup_size));
    case SpvBuiltInSubgroupLocalInvocationId:
        return state_lane(s);
    case SpvBuiltInSubgroupEqMask ... SpvBuiltInSubgroupLtMask:
        return subgroup_lane_mask(s, builtin);
    default:
        spirv_unsupported(s, "BuiltIn", builtin);
    }
}

LLVMValueRef work_item_builtin(struct spirv *s, const struct entry_point *entry, SpvBuiltIn builtin,
                               const struct type *type)
{
    if (type_scalar(type)->kind != TYPE_INT)
        spirv_fail(s, "BuiltIn %s is not an integer", spirv_name(s, "BuiltIn", builtin));
    LLVMValueRef value = entry ? shader_builtin(s, entry, builtin) : kernel_builtin(s, builtin);
    return build_resize(s, value, type->llvm, false);
}
