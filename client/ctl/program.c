#include "client/ctl/program.h"

#include "client/ctl/ctl.h"
#include "client/ctl/print.h"
#include "proto/format/metadata.h"

#define INDENT "  "

static const char *show_position(const jitc_position *position)
{
    return ctl_format("%s:%u:%u", position->file, position->line, position->column);
}

static const char *show_qualifiers(const jitc_arg *arg)
{
    const char *text = "";
    if (arg->kind == JITC_ARG_BUFFER)
        text = address_space_names[arg->address_space];
    if (arg->access != JITC_ACCESS_NONE)
        text = ctl_format("%s %s", text, access_names[arg->access]);
    for (size_t bit = 0; qualifier_names[bit]; bit++)
        if (arg->qualifiers >> bit & 1)
            text = ctl_format("%s %s", text, qualifier_names[bit]);
    return text + (*text == ' ');
}

static void add_args(struct table *table, const jitc_arg *const *args, size_t count)
{
    for (size_t i = 0; i < count; i++)
        TABLE_ROW(table, args[i]->name, args[i]->type, arg_kind_names[args[i]->kind],
                  show_count(args[i]->offset), show_count(args[i]->size), show_qualifiers(args[i]));
}

static void print_args(const jitc_kernel *kernel, bool in_full)
{
    struct table table = TABLE("ARGUMENT", "TYPE", "KIND", ">OFFSET", ">SIZE", "QUALIFIERS");
    table.indent = INDENT;
    add_args(&table, kernel->args, kernel->arg_count);
    if (in_full)
        add_args(&table, kernel->hidden_args, kernel->hidden_arg_count);
    table_print(&table, false);
}

static void print_bindings(const jitc_kernel *kernel)
{
    struct table table = TABLE("RESOURCE", "TYPE", "KIND", ">SET", ">BINDING", ">COUNT");
    table.indent = INDENT;
    for (size_t i = 0; i < kernel->binding_count; i++) {
        const jitc_binding *binding = kernel->bindings[i];
        TABLE_ROW(&table, binding->name, binding->type, binding->kind, show_count(binding->set),
                  show_count(binding->binding), show_count(binding->count));
    }
    table_print(&table, false);
}

static void print_varyings(const char *heading, const jitc_varying *const *varyings, size_t count)
{
    struct table table = TABLE(heading, "TYPE", "LOCATION", "INTERPOLATION");
    table.indent = INDENT;
    for (size_t i = 0; i < count; i++) {
        const jitc_varying *varying = varyings[i];
        TABLE_ROW(&table, varying->name, varying->type,
                  *varying->builtin ? varying->builtin : show_count(varying->location),
                  varying->interpolation);
    }
    table_print(&table, false);
}

static void print_resources(const jitc_kernel *kernel)
{
    const uint32_t *group = kernel->required_group_size;
    if (group[0])
        printf(INDENT "work-group size %u x %u x %u\n", group[0], group[1], group[2]);
    if (kernel->code_size == 0)
        return;

    printf(INDENT "%s of code, %u bytes of arguments, wave size %u\n",
           show_bytes(kernel->code_size), kernel->args_size, kernel->wave_size);
    if (kernel->vector_registers || kernel->scalar_registers)
        printf(INDENT "%u vector and %u scalar registers, %u and %u spilled\n",
               kernel->vector_registers, kernel->scalar_registers, kernel->vector_spills,
               kernel->scalar_spills);
    printf(INDENT "%s of local and %s of private memory%s\n", show_bytes(kernel->local_memory),
           show_bytes(kernel->private_memory), kernel->dynamic_stack ? ", dynamic stack" : "");
}

static void print_kernel(const jitc_kernel *kernel, bool in_full)
{
    putchar('\n');
    print_line("%s %s%s", stage_names[kernel->stage], kernel->name,
               kernel->position.line ? ctl_format(" at %s", show_position(&kernel->position)) : "");
    print_resources(kernel);
    print_args(kernel, in_full);
    print_bindings(kernel);
    print_varyings("INPUT", kernel->inputs, kernel->input_count);
    print_varyings("OUTPUT", kernel->outputs, kernel->output_count);
}

static void print_structs(const jitc_program *program)
{
    for (size_t s = 0; s < program->struct_count; s++) {
        const jitc_struct *layout = program->structs[s];
        putchar('\n');
        print_line("%s: %u bytes, aligned to %u", layout->name, layout->size, layout->alignment);

        struct table table = TABLE("FIELD", "TYPE", ">OFFSET", ">SIZE");
        table.indent = INDENT;
        for (size_t i = 0; i < layout->field_count; i++) {
            const jitc_field *field = layout->fields[i];
            TABLE_ROW(&table, field->name, field->type, show_count(field->offset),
                      show_count(field->size));
        }
        table_print(&table, false);
    }
}

static void print_program_tables(const jitc_program *program)
{
    struct table formats = TABLE("PRINTF", "FORMAT");
    for (size_t i = 0; i < program->printf_format_count; i++)
        TABLE_ROW(&formats, show_count(program->printf_formats[i]->id),
                  program->printf_formats[i]->format);
    table_print(&formats, true);

    struct table names = TABLE("NAME EXPRESSION", "SYMBOL");
    for (size_t i = 0; i < program->lowered_name_count; i++)
        TABLE_ROW(&names, program->lowered_names[i]->expression, program->lowered_names[i]->symbol);
    table_print(&names, true);

    struct table constants = TABLE("CONSTANT", "TYPE", ">ID", ">DEFAULT BITS");
    for (size_t i = 0; i < program->constant_count; i++) {
        const jitc_constant_info *constant = program->constants[i];
        TABLE_ROW(&constants, constant->name, constant->type, show_count(constant->id),
                  ctl_format("%#" PRIx64, constant->default_bits));
    }
    table_print(&constants, true);
}

static void print_diagnostics(const jitc_program *program)
{
    struct table table = TABLE("POSITION", "SEVERITY", "MESSAGE");
    for (size_t d = 0; d < program->diagnostic_count; d++) {
        const jitc_diagnostic *diagnostic = program->diagnostics[d];
        TABLE_ROW(&table, show_position(&diagnostic->position),
                  severity_names[diagnostic->severity], diagnostic->message);
        for (size_t i = 0; i < diagnostic->fixit_count; i++)
            TABLE_ROW(&table, show_position(&diagnostic->fixits[i]->start), "fix",
                      ctl_format("'%s'", diagnostic->fixits[i]->replacement));
    }
    table_print(&table, true);
}

void program_print(const jitc_program *program, bool in_full)
{
    for (size_t i = 0; i < program->kernel_count; i++)
        print_kernel(program->kernels[i], in_full);
    print_structs(program);
    print_program_tables(program);
    print_diagnostics(program);
}
