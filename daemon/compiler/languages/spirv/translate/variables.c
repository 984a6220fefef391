/* Where variables live.
 *
 * Shared memory and OpenCL's program-scope variables are LLVM globals. A shader's other global
 * variables belong to one invocation, or come from the kernel's arguments. The wrapper puts their
 * addresses in a table, the state, that is passed down to every function: first the flags and the
 * lane, then an address and a size for each variable. */
#include "daemon/compiler/languages/spirv/translate/translate.h"

#define LANE_OFFSET 4
#define SLOT_SIZE 16
#define SLOT_BUFFER_SIZE 8

static uint64_t slot_of(const struct variable *variable)
{
    return (variable->index + 1ULL) * SLOT_SIZE;
}

void state_create(struct spirv *s, LLVMValueRef lane)
{
    s->body.state =
        build_temporary(s, LLVMArrayType2(s->i8, (s->n_variables + 1ULL) * SLOT_SIZE), SLOT_SIZE);
    build_store(s, lane, s->body.state, LANE_OFFSET);
    state_set_flag(s, INVOCATION_HELPER, int_constant(s->i1, 0));
    state_set_flag(s, INVOCATION_DISCARDED, int_constant(s->i1, 0));
}

static LLVMValueRef state(struct spirv *s)
{
    if (!s->body.state)
        spirv_fail(s, "this can only be done in a shader's function");
    return s->body.state;
}

void state_set_variable(struct spirv *s, const struct variable *variable, LLVMValueRef address,
                        LLVMValueRef size)
{
    build_store(s, address, state(s), slot_of(variable));
    if (size)
        build_store(s, size, state(s), slot_of(variable) + SLOT_BUFFER_SIZE);
}

LLVMValueRef state_lane(struct spirv *s)
{
    return build_load(s, s->i32, state(s), LANE_OFFSET);
}

LLVMValueRef state_flag(struct spirv *s, enum invocation_flag flag)
{
    return build_load(s, s->i1, state(s), flag);
}

LLVMValueRef state_set_flag(struct spirv *s, enum invocation_flag flag, LLVMValueRef value)
{
    return build_store(s, value, state(s), flag);
}

LLVMValueRef variable_allocate(struct spirv *s, const struct type *type, uint32_t initializer)
{
    if (type->size > MAX_VARIABLE_SIZE)
        spirv_fail(s, "a variable of type %s is too large", type_name(s, type));

    LLVMValueRef address = build_temporary(s, memory_type(s, type), type->align);
    if (initializer)
        memory_store(s, type, address, value_get(s, initializer).llvm);
    else if (!s->is_opencl) /* a shader may read it unwritten, which to LLVM would undo the program
                             */
        memory_store(s, type, address, constant_null(s, type));
    return address;
}

uint32_t variable_initializer(const struct instruction *variable)
{
    return variable->count > 1 ? variable->operands[1] : 0;
}

static bool is_import(struct spirv *s, uint32_t id)
{
    const struct decoration *linkage = decoration_get(s, id, SpvDecorationLinkageAttributes);

    return linkage &&
           linkage->instruction->operands[linkage->instruction->count - 1] == SpvLinkageTypeImport;
}

static LLVMValueRef create_global(struct spirv *s, const struct variable *variable)
{
    uint32_t id = variable->instruction->id,
             initializer = variable_initializer(variable->instruction);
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

static void load_from_state(struct spirv *s, const struct variable *variable, struct value *address)
{
    address->llvm = build_load(s, address->type->llvm, state(s), slot_of(variable));
    if (variable->length_is_queried)
        address->buffer_size =
            build_load(s, s->i64, state(s), slot_of(variable) + SLOT_BUFFER_SIZE);
}

/* A kernel's function needs no state: it can ask OpenCL's work-item functions itself. */
static void compute_builtin(struct spirv *s, const struct variable *variable, struct value *address)
{
    const struct decoration *builtin =
        decoration_get(s, variable->instruction->id, SpvDecorationBuiltIn);

    if (!builtin)
        spirv_unsupported(s, "StorageClass", variable->storage);
    address->llvm = variable_allocate(s, variable->type, 0);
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
            load_from_state(s, variable, &address);
        LLVMPositionBuilderAtEnd(s->builder, here);
        variable->cached_in = s->body.llvm;
    } else {
        constant_enter(s);
        address.llvm = create_global(s, variable);
        s->constant_depth--;
    }
    return definition->value = address;
}
