/* The lines of nvJitLink's verbose report that matter here:
 *
 *     ptxas info    : Function properties for NAME
 *     ptxas         .     0 bytes stack frame, 8 bytes spill stores, 8 bytes spill loads
 *     warning : Stack size for entry function 'NAME' cannot be statically determined
 *     info    : Function properties for 'NAME':
 *     info    : used 45 registers, used 1 barriers, 200 stack, 0 bytes smem, 561 bytes cmem[0]
 */
#include <ctype.h>
#include <sys/param.h>

#include "daemon/compiler/targets/nvidia/nvidia.h"
#include "daemon/compiler/targets/nvptx/nvptx.h"

#define REGISTER_SIZE 4
#define REGISTERS_PER_GROUP 65536
#define REGISTER_GRANULE 8
#define WARP_GRANULE 4

/* Leaves *number alone if @line does not have @unit. */
static void read_number(const char *line, const char *unit, uint32_t *number)
{
    const char *digits = strstr(line, unit);
    if (!digits)
        return;
    while (digits > line && isdigit((unsigned char)digits[-1]))
        digits--;
    *number = (uint32_t)strtoul(digits, NULL, 10);
}

/* The name after @words, with or without quotes; its data is NULL if @line has no such words. */
static struct span name_after(const char *line, const char *words)
{
    const char *name = strstr(line, words);
    if (!name)
        return span_of(NULL, 0);
    name += strlen(words);
    name += *name == '\'';
    return span_of(name, strcspn(name, "'"));
}

static uint32_t group_size_for(uint32_t registers)
{
    uint32_t warps =
        REGISTERS_PER_GROUP / (ALIGN_UP(MAX(registers, 1), REGISTER_GRANULE) * NVIDIA_WARP_SIZE);
    return warps / WARP_GRANULE * WARP_GRANULE * NVIDIA_WARP_SIZE;
}

/* Returns whether the arguments end where they should, as far as the line tells. */
static bool read_usage(const struct compilation *comp, jitc_kernel *kernel, const char *line)
{
    if (strstr(line, " bytes spill stores")) {
        read_number(line, " bytes spill stores", &kernel->vector_spills);
        kernel->vector_spills /= REGISTER_SIZE;
    }
    if (!string_after(line, "info") || !strstr(line, " registers"))
        return true;

    read_number(line, " registers", &kernel->vector_registers);
    read_number(line, " stack", &kernel->private_memory);
    kernel->max_group_size = MIN(kernel->max_group_size, group_size_for(kernel->vector_registers));

    uint32_t expected_end = nvidia_arguments_address(comp, kernel->args_size) + kernel->args_size;
    uint32_t end = expected_end;
    read_number(line, " bytes cmem[0]", &end);
    return end == expected_end;
}

int nvidia_read_report(struct compilation *comp, const char *report)
{
    const struct kernel_index *kernels = kernel_index_new(comp);
    jitc_kernel *current = NULL;
    char *rest = arena_strdup(&comp->arena, report);
    for (const char *line; (line = strsep(&rest, "\n"));) {
        struct span name = name_after(line, "Function properties for ");
        if (name.data)
            current = kernel_index_find(kernels, name);
        else if (current && !read_usage(comp, current, line))
            return compilation_fail(
                comp, JITC_ERROR_TOOLCHAIN,
                "this nvJitLink lays out the arguments of %s in an unknown way (%s)", current->name,
                line);

        name = name_after(line, "Stack size for entry function ");
        jitc_kernel *unbounded = name.data ? kernel_index_find(kernels, name) : NULL;
        if (unbounded)
            unbounded->dynamic_stack = true;
    }
    return 0;
}
