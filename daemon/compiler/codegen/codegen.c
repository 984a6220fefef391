#include "daemon/compiler/codegen/codegen.h"

#include "daemon/compiler/bridge/bridge.h"
#include "daemon/compiler/codegen/unit_cache.h"
#include "daemon/compiler/codegen/unit_schedule.h"

struct units {
    struct unit *items;
    size_t count;
};

static void units_free(struct units *units)
{
    for (size_t i = 0; i < units->count; i++)
        unit_free(&units->items[i]);
}

/* Kernels that share a helper would each repeat what there is to say about it. */
static void add_unit_log(struct compilation *comp, size_t start, const struct unit *unit)
{
    const char *said = buffer_string(&comp->log) + start;
    if (!memmem(said, comp->log.size - start, buffer_string(&unit->log), unit->log.size))
        buffer_add(&comp->log, unit->log.data, unit->log.size);
}

static int gather_logs(struct compilation *comp, struct units units)
{
    size_t start = comp->log.size;
    bool failed = false;
    bool lacks_builtin = false;
    for (size_t i = 0; i < units.count; i++) {
        add_unit_log(comp, start, &units.items[i]);
        if (units.items[i].had_pooled_generator)
            compilation_note_shortcut(comp, "pooled-generator");
        failed |= units.items[i].failed;
        lacks_builtin |= units.items[i].lacks_builtin;
    }
    if (lacks_builtin && comp->target.missing_builtin_advice)
        buffer_printf(&comp->log, "note: %s\n", comp->target.missing_builtin_advice);
    if (strstr(buffer_string(&comp->log) + start, "Could not find inc"))
        buffer_add_string(&comp->log, "note: .incbin and .include are refused: assembly cannot "
                                      "read files\n");
    return failed ? JITC_ERROR_REJECTED : 0;
}

static int join_ir(struct compilation *comp, struct units units, struct buffer *out)
{
    /* The modules are freed with the context. */
    LLVMModuleRef *modules = ARENA_NEW(&comp->arena, LLVMModuleRef, units.count);
    for (size_t i = 0; i < units.count; i++) {
        modules[i] = module_read_bitcode(comp->llvm, buffer_span(&units.items[i].output));
        if (!modules[i])
            return JITC_ERROR_REJECTED;
    }
    if (bridge_link_all(modules, units.count) < units.count)
        return JITC_ERROR_REJECTED;
    module_print(modules[0], out);
    return 0;
}

static int join(struct compilation *comp, struct units units, struct buffer *out)
{
    if (comp->request->output == JITC_OUTPUT_OPTIMIZED_IR)
        return join_ir(comp, units, out);

    struct span *objects = ARENA_NEW(&comp->arena, struct span, units.count);
    for (size_t i = 0; i < units.count; i++)
        objects[i] = buffer_span(&units.items[i].output);

    if (comp->request->output == JITC_OUTPUT_BINARY && comp->backend->link)
        return comp->backend->link(comp, objects, units.count, out);

    if (comp->backend->merge)
        comp->backend->merge(objects, units.count, out);
    else
        for (size_t i = 0; i < units.count; i++)
            buffer_add(out, objects[i].data, objects[i].size);
    return 0;
}

int codegen_run(struct compilation *comp, LLVMModuleRef module, struct buffer *out)
{
    struct split split = split_plan(comp, module);
    CLEANUP(units_free)
    struct units units = { ARENA_NEW(&comp->arena, struct unit, split.unit_count),
                           split.unit_count };
    unit_schedule_run(comp, &split, units.items);

    int r = gather_logs(comp, units);
    if (r < 0)
        return r;
    unit_cache_store_units(comp, units.items, units.count);
    return join(comp, units, out);
}
