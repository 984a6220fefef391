/* Completes the kernels' metadata from the code object's note, which is what the runtime reads. */
#include "daemon/compiler/targets/amd/amd.h"

#include "daemon/compiler/targets/elf.h"

#include <uthash.h>

static const char *text(struct compilation *comp, msgpack_object map, const char *key)
{
    msgpack_object value = amd_note_member(map, key);
    if (value.type != MSGPACK_OBJECT_STR)
        return "";
    return arena_copy(&comp->arena, value.via.str.ptr, value.via.str.size);
}

static void read_args(struct compilation *comp, msgpack_object_array args, jitc_kernel *kernel)
{
    for (size_t i = 0; i < args.size; i++) {
        const char *kind = text(comp, args.ptr[i], ".value_kind");
        jitc_arg *arg = NULL;
        if (i < kernel->arg_count) {
            arg = kernel_arg(kernel, i);
        } else {
            arg = COMPILATION_APPEND(comp, jitc_arg, kernel->hidden_args, kernel->hidden_arg_count);
            arg->name = kind;
            arg->kind = JITC_ARG_HIDDEN;
            arg->alignment = amd_note_number(args.ptr[i], ".size");
        }
        arg->offset = amd_note_number(args.ptr[i], ".offset");
        arg->size = amd_note_number(args.ptr[i], ".size");
    }
}

static void read_kernel(struct compilation *comp, msgpack_object note, jitc_kernel *kernel)
{
    kernel->descriptor = text(comp, note, ".symbol");
    kernel->args_size = amd_note_number(note, ".kernarg_segment_size");
    kernel->args_alignment = amd_note_number(note, ".kernarg_segment_align");
    kernel->wave_size = amd_note_number(note, ".wavefront_size");
    kernel->max_group_size = amd_note_number(note, ".max_flat_workgroup_size");
    kernel->vector_registers = amd_note_number(note, ".vgpr_count");
    kernel->scalar_registers = amd_note_number(note, ".sgpr_count");
    kernel->vector_spills = amd_note_number(note, ".vgpr_spill_count");
    kernel->scalar_spills = amd_note_number(note, ".sgpr_spill_count");
    kernel->local_memory = amd_note_number(note, ".group_segment_fixed_size");
    kernel->private_memory = amd_note_number(note, ".private_segment_fixed_size");
    kernel->dynamic_stack = amd_note_number(note, ".uses_dynamic_stack");
    read_args(comp, amd_note_array(note, ".args"), kernel);
}

struct noted_kernel {
    const char *name;
    msgpack_object note;
    UT_hash_handle hh;
};

static void read_kernels(struct compilation *comp, msgpack_object_array notes)
{
    struct noted_kernel *by_name = NULL;
    for (size_t i = 0; i < notes.size; i++) {
        struct noted_kernel *noted = ARENA_NEW(&comp->arena, struct noted_kernel, 1);
        noted->name = text(comp, notes.ptr[i], ".name");
        noted->note = notes.ptr[i];
        HASH_ADD_STR(by_name, name, noted);
    }
    for (size_t i = 0; i < comp->program.kernel_count; i++) {
        struct noted_kernel *noted = NULL;
        HASH_FIND_STR(by_name, compilation_kernel(comp, i)->symbol, noted);
        if (noted)
            read_kernel(comp, noted->note, compilation_kernel(comp, i));
    }
    HASH_CLEAR(hh, by_name);
}

int amd_reflect(struct compilation *comp, struct span binary)
{
    msgpack_object note;
    if (amd_note_read(comp, binary, &note))
        read_kernels(comp, amd_note_array(note, "amdhsa.kernels"));

    CLEANUP(elf_endp) Elf *elf = elf_open_bytes(binary);
    return elf_locate_kernels(comp, elf);
}
