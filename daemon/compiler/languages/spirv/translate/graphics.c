/* Vertex and fragment shaders over a batch, as proto/abi/jitc-shader.h lays it out. A work-item is
 * one vertex or one fragment, and four consecutive work-items are a quad. */
#include "daemon/compiler/languages/spirv/translate/translate.h"

#include "proto/abi/jitc-shader.h"

#define MAX_LOCATIONS 256
#define COMPONENTS (JITC_LOCATION_SIZE / sizeof(uint32_t))

/* These are the indices of the kernel's first arguments. */
enum { BATCH_INPUTS, BATCH_OUTPUTS, BATCH_COUNT, BATCH_OUTPUT_STRIDE };
enum { VERTEX_INPUT_STRIDE = BATCH_OUTPUT_STRIDE + 1, VERTEX_FIRST, VERTEX_INSTANCE, VERTEX_DRAW };
enum { FRAGMENT_PLANES = BATCH_OUTPUT_STRIDE + 1 };

/* For GLSL's interpolateAt functions, an input is followed by four more values of its type. At an
 * offset from the pixel's centre, the input is value + (SLOPE . offset) / (1 + DEPTH_SLOPE .
 * offset). */
enum { SLOPE = 1, DEPTH_SLOPE = SLOPE + 2, WITH_SLOPES = DEPTH_SLOPE + 2 };

struct invocation {
    const struct entry_point *entry;
    bool is_fragment;
    LLVMValueRef index;  /* in the batch */
    LLVMValueRef input;  /* a vertex's attributes, or a fragment's quad */
    LLVMValueRef output; /* its jitc_vertex or jitc_fragment */
    uint64_t output_header;

    /* Only a fragment has these. */
    LLVMValueRef planes;
    uint64_t slope_distance; /* of the input that is being read */
    LLVMValueRef x, y, depth, inverse_w, w;
};

/* A vertex shader that has any of these inputs takes them all, from argument VERTEX_DRAW on. */
static const struct {
    SpvBuiltIn builtin;
    const char *name, *type;
} draw_parameters[] = {
    { SpvBuiltInBaseVertex, "base_vertex", "int" },
    { SpvBuiltInBaseInstance, "base_instance", "uint" },
    { SpvBuiltInDrawIndex, "draw_index", "uint" },
};

static int draw_parameter_of(const struct varying *varying)
{
    for (size_t i = 0; varying->builtin && i < COUNT_OF(draw_parameters); i++)
        if (draw_parameters[i].builtin == varying->builtin->value)
            return (int)i;
    return -1;
}

static bool has_draw_parameters(struct spirv *s, const struct entry_point *entry)
{
    for (const struct use *use = entry->uses; use < entry->uses + entry->n_uses; use++) {
        if (use->variable->storage != SpvStorageClassInput)
            continue;
        for (const struct varying *varying = interface_varyings(s, use->variable); varying;
             varying = varying->next)
            if (draw_parameter_of(varying) >= 0)
                return true;
    }
    return false;
}

unsigned graphics_declare(struct spirv *s, struct entry_point *entry,
                          struct argument *ret_arguments)
{
    bool is_vertex = entry->model == SpvExecutionModelVertex;
    LLVMTypeRef address = LLVMPointerTypeInContext(s->context, SPACE_GLOBAL);
    struct argument *next = ret_arguments;

    *next++ = (struct argument){ is_vertex ? "attributes" : "quads",
                                 is_vertex ? "void*" : "jitc_quad*", address, 4, true };
    *next++ = (struct argument){ is_vertex ? "vertices" : "fragments",
                                 is_vertex ? "jitc_vertex*" : "jitc_fragment*", address, 4, false };
    *next++ = (struct argument){ .name = "count", "uint", s->i32 };
    *next++ = (struct argument){ .name = "output_stride", "uint", s->i32 };
    if (is_vertex) {
        *next++ = (struct argument){ .name = "attribute_stride", "uint", s->i32 };
        *next++ = (struct argument){ .name = "first_vertex", "uint", s->i32 };
        *next++ = (struct argument){ .name = "instance", "uint", s->i32 };
        size_t n_draw = has_draw_parameters(s, entry) ? COUNT_OF(draw_parameters) : 0;
        for (size_t i = 0; i < n_draw; i++)
            *next++ = (struct argument){ .name = draw_parameters[i].name,
                                         draw_parameters[i].type,
                                         s->i32 };
    } else {
        *next++ = (struct argument){ "planes", "jitc_plane*", address, 4, true };
    }

    entry->has_group_size = true;
    memcpy(entry->group_size, (uint32_t[]){ JITC_SHADER_BATCH_GROUP, 1, 1 },
           sizeof(entry->group_size));
    return (unsigned)(next - ret_arguments);
}

static LLVMValueRef argument(struct spirv *s, unsigned index)
{
    return LLVMGetParam(s->body.llvm, index);
}

static LLVMValueRef record_at(struct spirv *s, LLVMValueRef array, LLVMValueRef index,
                              LLVMValueRef stride)
{
    index = build_resize(s, index, s->i64, false);
    return build_index(s, array, int_mul(s, index, build_resize(s, stride, s->i64, false)), 1);
}

static LLVMValueRef plane_value(struct spirv *s, const struct invocation *at, uint64_t plane)
{
    uint64_t start = plane * sizeof(jitc_plane);
    LLVMValueRef value = build_load(s, s->f32, at->planes, start + offsetof(jitc_plane, at));

    value = real_add(
        s, value,
        real_mul(s, build_load(s, s->f32, at->planes, start + offsetof(jitc_plane, dx)), at->x));
    return real_add(
        s, value,
        real_mul(s, build_load(s, s->f32, at->planes, start + offsetof(jitc_plane, dy)), at->y));
}

static LLVMValueRef read_component(struct spirv *s, const struct invocation *at,
                                   const struct varying *varying, uint64_t component)
{
    uint64_t plane = JITC_PLANE_INPUTS + component;

    if (!at->is_fragment)
        return build_load(s, s->i32, at->input, component * sizeof(uint32_t));
    if (varying->flat)
        return build_load(s, s->i32, at->planes,
                          plane * sizeof(jitc_plane) + offsetof(jitc_plane, at));

    LLVMValueRef value = plane_value(s, at, plane);
    return build_bitcast(s, varying->no_perspective ? value : real_mul(s, value, at->w), s->i32);
}

uint64_t graphics_slope_distance(const struct spirv *s, const struct variable *variable)
{
    bool has_slopes = s->interpolates_anew && variable->storage == SpvStorageClassInput;
    return has_slopes && variable->type->size <= MAX_VARIABLE_SIZE
               ? type_padded_size(variable->type)
               : 0;
}

LLVMValueRef graphics_allocate_with_slopes(struct spirv *s, const struct variable *variable)
{
    LLVMTypeRef type = LLVMArrayType2(s->i8, WITH_SLOPES * graphics_slope_distance(s, variable));
    LLVMValueRef address = build_temporary(s, type, variable->type->align);

    LLVMBuildMemSet(s->builder, address, int_constant(s->i8, 0),
                    int_constant(s->i64, LLVMGetArrayLength2(type)), 1);
    return address;
}

static void note_slopes(struct spirv *s, const struct invocation *at, const struct varying *varying,
                        LLVMValueRef address, uint64_t component)
{
    for (unsigned axis = 0; axis < 2; axis++) {
        uint64_t field = axis ? offsetof(jitc_plane, dy) : offsetof(jitc_plane, dx);
        LLVMValueRef slope = build_load(
            s, s->f32, at->planes, (JITC_PLANE_INPUTS + component) * sizeof(jitc_plane) + field);

        if (!varying->no_perspective) {
            LLVMValueRef of_depth = build_load(s, s->f32, at->planes,
                                               JITC_PLANE_INVERSE_W * sizeof(jitc_plane) + field);
            slope = real_mul(
                s, real_sub(s, slope, real_mul(s, build_load(s, s->f32, address, 0), of_depth)),
                at->w);
            build_store(s, real_mul(s, of_depth, at->w), address,
                        (DEPTH_SLOPE + axis) * at->slope_distance);
        }
        build_store(s, slope, address, (SLOPE + axis) * at->slope_distance);
    }
}

static LLVMValueRef change_over(struct spirv *s, struct value input, unsigned slope,
                                LLVMValueRef offset)
{
    LLVMValueRef changes[2];

    for (unsigned axis = 0; axis < 2; axis++)
        changes[axis] = real_mul(
            s,
            build_load(s, input.pointee->llvm, input.llvm, (slope + axis) * input.slope_distance),
            build_part(s, offset, axis));
    return real_add(s, changes[0], changes[1]);
}

LLVMValueRef graphics_interpolate(struct spirv *s, LLVMValueRef offset)
{
    struct value input = operand_pointer(s, 0);
    if (!input.slope_distance || ir_lane_type(input.pointee->llvm) != s->f32)
        spirv_fail(s, "only a fragment's input of 32-bit floats can be interpolated");

    LLVMValueRef value = build_load(s, input.pointee->llvm, input.llvm, 0);
    if (!offset)
        return value;
    LLVMValueRef change = change_over(s, input, SLOPE, offset);
    return real_add(
        s, value,
        real_div(s, change,
                 real_add(s, real_like(value, 1), change_over(s, input, DEPTH_SLOPE, offset))));
}

/* A narrow scalar travels widened to one component, and a 64-bit one as two. */
static LLVMTypeRef carrier_of(struct spirv *s, const struct type *scalar)
{
    return scalar->bits == 64 ? scalar->llvm : scalar->kind == TYPE_FLOAT ? s->f32 : s->i32;
}

static void read_scalar(struct spirv *s, const struct invocation *at, const struct varying *varying,
                        const struct type *type, LLVMValueRef address, uint64_t component)
{
    LLVMValueRef bits = read_component(s, at, varying, component);

    if (type->bits == 64)
        bits = build_whole(s, LLVMVectorType(s->i32, 2),
                           VALUES(bits, read_component(s, at, varying, component + 1)));
    memory_store(s, type, address,
                 build_resize(s, build_bitcast(s, bits, carrier_of(s, type)), type->llvm, false));
    if (at->is_fragment && at->slope_distance && type->llvm == s->f32 && !varying->flat)
        note_slopes(s, at, varying, address, component);
}

static void write_scalar(struct spirv *s, const struct invocation *at,
                         UNUSED const struct varying *varying, const struct type *type,
                         LLVMValueRef address, uint64_t component)
{
    LLVMValueRef value = build_resize(s, build_load(s, type->llvm, address, 0), carrier_of(s, type),
                                      type->is_signed);

    LLVMSetAlignment(
        build_store(s, value, at->output, at->output_header + component * sizeof(uint32_t)),
        sizeof(uint32_t));
}

typedef void scalar_mover(struct spirv *s, const struct invocation *at,
                          const struct varying *varying, const struct type *type,
                          LLVMValueRef address, uint64_t component);

/* Moves each scalar of a @type at @address, the first of which is at @location. */
static void move(struct spirv *s, const struct invocation *at, const struct varying *varying,
                 scalar_mover *mover, const struct type *type, LLVMValueRef address,
                 uint32_t location)
{
    if (location >= MAX_LOCATIONS || type->length > MAX_LOCATIONS)
        spirv_fail(s, "%s goes past location %d, the last", varying->name, MAX_LOCATIONS - 1);

    if (type->kind == TYPE_VECTOR || !type_is_composite(type)) {
        const struct type *scalar = type_scalar(type);
        uint64_t first = location * COMPONENTS + varying->component;

        if (scalar->bits < 8)
            spirv_fail(s, "an input or output of type %s is not supported", type_name(s, type));
        for (uint32_t i = 0; i < width_of(type->llvm); i++)
            mover(s, at, varying, scalar, build_offset(s, address, i * scalar->size),
                  first + i * howmany(scalar->size, sizeof(uint32_t)));
        return;
    }

    for (uint32_t i = 0; i < type->length; i++) {
        const struct type *child = type_child(s, type, i);
        move(s, at, varying, mover, child, build_offset(s, address, type_child_offset(type, i)),
             location);
        location += interface_locations(child);
    }
}

static LLVMValueRef input_builtin(struct spirv *s, const struct invocation *at,
                                  const struct varying *varying)
{
    SpvBuiltIn builtin = varying->builtin->value;

    if (!at->is_fragment && builtin == SpvBuiltInVertexIndex)
        return int_add(s, argument(s, VERTEX_FIRST), at->index);
    if (!at->is_fragment && builtin == SpvBuiltInInstanceIndex)
        return argument(s, VERTEX_INSTANCE);
    if (!at->is_fragment && draw_parameter_of(varying) >= 0)
        return argument(s, VERTEX_DRAW + (unsigned)draw_parameter_of(varying));
    if (at->is_fragment && builtin == SpvBuiltInFragCoord)
        return build_whole(s, LLVMVectorType(s->f32, 4),
                           VALUES(at->x, at->y, at->depth, at->inverse_w));
    if (at->is_fragment && builtin == SpvBuiltInFrontFacing)
        return build_nonzero(s,
                             build_load(s, s->i16, at->input, offsetof(jitc_quad, front_facing)));
    if (builtin == SpvBuiltInHelperInvocation)
        return state_flag(s, INVOCATION_HELPER);
    if (type_scalar(varying->type)->kind != TYPE_INT)
        spirv_unsupported(s, "BuiltIn", builtin);
    return work_item_builtin(s, at->entry, builtin, varying->type);
}

/* Returns what a builtin output holds if the shader does not write it, and gives its offset.
 * Returns NULL for the clip and cull distances, which every gl_PerVertex declares; a shader that
 * uses them needs a capability, and is refused for that. */
static LLVMValueRef output_builtin(struct spirv *s, const struct invocation *at, SpvBuiltIn builtin,
                                   uint64_t *ret_offset)
{
    if (!at->is_fragment && builtin == SpvBuiltInPosition) {
        *ret_offset = offsetof(jitc_vertex, position);
        return LLVMConstNull(LLVMVectorType(s->f32, 4));
    }
    if (!at->is_fragment && builtin == SpvBuiltInPointSize) {
        *ret_offset = offsetof(jitc_vertex, point_size);
        return real_constant(s->f32, 1);
    }
    if (at->is_fragment && builtin == SpvBuiltInFragDepth) {
        *ret_offset = offsetof(jitc_fragment, depth);
        return at->depth;
    }
    if (builtin != SpvBuiltInClipDistance && builtin != SpvBuiltInCullDistance)
        spirv_unsupported(s, "BuiltIn", builtin);
    return NULL;
}

static void before_shader(struct spirv *s, const struct invocation *at,
                          const struct variable *variable, const struct varying *varying,
                          LLVMValueRef address)
{
    uint64_t offset;

    if (variable->storage == SpvStorageClassInput && varying->builtin) {
        memory_store(s, varying->type, address, input_builtin(s, at, varying));
    } else if (variable->storage == SpvStorageClassInput) {
        move(s, at, varying, read_scalar, varying->type, address, varying->location);
    } else if (varying->builtin && !memory_initializer(variable->instruction)) {
        LLVMValueRef initial = output_builtin(s, at, varying->builtin->value, &offset);
        if (initial)
            memory_store(s, varying->type, address, initial);
    }
}

static void after_shader(struct spirv *s, const struct invocation *at,
                         const struct variable *variable, const struct varying *varying,
                         LLVMValueRef address)
{
    uint64_t offset;

    if (variable->storage != SpvStorageClassOutput)
        return;
    if (!varying->builtin)
        move(s, at, varying, write_scalar, varying->type, address, varying->location);
    else if (output_builtin(s, at, varying->builtin->value, &offset))
        LLVMSetAlignment(
            build_store(s, build_load(s, varying->type->llvm, address, 0), at->output, offset),
            sizeof(float));
}

static void for_each_varying(struct spirv *s, struct invocation *at,
                             __typeof__(before_shader) *visit)
{
    for (const struct use *use = at->entry->uses; use < at->entry->uses + at->entry->n_uses;
         use++) {
        const struct variable *variable = use->variable;
        if (variable->storage != SpvStorageClassInput && variable->storage != SpvStorageClassOutput)
            continue;
        at->slope_distance = graphics_slope_distance(s, variable);
        for (const struct varying *varying = interface_varyings(s, variable); varying;
             varying = varying->next)
            visit(s, at, variable, varying, build_offset(s, use->address, varying->offset));
    }
}

static LLVMValueRef pixel_centre(struct spirv *s, const struct invocation *at, uint64_t field,
                                 unsigned bit)
{
    LLVMValueRef step =
        int_and(s, build_binary(s, LLVMLShr, at->index, int32(s, bit)), int32(s, 1));
    LLVMValueRef pixel = int_add(s, build_load(s, s->i32, at->input, field), step);

    return real_add(s, LLVMBuildSIToFP(s->builder, pixel, s->f32, ""), real_constant(s->f32, 0.5));
}

static void begin_fragment(struct spirv *s, struct invocation *at, LLVMValueRef quad)
{
    at->input = record_at(s, argument(s, BATCH_INPUTS), quad, int32(s, sizeof(jitc_quad)));
    at->output_header = sizeof(jitc_fragment);
    at->planes = record_at(s, argument(s, FRAGMENT_PLANES),
                           build_load(s, s->i32, at->input, offsetof(jitc_quad, first_plane)),
                           int32(s, sizeof(jitc_plane)));
    at->x = pixel_centre(s, at, offsetof(jitc_quad, x), 0);
    at->y = pixel_centre(s, at, offsetof(jitc_quad, y), 1);
    at->depth = plane_value(s, at, JITC_PLANE_DEPTH);
    at->inverse_w = plane_value(s, at, JITC_PLANE_INVERSE_W);
    at->w = real_div(s, real_constant(s->f32, 1), at->inverse_w);

    LLVMValueRef coverage = build_load(s, s->i16, at->input, offsetof(jitc_quad, coverage));
    LLVMValueRef covered =
        arithmetic_shift(s, LLVMLShr, coverage, int_and(s, at->index, int32(s, 3)));
    state_set_flag(s, INVOCATION_HELPER,
                   LLVMBuildNot(s->builder, build_resize(s, covered, s->i1, false), ""));
    build_store(s, at->depth, at->output, offsetof(jitc_fragment, depth));
}

static void end_fragment(struct spirv *s, const struct invocation *at)
{
    LLVMValueRef alive = LLVMBuildNot(s->builder, state_flag(s, INVOCATION_HELPER), "");

    build_store(s, build_resize(s, alive, s->i32, false), at->output,
                offsetof(jitc_fragment, alive));
}

void graphics_run(struct spirv *s, const struct entry_point *entry)
{
    bool is_fragment = entry->model == SpvExecutionModelFragment;
    struct invocation at = { .entry = entry,
                             .is_fragment = is_fragment,
                             .output_header = sizeof(jitc_vertex) };

    at.index = build_part(s, work_item_global_id(s, entry), 0);
    LLVMValueRef item = is_fragment ? build_binary(s, LLVMLShr, at.index, int32(s, 2)) : at.index;
    struct conditional in_batch =
        build_if(s, build_icmp(s, LLVMIntULT, item, argument(s, BATCH_COUNT)));

    at.output =
        record_at(s, argument(s, BATCH_OUTPUTS), at.index, argument(s, BATCH_OUTPUT_STRIDE));
    if (is_fragment)
        begin_fragment(s, &at, item);
    else
        at.input = record_at(s, argument(s, BATCH_INPUTS), item, argument(s, VERTEX_INPUT_STRIDE));

    for_each_varying(s, &at, before_shader);
    function_call(s, entry->function, NULL, 0);
    for_each_varying(s, &at, after_shader);
    if (is_fragment)
        end_fragment(s, &at);
    build_end_if(s, in_batch, build_nothing(s));
}
