/* An entry point becomes a kernel that prepares its variables and calls the entry point's function,
 * which stays an ordinary one that others can call.
 *
 * A shader's kernel takes, in this order: the batch, for a vertex or fragment shader; each resource
 * that it uses, by set and binding, followed by the buffer's size if it asks for an array's length;
 * and the push constants. */
#include "daemon/compiler/languages/spirv/translate/translate.h"

#include "proto/abi/jitc-shader.h"

#include <ctype.h>
#include <inttypes.h>

#define MAX_GROUP_SIZE 1024
#define MAX_VALUE_SIZE 4096

struct arguments {
    struct argument *items;
    unsigned count;
};

static int add_argument(struct arguments *arguments, struct argument argument)
{
    arguments->items[arguments->count] = argument;
    return (int)arguments->count++;
}

/* A struct is passed as plain words, so that all its bytes arrive: it may stand for a union. */
static LLVMTypeRef bytes_of(struct spirv *s, const struct type *type, unsigned align)
{
    LLVMTypeRef unit = align <= 8 ? LLVMIntTypeInContext(s->context, 8 * align)
                                  : LLVMVectorType(s->i64, align / 8);
    if (type->size > MAX_VALUE_SIZE)
        spirv_fail(s, "an argument of type %s has %" PRIu64 " bytes, and the limit is %d",
                   type_name(s, type), type->size, MAX_VALUE_SIZE);
    return LLVMArrayType2(unit, howmany(type->size, align));
}

static LLVMValueRef copy_of_argument(struct spirv *s, unsigned index, const struct type *type)
{
    LLVMValueRef value = LLVMGetParam(s->body.llvm, index);
    LLVMValueRef address = build_temporary(s, LLVMTypeOf(value), type->align);
    build_store(s, value, address, 0);
    return address;
}

/* Returns the type of a struct that the parameter takes by value, or NULL. */
static const struct type *copied_type(struct spirv *s, const struct instruction *parameter)
{
    const struct type *type = type_get(s, parameter->type);
    bool by_value = function_has_attribute(s, parameter, SpvFunctionParameterAttributeByVal);
    return type->kind == TYPE_POINTER && by_value ? type->element : NULL;
}

#define FOR_EACH_PARAMETER(at, function)                                                           \
    for (const struct instruction *at = (function)->first; at < (function)->end; at++)             \
        if (at->opcode == SpvOpFunctionParameter)

static void list_parameters(struct spirv *s, const struct entry_point *entry,
                            struct arguments *arguments)
{
    FOR_EACH_PARAMETER(at, entry->function)
    {
        const struct type *copied = copied_type(s, at), *type = copied ?: type_get(s, at->type);
        add_argument(
            arguments,
            (struct argument){
                .name =
                    definition_get(s, at->id)->name ?: spirv_format(s, "arg%u", arguments->count),
                .type_name = type_name(s, type),
                .type = copied ? bytes_of(s, type, type->align) : type->llvm,
                .align = type->kind == TYPE_POINTER && type->element ? type->element->align : 0,
                .is_const = function_has_attribute(s, at, SpvFunctionParameterAttributeNoWrite),
            });
    }
}

static void call_kernel(struct spirv *s, const struct entry_point *entry)
{
    LLVMValueRef *values = NEW(s, LLVMValueRef, LLVMCountParams(s->body.llvm));
    unsigned n = 0;

    FOR_EACH_PARAMETER(at, entry->function)
    {
        const struct type *copied = copied_type(s, at);
        values[n] = copied ? copy_of_argument(s, n, copied) : LLVMGetParam(s->body.llvm, n);
        n++;
    }
    function_export_twin(s, entry);
    function_call(s, entry->function, values, n);
}

static bool is_single_buffer(const struct variable *variable)
{
    return variable->type->kind == TYPE_STRUCT;
}

/* Resources without names may have the same binding, so the later ones get their index added. */
static const char *binding_name(struct spirv *s, const struct use *use,
                                const struct arguments *arguments)
{
    const char *name = interface_name(s, use->variable);
    if (*name)
        return name;

    name = spirv_format(s, "set%u_binding%u", use->set, use->binding);
    bool is_taken =
        arguments->count > 0 && string_after(arguments->items[arguments->count - 1].name, name);
    return is_taken ? spirv_format(s, "%s_%u", name, arguments->count) : name;
}

/* The variables from @first to @end are views of one resource, and share its arguments. */
static void list_binding(struct spirv *s, struct use *first, struct use *end,
                         struct arguments *arguments)
{
    const struct type *type = first->variable->type;
    bool single = is_single_buffer(first->variable), needs_size = false, is_const = true;

    for (const struct use *use = first; use < end; use++) {
        if (use->variable->type->kind == TYPE_ARRAY &&
            use->variable->type->element->kind == TYPE_ARRAY)
            spirv_fail(s, "arrays of arrays of descriptors are not supported");
        is_const &= !single || interface_is_read_only(s, use->variable);
        needs_size |= single && use->variable->length_is_queried;
    }

    struct argument address = {
        .name = binding_name(s, first, arguments),
        .type_name = single ? spirv_format(s, "%s*", type_name(s, type)) : "jitc_descriptor*",
        .type = LLVMPointerTypeInContext(s->context, SPACE_GLOBAL),
        .align = single ? JITC_SHADER_BUFFER_ALIGNMENT : _Alignof(jitc_descriptor),
        .is_const = is_const,
    };
    struct argument size = { .name = spirv_format(s, "%s_size", address.name), "ulong", s->i64 };
    int address_index = add_argument(arguments, address);
    int size_index = needs_size ? add_argument(arguments, size) : -1;

    for (struct use *use = first; use < end; use++) {
        use->argument = address_index;
        use->size_argument = size_index;
    }
}

static void list_resources(struct spirv *s, const struct entry_point *entry,
                           struct arguments *arguments)
{
    struct use *end = entry->uses + entry->n_uses;

    for (struct use *first = entry->uses, *next; first < end && first->is_binding; first = next) {
        for (next = first + 1; next < end && interface_is_alias(first, next);)
            next++;
        list_binding(s, first, next, arguments);
    }

    for (struct use *use = entry->uses; use < end; use++)
        if (use->variable->storage == SpvStorageClassPushConstant)
            use->argument = add_argument(
                arguments, (struct argument){
                               .name = "push_constants",
                               .type_name = type_name(s, use->variable->type),
                               .type = bytes_of(s, use->variable->type, sizeof(uint32_t)),
                           });
}

static LLVMValueRef place_variable(struct spirv *s, const struct entry_point *entry,
                                   const struct use *use)
{
    const struct variable *variable = use->variable;
    const struct decoration *builtin =
        decoration_get(s, variable->instruction->id, SpvDecorationBuiltIn);

    if (variable->storage == SpvStorageClassPushConstant)
        return copy_of_argument(s, (unsigned)use->argument, variable->type);
    if (use->argument >= 0)
        return LLVMGetParam(s->body.llvm, (unsigned)use->argument);

    bool is_varying =
        variable->storage == SpvStorageClassInput || variable->storage == SpvStorageClassOutput;
    bool is_compute = entry->model == SpvExecutionModelGLCompute;
    if (variable->storage != SpvStorageClassPrivate && (!is_varying || (is_compute && !builtin)))
        spirv_unsupported(s, "StorageClass", variable->storage);

    if (!is_compute && graphics_slope_distance(s, variable))
        return graphics_allocate_with_slopes(s, variable);

    LLVMValueRef address =
        memory_allocate(s, variable->type, memory_initializer(variable->instruction));
    if (is_compute && builtin)
        memory_store(s, variable->type, address,
                     work_item_builtin(s, entry, builtin->value, variable->type));
    return address;
}

static void call_shader(struct spirv *s, const struct entry_point *entry)
{
    state_create(s, work_item_lane(s, entry));
    for (struct use *use = entry->uses; use < entry->uses + entry->n_uses; use++) {
        if (!variable_is_in_state(s, use->variable))
            continue;
        use->address = place_variable(s, entry, use);
        state_set_variable(s, use->variable, use->address,
                           use->size_argument < 0
                               ? NULL
                               : LLVMGetParam(s->body.llvm, (unsigned)use->size_argument));
    }

    if (entry->model == SpvExecutionModelGLCompute)
        function_call(s, entry->function, NULL, 0);
    else
        graphics_run(s, entry);
}

static LLVMMetadataRef metadata_text(struct spirv *s, const char *text)
{
    return LLVMMDStringInContext2(s->context, text, strlen(text));
}

static void set_metadata(struct spirv *s, LLVMValueRef kernel, const char *kind,
                         LLVMMetadataRef *items, size_t n)
{
    LLVMGlobalSetMetadata(kernel, metadata_kind(s->context, kind),
                          LLVMMDNodeInContext2(s->context, items, n));
}

static void describe_arguments(struct spirv *s, LLVMValueRef kernel,
                               const struct arguments *arguments)
{
    unsigned n = arguments->count;
    LLVMMetadataRef *names = NEW(s, LLVMMetadataRef, 3 * (size_t)n), *types = names + n,
                    *qualifiers = types + n;

    for (unsigned i = 0; i < n; i++) {
        const struct argument *argument = &arguments->items[i];
        names[i] = metadata_text(s, argument->name);
        types[i] = metadata_text(s, argument->type_name);
        qualifiers[i] = metadata_text(s, argument->is_const ? "const" : "");
        if (argument->align)
            build_attribute(s, kernel, i + 1, "align", argument->align);
    }
    set_metadata(s, kernel, "kernel_arg_name", names, n);
    set_metadata(s, kernel, "kernel_arg_type", types, n);
    set_metadata(s, kernel, "kernel_arg_type_qual", qualifiers, n);
}

static void require_group_size(struct spirv *s, LLVMValueRef kernel, const uint32_t size[3])
{
    LLVMMetadataRef items[3];
    uint64_t total = 1;

    for (unsigned i = 0; i < 3; i++) {
        items[i] = LLVMValueAsMetadata(int32(s, size[i]));
        total = MIN(total * size[i], UINT32_MAX);
    }
    if (total == 0 || total > MAX_GROUP_SIZE)
        spirv_fail(
            s, "a work-group of %u x %u x %u is not supported: it must have 1 to %d invocations",
            size[0], size[1], size[2], MAX_GROUP_SIZE);

    set_metadata(s, kernel, "reqd_work_group_size", items, 3);
    if (s->dialect->group_size_attribute)
        function_set_attribute(
            kernel, s->dialect->group_size_attribute,
            span_of_string(spirv_format(s, "%" PRIu64 ",%" PRIu64, total, total)));
}

/* SPIR-V allows any name, and one name for several stages, but a symbol must be plain and unique.
 */
static const char *symbol_for(struct spirv *s, const struct entry_point *entry)
{
    char *symbol = spirv_format(
        s, "%s%s", isalpha((unsigned char)*entry->name) || *entry->name == '_' ? "" : "_",
        entry->name);
    for (char *c = symbol; *c; c++)
        if (!isalnum((unsigned char)*c))
            *c = '_';
    while (LLVMGetNamedFunction(s->module, symbol) || LLVMGetNamedGlobal(s->module, symbol))
        symbol = spirv_format(s, "%s_%s", symbol, spirv_name(s, "ExecutionModel", entry->model));
    return symbol;
}

static LLVMValueRef declare_kernel(struct spirv *s, const struct entry_point *entry,
                                   const struct arguments *arguments)
{
    LLVMTypeRef *types = NEW(s, LLVMTypeRef, arguments->count);
    for (unsigned i = 0; i < arguments->count; i++)
        types[i] = arguments->items[i].type;

    LLVMValueRef kernel = function_add(s, symbol_for(s, entry),
                                       LLVMFunctionType(s->none, types, arguments->count, false));
    LLVMSetFunctionCallConv(kernel, s->dialect->kernel_convention);
    function_set_attribute(kernel, "uniform-work-group-size", span_of_string("true"));
    describe_arguments(s, kernel, arguments);
    if (entry->has_group_size)
        require_group_size(s, kernel, entry->group_size);
    return kernel;
}

void entry_point_wrap(struct spirv *s, struct entry_point *entry)
{
    size_t most = GRAPHICS_MAX_ARGUMENTS + 2 * entry->n_uses +
                  (size_t)(entry->function->end - entry->function->first);
    struct arguments arguments = { .items = NEW(s, struct argument, most) };

    s->at = entry->instruction;
    if (s->is_opencl) {
        list_parameters(s, entry, &arguments);
    } else {
        if (entry->model != SpvExecutionModelGLCompute)
            arguments.count = graphics_declare(s, entry, arguments.items);
        list_resources(s, entry, &arguments);
    }

    function_begin(s, declare_kernel(s, entry, &arguments));
    if (s->is_opencl)
        call_kernel(s, entry);
    else
        call_shader(s, entry);
    LLVMBuildRetVoid(s->builder);
    function_end(s);
}
