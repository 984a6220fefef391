/* The label is the one string of the named metadata LABEL_NAME, encoded as label_schema says. */
#include "daemon/compiler/languages/llvm/object.h"

#include "daemon/compiler/bridge/bridge.h"
#include "daemon/compiler/languages/llvm/reader.h"
#include "proto/format/metadata.h"

#define LABEL_NAME "jitc.object"

#define SCHEMA_TYPE struct builtin_constant
DEFINE_SCHEMA(builtin_constant_schema, FIELD(STRING, name), FIELD(U64, value));
#undef SCHEMA_TYPE

#define SCHEMA_TYPE struct object_label
DEFINE_SCHEMA(label_schema, FIELD(STRING, target), FIELD(U32, wave_size), FIELD(BOOL, is_sealed),
              FIELD_LIST(STRUCT, constants, constant_count, .schema = &builtin_constant_schema),
              FIELD(STRUCT, program, .schema = &program_schema));
#undef SCHEMA_TYPE

bool object_is_wanted(const struct compilation *comp)
{
    uint32_t output = comp->request->output;
    return output == JITC_OUTPUT_OBJECT ||
           (output == JITC_OUTPUT_BINARY && options_has(&comp->options, OPTION_CREATE_LIBRARY));
}

static void add_label(struct compilation *comp, LLVMModuleRef module)
{
    struct object_label label = {
        .target = comp->request->target,
        .wave_size = comp->target.wave_size,
        .is_sealed = options_has(&comp->options, OPTION_CREATE_LIBRARY) &&
                     !options_has(&comp->options, OPTION_ENABLE_LINK_OPTIONS),
        .constants = comp->target.builtins.constants,
        .program = comp->program,
    };
    while (label.constant_count < BUILTINS_MAX_CONSTANTS &&
           label.constants[label.constant_count].name)
        label.constant_count++;

    CLEANUP(buffer_free) struct buffer bytes = { 0 };
    schema_encode(&label_schema, &label, &bytes);
    LLVMMetadataRef text = LLVMMDStringInContext2(comp->llvm, bytes.data, bytes.size);
    LLVMMetadataRef node = LLVMMDNodeInContext2(comp->llvm, &text, 1);
    LLVMAddNamedMetadataOperand(module, LABEL_NAME, LLVMMetadataAsValue(comp->llvm, node));
}

void object_write(struct compilation *comp, LLVMModuleRef module, struct buffer *out)
{
    /* An object that is compiled as LLVM IR comes with one. */
    bridge_erase_named_metadata(module, LABEL_NAME);
    add_label(comp, module);
    CLEANUP(LLVMDisposeMemoryBufferp) LLVMMemoryBufferRef bitcode = bridge_write_bitcode(module);
    buffer_add(out, LLVMGetBufferStart(bitcode), LLVMGetBufferSize(bitcode));
}

static bool take_label(struct compilation *comp, struct object *object)
{
    LLVMValueRef node = NULL, text = NULL;
    if (LLVMGetNamedMetadataNumOperands(object->module, LABEL_NAME) == 1)
        LLVMGetNamedMetadataOperands(object->module, LABEL_NAME, &node);
    if (node && LLVMGetMDNodeNumOperands(node) == 1)
        LLVMGetMDNodeOperands(node, &text);
    bridge_erase_named_metadata(object->module, LABEL_NAME);

    unsigned size = 0;
    const char *bytes = text ? LLVMGetMDString(text, &size) : NULL;
    return bytes &&
           schema_decode(&label_schema, span_of(bytes, size), &comp->arena, &object->label) == 0;
}

/* A tool that has edited the IR may have left the label behind. */
static bool label_fits(const struct object *object)
{
    const jitc_program *program = &object->label.program;
    for (size_t i = 0; i < program->kernel_count; i++) {
        LLVMValueRef function = LLVMGetNamedFunction(object->module, program->kernels[i]->symbol);
        if (!function || LLVMIsDeclaration(function))
            return false;
    }
    return true;
}

static int check_target(struct compilation *comp, const struct object *object)
{
    const struct object_label *label = &object->label;
    if (!string_equal(label->target, comp->request->target))
        return compilation_reject(comp, "%s was compiled for %s, not for %s", object->name,
                                  label->target, comp->request->target);
    if (label->wave_size != comp->target.wave_size)
        return compilation_reject(
            comp,
            "%s was compiled for waves of %u lanes, not of %u; give -mwavefrontsize64 "
            "to all compiles and the link, or to none",
            object->name, label->wave_size, comp->target.wave_size);
    return 0;
}

static int refuse(struct compilation *comp, const char *name)
{
    return compilation_reject(
        comp, "%s is not an object; `jitcctl compile --emit object` makes one", name);
}

int object_read(struct compilation *comp, size_t index, struct object *ret_object)
{
    const jitc_input *input = &comp->request->objects[index];
    struct span bytes = span_of(input->data, input->size);
    struct object object = { .name = string_is_empty(input->name)
                                         ? arena_printf(&comp->arena, "object %zu", index + 1)
                                         : input->name };
    if (!ir_is_bitcode(bytes))
        return refuse(comp, object.name);

    int r = ir_read(comp, object.name, bytes, NULL, &object.module);
    if (r < 0)
        return r;
    if (!take_label(comp, &object) || !label_fits(&object))
        return refuse(comp, object.name);
    r = check_target(comp, &object);
    if (r == 0)
        *ret_object = object;
    return r;
}
