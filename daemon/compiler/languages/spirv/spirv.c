#include "daemon/compiler/languages/spirv/spirv.h"

#include "daemon/compiler/bridge/reader.h"
#include "daemon/compiler/languages/spirv/translate/translate.h"
#include "daemon/compiler/passes/kernels.h"

static struct value evaluate_global(struct spirv *s, const struct definition *definition)
{
    return definition->variable ? variable_address(s, definition->variable)
                                : constant_evaluate(s, definition->instruction);
}

static struct spirv *spirv_new(struct compilation *comp, enum spirv_origin origin)
{
    struct spirv *s = ARENA_NEW(&comp->arena, struct spirv, 1);
    LLVMContextRef context = comp->llvm;

    s->comp = comp;
    s->evaluate_global = evaluate_global;
    s->origin = origin;
    s->is_hlsl = origin == SPIRV_FROM_HLSL;
    s->context = context;
    s->builder = LLVMCreateBuilderInContext(context);
    s->module = LLVMModuleCreateWithNameInContext("spirv", context);
    s->data_layout = LLVMGetModuleDataLayout(s->module);
    s->dialect = dialect_for(comp->target.machine.triple);
    s->i1 = LLVMInt1TypeInContext(context);
    s->i8 = LLVMInt8TypeInContext(context);
    s->i16 = LLVMInt16TypeInContext(context);
    s->i32 = LLVMInt32TypeInContext(context);
    s->i64 = LLVMInt64TypeInContext(context);
    s->f16 = LLVMHalfTypeInContext(context);
    s->f32 = LLVMFloatTypeInContext(context);
    s->f64 = LLVMDoubleTypeInContext(context);
    s->none = LLVMVoidTypeInContext(context);
    return s;
}

/* All but the builder is freed with the compilation's arena and its LLVM context. */
static void spirv_free(struct spirv *s)
{
    LLVMDisposeBuilder(s->builder);
}
DEFINE_CLEANUP(struct spirv *, spirv_free)

static void read_module(struct spirv *s, struct span binary, bool validate)
{
    reader_load(s, binary.data, binary.size);
    if (validate)
        reader_validate(s);
    reader_parse(s);
    constants_specialize(s);
    layout_declare_types(s);
    reflect_name_structs(s);
    for (struct entry_point *entry = s->entry_points; entry; entry = entry->next)
        interface_collect(s, entry);
}

int spirv_to_llvm(struct compilation *comp, struct span binary, enum spirv_origin origin,
                  LLVMModuleRef *ret_module)
{
    CLEANUP(spirv_freep) struct spirv *s = spirv_new(comp, origin);
    if (setjmp(s->on_failure))
        return s->status;

    const char *triple = comp->target.source.triple;
    LLVMSetTarget(s->module, triple);
    LLVMSetDataLayout(s->module, arena_adopt(&comp->arena, bridge_data_layout(triple)));
    s->subgroup_size = s->dialect->subgroup_size ?: comp->target.wave_size;
    read_module(s, binary, true);
    translate_module(s);

    /* The kernels are listed in the order of their entry points, for reflection to complete. */
    kernels_list(comp, s->module);
    reflect_module(s);
    *ret_module = s->module;

    /* The image library comes before the target's builtins, so that an object for a link has it. */
    struct builtins images = { .libraries = { s->dialect->image_library() } };
    return s->uses_images ? builtins_link_from(comp, &images, s->module) : 0;
}

int spirv_to_spirv(struct compilation *comp, struct span binary, enum spirv_origin origin,
                   struct buffer *out)
{
    CLEANUP(spirv_freep) struct spirv *s = spirv_new(comp, origin);
    if (setjmp(s->on_failure))
        return s->status;

    read_module(s, binary, origin == SPIRV_FROM_CLIENT);
    reflect_module(s);
    masks_remove(s);
    buffer_add(out, s->words, s->n_words * sizeof(*s->words));
    return 0;
}
