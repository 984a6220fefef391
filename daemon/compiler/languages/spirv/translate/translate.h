/* The translator from SPIR-V to LLVM IR. Its output looks like clang's for OpenCL C: kernels,
 * address spaces, argument metadata and calls to OpenCL's builtins.
 *
 * Each family of instructions has a NAME_translate(), which handles the current instruction and
 * returns its result (or, if it has none, what was built), or NULL if the instruction is not of
 * that family.
 *
 * The files use each other in one direction: translate.c and constants.c use dispatch.c, which uses
 * the families, which use values.c and build.c. A value of a constant or of a global variable is
 * made when it is first needed, by the callback evaluate_global. */
#pragma once

#include "daemon/compiler/ir/edit.h"
#include "daemon/compiler/languages/spirv/module.h"

/* dialect.c: the little that differs between kinds of target */

struct dialect {
    const char *architecture; /* how its triple begins */
    unsigned private_space;
    LLVMCallConv kernel_convention;
    const char *workgroup_scope, *device_scope;
    const char *group_size_attribute;
    struct span (*image_library)(void);
    unsigned subgroup_size; /* 0 if it is the target's wave size */
    bool needs_sites;       /* see subgroup.c */
    LLVMValueRef (*ballot)(struct spirv *s, LLVMValueRef site, LLVMValueRef predicate);
    LLVMValueRef (*shuffle)(struct spirv *s, LLVMValueRef site, LLVMValueRef value,
                            LLVMValueRef lane);
};

/* @triple is that of the machine that code is emitted for, or NULL if there is none. */
const struct dialect *dialect_for(const char *triple);
unsigned dialect_space(const struct spirv *s, SpvStorageClass storage);

/* translate.c */

void translate_module(struct spirv *s);

/* dispatch.c */

typedef void instruction_translator(struct spirv *s);
instruction_translator dispatch_instruction;
/* Translates an instruction that can also make a constant. For any other, the result has no llvm.
 */
struct value dispatch_expression(struct spirv *s);

/* values.c */

struct value value_of(const struct type *type, LLVMValueRef llvm);
struct value value_get(struct spirv *s, uint32_t id);
const struct type *result_type(struct spirv *s);
struct value operand_value(struct spirv *s, unsigned n);
struct value operand_pointer(struct spirv *s, unsigned n);
LLVMValueRef operand(struct spirv *s, unsigned n);
LLVMValueRef operand_as(struct spirv *s, unsigned n, const struct type *type);

/* support.c: each fails, naming what is not supported */

void support_check_declarations(struct spirv *s);
void support_check_entry_point(struct spirv *s, const struct entry_point *entry);

/* build.c: LLVM's builder, for scalars and vectors alike. A scalar that meets a vector is repeated.
 */

#define VALUES(...)                                                                                \
    (LLVMValueRef[]){ __VA_ARGS__ }, sizeof((LLVMValueRef[]){ __VA_ARGS__ }) / sizeof(LLVMValueRef)

LLVMTypeRef float_type(const struct spirv *s, unsigned bits);
unsigned width_of(LLVMTypeRef type); /* its components; 1 for a scalar */
unsigned bits_of(LLVMTypeRef type);  /* of a component */
bool is_real(LLVMTypeRef type);

LLVMValueRef int_constant(LLVMTypeRef type, uint64_t value);
LLVMValueRef real_constant(LLVMTypeRef type, double value);
LLVMValueRef int_like(LLVMValueRef model, int64_t value);
LLVMValueRef real_like(LLVMValueRef model, double value);
LLVMValueRef int32(const struct spirv *s, uint32_t value);

LLVMValueRef build_binary(struct spirv *s, LLVMOpcode opcode, LLVMValueRef a, LLVMValueRef b);
LLVMValueRef build_icmp(struct spirv *s, LLVMIntPredicate predicate, LLVMValueRef a,
                        LLVMValueRef b);
LLVMValueRef build_fcmp(struct spirv *s, LLVMRealPredicate predicate, LLVMValueRef a,
                        LLVMValueRef b);
LLVMValueRef build_nonzero(struct spirv *s, LLVMValueRef integer);
LLVMValueRef build_select(struct spirv *s, LLVMValueRef condition, LLVMValueRef a, LLVMValueRef b);
LLVMValueRef build_bitcast(struct spirv *s, LLVMValueRef value, LLVMTypeRef type);
/* Changes the size of each component to that of @scalar. */
LLVMValueRef build_resize(struct spirv *s, LLVMValueRef value, LLVMTypeRef scalar, bool is_signed);
LLVMValueRef build_splat(struct spirv *s, LLVMValueRef value, LLVMTypeRef shape);
/* Returns part @index of a vector or an aggregate. Every part of a scalar is the scalar. */
LLVMValueRef build_part(struct spirv *s, LLVMValueRef whole, unsigned index);
LLVMValueRef build_with_part(struct spirv *s, LLVMValueRef whole, unsigned index,
                             LLVMValueRef part);
LLVMValueRef build_whole(struct spirv *s, LLVMTypeRef type, const LLVMValueRef *parts, size_t n);
LLVMValueRef build_reduce(struct spirv *s, LLVMOpcode opcode, LLVMValueRef vector);
LLVMValueRef build_dot(struct spirv *s, LLVMValueRef a, LLVMValueRef b);

LLVMValueRef build_call(struct spirv *s, const char *name, LLVMTypeRef result,
                        LLVMValueRef *arguments, size_t n);
/* Calls llvm.@name, overloaded on the type of its first argument. */
LLVMValueRef build_intrinsic(struct spirv *s, const char *name, LLVMValueRef *arguments, size_t n);
void build_attribute(struct spirv *s, LLVMValueRef function, LLVMAttributeIndex index,
                     const char *name, uint64_t value);

/* A family returns this for an instruction that has no result. */
LLVMValueRef build_nothing(struct spirv *s);
LLVMValueRef build_temporary(struct spirv *s, LLVMTypeRef type, unsigned align);
LLVMValueRef build_offset(struct spirv *s, LLVMValueRef address, uint64_t offset);
LLVMValueRef build_index(struct spirv *s, LLVMValueRef address, LLVMValueRef index,
                         uint64_t stride);
LLVMValueRef build_load(struct spirv *s, LLVMTypeRef type, LLVMValueRef address, uint64_t offset);
LLVMValueRef build_store(struct spirv *s, LLVMValueRef value, LLVMValueRef address,
                         uint64_t offset);

/* What is built between the two calls runs only if @condition, which may be NULL for "always",
 * holds. build_end_if() gives @value if it did, and zero otherwise. */
struct conditional {
    LLVMBasicBlockRef before, after;
};

LLVMBasicBlockRef build_block(struct spirv *s);
struct conditional build_if(struct spirv *s, LLVMValueRef condition);
LLVMValueRef build_end_if(struct spirv *s, struct conditional conditional, LLVMValueRef value);

#define BINARY(name, opcode)                                                                       \
    static inline LLVMValueRef name(struct spirv *s, LLVMValueRef a, LLVMValueRef b)               \
    {                                                                                              \
        return build_binary(s, opcode, a, b);                                                      \
    }
BINARY(real_add, LLVMFAdd)
BINARY(real_sub, LLVMFSub)
BINARY(real_mul, LLVMFMul)
BINARY(real_div, LLVMFDiv)
BINARY(int_add, LLVMAdd)
BINARY(int_sub, LLVMSub)
BINARY(int_mul, LLVMMul)
BINARY(int_and, LLVMAnd)
BINARY(int_or, LLVMOr)
BINARY(int_xor, LLVMXor)
#undef BINARY

/* builtins.c: calls to OpenCL's builtins */

/* Bit i of @unsigned_mask says that argument i, or what it points to, is unsigned. A pointer comes
 * last, and points to @pointee. */
struct signature {
    unsigned unsigned_mask;
    LLVMTypeRef pointee;
};

LLVMValueRef builtin_call(struct spirv *s, const char *name, struct signature signature,
                          LLVMTypeRef result, LLVMValueRef *arguments, size_t n);
/* Calls a builtin whose result has the type of its first argument. Halves are computed as floats.
 */
LLVMValueRef builtin_math(struct spirv *s, const char *name, LLVMValueRef *arguments, size_t n);
/* Calls a builtin that returns a second result, of @second, through a pointer. */
LLVMValueRef builtin_math_pair(struct spirv *s, const char *name, LLVMValueRef *arguments, size_t n,
                               LLVMTypeRef second, LLVMValueRef *ret_second);
/* Calls a work-item function such as get_local_id(), in all three dimensions. */
LLVMValueRef builtin_dimensions(struct spirv *s, const char *name);
/* Returns x + size.x * (y + size.y * z). */
LLVMValueRef builtin_linear_id(struct spirv *s, LLVMValueRef id, LLVMValueRef size);
LLVMValueRef builtin_local_index(struct spirv *s);
LLVMValueRef builtin_barrier(struct spirv *s);

/* functions.c */

/* Gives a function or a variable the symbol and linkage with which @id is decorated; else it is
 * internal. */
void function_apply_linkage(struct spirv *s, uint32_t id, LLVMValueRef global);
/* Adds a function with the attributes that clang would give it for the target. */
LLVMValueRef function_add(struct spirv *s, const char *name, LLVMTypeRef type);
void function_define(struct spirv *s, struct function *function, instruction_translator *translate);
void function_begin(struct spirv *s, LLVMValueRef llvm);
void function_end(struct spirv *s);
/* Lets other modules call a kernel, unless this one exports a function for that itself. */
void function_export_twin(struct spirv *s, const struct entry_point *entry);
LLVMValueRef function_call(struct spirv *s, struct function *callee, const LLVMValueRef *arguments,
                           size_t n);
/* Leaves the function, whatever it should return. */
LLVMValueRef function_abandon(struct spirv *s);
/* @owner is a parameter, or a function for its result. */
bool function_has_attribute(struct spirv *s, const struct instruction *owner,
                            SpvFunctionParameterAttribute attribute);
LLVMValueRef function_translate(struct spirv *s);

/* control_flow.c */

void control_flow_translate_body(struct spirv *s, const struct instruction *first,
                                 const struct instruction *end, instruction_translator *translate);
LLVMValueRef control_flow_translate(struct spirv *s);

/* variables.c */

struct value variable_address(struct spirv *s, struct variable *variable);
void variable_export(struct spirv *s, struct variable *variable);
bool variable_is_in_state(const struct spirv *s, const struct variable *variable);

/* state.c */

enum invocation_flag {
    INVOCATION_HELPER,    /* It runs only for the sake of derivatives, and must change no memory. */
    INVOCATION_DISCARDED, /* It is a helper that is returning from all its functions. */
};

void state_create(struct spirv *s, LLVMValueRef lane);
LLVMValueRef state_lane(struct spirv *s); /* in the subgroup */
void state_set_variable(struct spirv *s, const struct variable *variable, LLVMValueRef address,
                        LLVMValueRef size);
void state_load_variable(struct spirv *s, const struct variable *variable, struct value *address);
LLVMValueRef state_flag(struct spirv *s, enum invocation_flag flag);
LLVMValueRef state_set_flag(struct spirv *s, enum invocation_flag flag, LLVMValueRef value);

/* work_items.c */

LLVMValueRef work_item_lane(struct spirv *s, const struct entry_point *entry);
LLVMValueRef work_item_global_id(struct spirv *s, const struct entry_point *entry);
/* Returns a builtin variable of a kernel (with no @entry) or of a compute shader. */
LLVMValueRef work_item_builtin(struct spirv *s, const struct entry_point *entry, SpvBuiltIn builtin,
                               const struct type *type);

/* pointers.c */

struct value pointer_translate(struct spirv *s);

/* memory.c */

#define MAX_VARIABLE_SIZE ((uint64_t)1 << 30)

/* Returns the id of an OpVariable's initializer, or 0. */
uint32_t memory_initializer(const struct instruction *variable);
/* Returns private memory for a @type, set to the value @initializer unless that is 0. */
LLVMValueRef memory_allocate(struct spirv *s, const struct type *type, uint32_t initializer);
LLVMValueRef memory_store(struct spirv *s, const struct type *type, LLVMValueRef address,
                          LLVMValueRef value);
LLVMValueRef memory_store_through(struct spirv *s, struct value pointer, LLVMValueRef value);
/* These give a type with the size of @type in memory, and a constant with @value's bytes there. */
LLVMTypeRef memory_type(struct spirv *s, const struct type *type);
LLVMValueRef memory_image(struct spirv *s, const struct type *type, LLVMValueRef value);
bool memory_is_volatile(const struct decoration *decorations);
/* Returns whether this invocation may change what @pointer points to, or NULL if it always may. */
LLVMValueRef memory_may_write(struct spirv *s, struct value pointer);
LLVMValueRef memory_translate(struct spirv *s);

/* The other families. */

LLVMValueRef arithmetic_translate(struct spirv *s);
LLVMValueRef arithmetic_translate_in_function(struct spirv *s); /* what cannot make a constant */
LLVMValueRef arithmetic_shift(struct spirv *s, LLVMOpcode opcode, LLVMValueRef value,
                              LLVMValueRef count);
LLVMValueRef bits_translate(struct spirv *s);
LLVMValueRef conversion_translate(struct spirv *s);
const char *conversion_rounding_suffix(struct spirv *s, uint32_t mode);
LLVMValueRef composite_translate(struct spirv *s);
LLVMValueRef matrix_translate(struct spirv *s);
LLVMValueRef matrix_determinant(struct spirv *s, struct value matrix);
LLVMValueRef matrix_inverse(struct spirv *s, struct value matrix);
LLVMValueRef atomic_translate(struct spirv *s);
LLVMValueRef glsl_std_translate(struct spirv *s, uint32_t opcode);
LLVMValueRef opencl_std_translate(struct spirv *s, uint32_t opcode);
LLVMValueRef opencl_memory_translate_extended(struct spirv *s, uint32_t opcode);
LLVMValueRef opencl_memory_translate(struct spirv *s);

/* subgroup.c */

LLVMValueRef subgroup_translate(struct spirv *s);
/* Returns the first of the next @n sites. */
LLVMValueRef subgroup_reserve_sites(struct spirv *s, uint32_t n);
LLVMValueRef subgroup_lane_mask(struct spirv *s, SpvBuiltIn builtin);
/* Waits for the lanes that are on their way here, and returns the mask of those that came. */
LLVMValueRef subgroup_gather(struct spirv *s);
LLVMValueRef subgroup_derivative(struct spirv *s, LLVMValueRef value, unsigned axis, bool fine);

/* images.c */

LLVMValueRef image_translate(struct spirv *s);
struct value image_texel_pointer(struct spirv *s);

/* entry_points.c and graphics.c */

struct argument {
    const char *name;
    const char *type_name;
    LLVMTypeRef type;
    unsigned align; /* of what a pointer points to */
    bool is_const;
};

void entry_point_wrap(struct spirv *s, struct entry_point *entry);

/* Sets a vertex or fragment shader's work-group size, and lists the arguments for its batch. */
unsigned graphics_declare(struct spirv *s, struct entry_point *entry,
                          struct argument *ret_arguments);
#define GRAPHICS_MAX_ARGUMENTS 10
/* Returns 0 unless @variable is an input that is followed by its slopes. */
uint64_t graphics_slope_distance(const struct spirv *s, const struct variable *variable);
LLVMValueRef graphics_allocate_with_slopes(struct spirv *s, const struct variable *variable);
/* Returns the input that operand 0 points to, at the pixel's centre plus @offset, if there is one.
 */
LLVMValueRef graphics_interpolate(struct spirv *s, LLVMValueRef offset);
void graphics_run(struct spirv *s, const struct entry_point *entry);
