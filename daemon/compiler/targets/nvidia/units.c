/* Makes the units of a program fit into one text of PTX. That defines each name once, and a
 * variable before its first use. */
#include <ctype.h>
#include <sys/param.h>

#include "daemon/compiler/codegen/split.h"
#include "daemon/compiler/targets/nvidia/nvidia.h"

#define END_OF_HEADER "\n.address_size 64\n"
#define SHARED_GLOBAL ".extern .global "
#define SHARED_CONSTANT ".extern .const "

/* The assembler's time grows with the square of the kernels in one text. */
#define UNITS_IN_A_GROUP 128

/* LLVM does this only for local names, and a variable that units share is no longer local. */
void nvidia_spell_variables(LLVMModuleRef module)
{
    FOR_EACH_VARIABLE (variable, module) {
        if (!global_is_local(variable))
            continue;
        CLEANUP(buffer_free) struct buffer name = { 0 };
        for (const char *at = value_name(variable); *at; at++) {
            if (isalnum((unsigned char)*at) || *at == '_' || *at == '$')
                buffer_add(&name, at, 1);
            else
                buffer_add_string(&name, "_$_");
        }
        LLVMSetValueName2(variable, buffer_string(&name), name.size);
    }
}

/* Each helper that a kernel has its own copy of gets the kernel's name as a suffix. */
void nvidia_isolate_unit(LLVMModuleRef unit)
{
    LLVMValueRef kernel = split_kernel_of(unit);
    if (!kernel)
        return;

    size_t nameless = 0;
    FOR_EACH_GLOBAL (global, unit) {
        if (global == kernel || LLVMIsDeclaration(global))
            continue;
        if (LLVMGetLinkage(global) == LLVMAvailableExternallyLinkage) {
            LLVMSetInitializer(global, NULL);
            LLVMSetLinkage(global, LLVMExternalLinkage);
            continue;
        }

        CLEANUP(buffer_free) struct buffer name = { 0 };
        if (*value_name(global))
            buffer_printf(&name, "%s$%s", value_name(global), value_name(kernel));
        else
            buffer_printf(&name, "__unnamed_%zu$%s", nameless++, value_name(kernel));
        LLVMSetValueName2(global, name.data, name.size);
        global_internalize(global);
    }
}

/* Leaves out the header, and the declarations of shared variables, whose types LLVM spells in
 * another way than in their definitions. */
static void add_later_unit(const char *text, struct buffer *out)
{
    const char *line = strstr(text, END_OF_HEADER) + strlen(END_OF_HEADER);
    while (*line && *line != '{') {
        size_t size = strcspn(line, "\n");
        size += line[size] != '\0';
        if (!string_after(line, SHARED_GLOBAL) && !string_after(line, SHARED_CONSTANT))
            buffer_add(out, line, size);
        line += size;
    }
    buffer_add_string(out, line);
}

/* The last unit's text comes first, because it defines the shared variables. */
void nvidia_merge_units(const struct span *texts, size_t count, struct buffer *out)
{
    buffer_add(out, texts[count - 1].data, texts[count - 1].size);
    for (size_t i = 0; i + 1 < count; i++)
        add_later_unit(texts[i].data, out);
}

/* A variable that kernels share stays in one text with them, where the assembler knows its place.
 */
static bool shares_variables(const struct span *texts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strstr(texts[i].data, SHARED_GLOBAL) || strstr(texts[i].data, SHARED_CONSTANT))
            return true;
    return false;
}

const struct span *nvidia_group_units(const struct span *texts, size_t count, struct arena *arena,
                                      size_t *ret_count)
{
    size_t size = shares_variables(texts, count) ? count : UNITS_IN_A_GROUP;
    *ret_count = (count + size - 1) / size;
    struct span *groups = ARENA_NEW(arena, struct span, *ret_count);
    for (size_t i = 0; i < *ret_count; i++) {
        struct buffer text = { 0 };
        nvidia_merge_units(texts + i * size, MIN(size, count - i * size), &text);
        groups[i] = span_of(arena_adopt(arena, text.data), text.size);
    }
    return groups;
}
