/* Stores keep these encodings: add a field only at the end of its table, and never reorder. */
#include "proto/format/metadata.h"

/* clang-format off */
const char *const arg_kind_names[] = {
    "value", "buffer", "local", "image", "sampler", "pipe", "queue", "hidden", NULL,
};
const char *const address_space_names[] = {
    "private", "global", "constant", "local", "generic", NULL,
};
const char *const access_names[] = { "none", "read_only", "write_only", "read_write", NULL };
const char *const qualifier_names[] = { "const", "restrict", "volatile", "pipe", NULL };
const char *const severity_names[] = { "note", "warning", "error", NULL };
const char *const stage_names[] = {
    "kernel", "compute", "vertex", "fragment", "geometry", "tess_control", "tess_evaluation",
    "task", "mesh", "ray_generation", "intersection", "any_hit", "closest_hit", "miss", "callable",
    NULL,
};

#define SCHEMA_TYPE jitc_position
DEFINE_SCHEMA(position_schema,
    FIELD(STRING, file),
    FIELD(U32, line),
    FIELD(U32, column));
#undef SCHEMA_TYPE

#define SCHEMA_TYPE jitc_arg
DEFINE_SCHEMA(arg_schema,
    FIELD(STRING, name),
    FIELD(STRING, type),
    FIELD(ENUM, kind, .names = arg_kind_names),
    FIELD(ENUM, address_space, .names = address_space_names),
    FIELD(ENUM, access, .names = access_names),
    FIELD(FLAGS, qualifiers, .names = qualifier_names),
    FIELD(U32, offset),
    FIELD(U32, size),
    FIELD(U32, alignment),
    FIELD(U32, pointee_alignment));
#undef SCHEMA_TYPE

#define SCHEMA_TYPE jitc_field
DEFINE_SCHEMA(struct_field_schema,
    FIELD(STRING, name),
    FIELD(STRING, type),
    FIELD(U32, offset),
    FIELD(U32, size),
    FIELD(U32, array_stride),
    FIELD(U32, matrix_stride),
    FIELD(BOOL, row_major));
#undef SCHEMA_TYPE

#define SCHEMA_TYPE jitc_struct
DEFINE_SCHEMA(struct_schema,
    FIELD(STRING, name),
    FIELD(U32, size),
    FIELD(U32, alignment),
    FIELD_LIST(POINTER, fields, field_count, .schema = &struct_field_schema));
#undef SCHEMA_TYPE

#define SCHEMA_TYPE jitc_binding
DEFINE_SCHEMA(binding_schema,
    FIELD(STRING, name),
    FIELD(STRING, kind),
    FIELD(STRING, type),
    FIELD(U32, set),
    FIELD(U32, binding),
    FIELD(U32, count),
    FIELD(I32, arg),
    FIELD(I32, size_arg),
    FIELD(BOOL, used));
#undef SCHEMA_TYPE

#define SCHEMA_TYPE jitc_varying
DEFINE_SCHEMA(varying_schema,
    FIELD(STRING, name),
    FIELD(STRING, type),
    FIELD(STRING, builtin),
    FIELD(STRING, interpolation),
    FIELD(U32, location),
    FIELD(U32, component),
    FIELD(U32, location_count));
#undef SCHEMA_TYPE

#define SCHEMA_TYPE jitc_kernel
DEFINE_SCHEMA(kernel_schema,
    FIELD(STRING, name),
    FIELD(STRING, symbol),
    FIELD(STRING, descriptor),
    FIELD(ENUM, stage, .names = stage_names),
    FIELD(U64, code_offset),
    FIELD(U64, code_size),
    FIELD(U64, descriptor_offset),
    FIELD(U32, args_size),
    FIELD(U32, args_alignment),
    FIELD(U32, wave_size),
    FIELD(U32, required_group_size, .shape = SHAPE_TRIPLE),
    FIELD(U32, max_group_size),
    FIELD(U32, vector_registers),
    FIELD(U32, scalar_registers),
    FIELD(U32, vector_spills),
    FIELD(U32, scalar_spills),
    FIELD(U32, local_memory),
    FIELD(U32, private_memory),
    FIELD(BOOL, dynamic_stack),
    FIELD(STRUCT, position, .schema = &position_schema),
    FIELD_LIST(POINTER, args, arg_count, .schema = &arg_schema),
    FIELD_LIST(POINTER, hidden_args, hidden_arg_count, .schema = &arg_schema),
    FIELD_LIST(POINTER, bindings, binding_count, .schema = &binding_schema),
    FIELD_LIST(POINTER, inputs, input_count, .schema = &varying_schema),
    FIELD_LIST(POINTER, outputs, output_count, .schema = &varying_schema));
#undef SCHEMA_TYPE

#define SCHEMA_TYPE jitc_printf_format
DEFINE_SCHEMA(printf_format_schema,
    FIELD(U32, id),
    FIELD(STRING, format),
    FIELD_LIST(U32, arg_sizes, arg_count));
#undef SCHEMA_TYPE

#define SCHEMA_TYPE jitc_lowered_name
DEFINE_SCHEMA(lowered_name_schema,
    FIELD(STRING, expression),
    FIELD(STRING, symbol));
#undef SCHEMA_TYPE

#define SCHEMA_TYPE jitc_constant_info
DEFINE_SCHEMA(constant_info_schema,
    FIELD(STRING, name),
    FIELD(STRING, type),
    FIELD(U32, id),
    FIELD(U64, default_bits));
#undef SCHEMA_TYPE

#define SCHEMA_TYPE jitc_fixit
DEFINE_SCHEMA(fixit_schema,
    FIELD(STRUCT, start, .schema = &position_schema),
    FIELD(STRUCT, end, .schema = &position_schema),
    FIELD(STRING, replacement));
#undef SCHEMA_TYPE

#define SCHEMA_TYPE jitc_diagnostic
DEFINE_SCHEMA(diagnostic_schema,
    FIELD(ENUM, severity, .names = severity_names),
    FIELD(STRUCT, position, .schema = &position_schema),
    FIELD(STRING, message),
    FIELD(STRING, option),
    FIELD_LIST(POINTER, fixits, fixit_count, .schema = &fixit_schema));
#undef SCHEMA_TYPE

#define SCHEMA_TYPE jitc_program
DEFINE_SCHEMA(program_schema,
    FIELD_LIST(POINTER, kernels, kernel_count, .schema = &kernel_schema),
    FIELD_LIST(POINTER, printf_formats, printf_format_count, .schema = &printf_format_schema),
    FIELD_LIST(POINTER, lowered_names, lowered_name_count, .schema = &lowered_name_schema),
    FIELD_LIST(POINTER, constants, constant_count, .schema = &constant_info_schema),
    FIELD_LIST(POINTER, structs, struct_count, .schema = &struct_schema),
    FIELD_LIST(POINTER, diagnostics, diagnostic_count, .schema = &diagnostic_schema));
#undef SCHEMA_TYPE
/* clang-format on */
