/* Gives global variables their addresses. Shared memory and OpenCL's program-scope variables are
 * LLVM globals, and a shader's other variables are found in its state. */
#include "daemon/compiler/languages/spirv/translate/translate.h"

static bool is_import(struct spirv *s, uint32_t id)
{
    const struct decoration *linkage = decoration_get(s, id, SpvDecorationLinkageAttributes);

    return linkage &&
           linkage->instruction->operands[linkage->instruction->count - 1] == SpvLinkageTypeImport;
}

static LLVMValueRef create_global(struct spirv *s, const struct variable *variable)
{
    uint32_t id = variable->instruction->id,
             initializer = memory_initializer(variable->instruction);
    unsigned space = dialect_space(s, variable->storage);
    LLVMValueRef contents = NULL;

    if (variable->type->size > MAX_VARIABLE_SIZE)
        spirv_fail(s, "a variable of type %s is too large", type_name(s, variable->type));
    if (space == SPACE_LOCAL && initializer)
        spirv_fail(s, "an initializer for a variable of StorageClass Workgroup is not supported");
    if (space == s->dialect->private_space || space == SPACE_GENERIC)
        spirv_unsupported(s, "StorageClass", variable->storage);

    if (space == SPACE_LOCAL)
        contents = LLVMGetUndef(memory_type(s, variable->type));
    else if (initializer)
        contents = memory_image(s, variable->type, value_get(s, initializer).llvm);
    else if (!is_import(s, id))
        contents = LLVMConstNull(memory_type(s, variable->type));

    LLVMTypeRef type = contents ? LLVMTypeOf(contents) : memory_type(s, variable->type);
    LLVMValueRef global = LLVMAddGlobalInAddressSpace(s->module, type, "", space);
    uint32_t align = decoration_value(s, id, SpvDecorationAlignment, 1);

    if (contents)
        LLVMSetInitializer(global, contents);
    LLVMSetGlobalConstant(global, space == SPACE_CONSTANT);
    LLVMSetAlignment(global, MAX(variable->type->align, powerof2(align) ? align : 1));
    function_apply_linkage(s, id, global);
    return global;
}

void variable_export(struct spirv *s, struct variable *variable)
{
    uint32_t id = variable->instruction->id;

    if (decoration_get(s, id, SpvDecorationLinkageAttributes) && !is_import(s, id))
        variable_address(s, variable);
}

bool variable_is_in_state(const struct spirv *s, const struct variable *variable)
{
    return !s->is_opencl && variable->storage != SpvStorageClassWorkgroup;
}

/* A kernel's function needs no state: it can ask OpenCL's work-item functions itself. */
static void compute_builtin(struct spirv *s, const struct variable *variable, struct value *address)
{
    const struct decoration *builtin =
        decoration_get(s, variable->instruction->id, SpvDecorationBuiltIn);

    if (!builtin)
        spirv_unsupported(s, "StorageClass", variable->storage);
    address->llvm = memory_allocate(s, variable->type, 0);
    memory_store(s, variable->type, address->llvm,
                 work_item_builtin(s, NULL, builtin->value, variable->type));
}

struct value variable_address(struct spirv *s, struct variable *variable)
{
    struct definition *definition = definition_get(s, variable->instruction->id);
    bool per_function =
        variable_is_in_state(s, variable) || variable->storage == SpvStorageClassInput;

    if (!variable->type || (per_function && !s->body.llvm))
        spirv_fail(s, "variable %%%u has no address here", variable->instruction->id);
    if (definition->value.llvm && (!per_function || variable->cached_in == s->body.llvm))
        return definition->value;

    struct value address = value_of(type_get(s, variable->instruction->type), NULL);
    address.is_volatile = memory_is_volatile(definition->decorations);
    address.slope_distance = graphics_slope_distance(s, variable);

    if (per_function) {
        LLVMBasicBlockRef here = LLVMGetInsertBlock(s->builder);

        LLVMPositionBuilderAtEnd(s->builder, s->body.prologue);
        if (s->is_opencl)
            compute_builtin(s, variable, &address);
        else
            state_load_variable(s, variable, &address);
        LLVMPositionBuilderAtEnd(s->builder, here);
        variable->cached_in = s->body.llvm;
    } else {
        constant_enter(s);
        address.llvm = create_global(s, variable);
        s->constant_depth--;
    }
    return definition->value = address;
}
