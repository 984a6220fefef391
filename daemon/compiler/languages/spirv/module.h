/* A SPIR-V module as the reader leaves it: instructions, what each id stands for, and entry points.
 *
 * Everything here lives in the compilation's arena, and every failure leaves through spirv_fail(),
 * which does not return. The accessors check what they are given, so that a gap in the validator,
 * or a module that skipped it, ends in a message rather than a stray access. */
#pragma once

#include "daemon/compiler/languages/spirv/spirv.h"

#include <llvm-c/Core.h>
#include <llvm-c/Target.h>
#include <setjmp.h>
#include <spirv/unified1/spirv.h>
#include <sys/param.h>

#define HEADER_WORDS 5

/* Debian 12's header is too old to name these. */
enum {
    OP_UNTYPED_VARIABLE = 4418,
    OP_EXT_INST_WITH_FORWARD_REFS = 4433,
    OP_CONSTANT_COMPOSITE_REPLICATE = 4461,
    OP_SPEC_CONSTANT_COMPOSITE_REPLICATE = 4462,
};
enum { ENCODING_BFLOAT16 = 0, ENCODING_E4M3 = 4214, ENCODING_E5M2 = 4215 };

struct instruction {
    SpvOp opcode;
    uint32_t type, id;  /* of the result; 0 if it has none */
    uint32_t *operands; /* the words after those */
    unsigned count;
    size_t position; /* in words, from the start of the module */
};

struct decoration {
    SpvDecoration kind;
    uint32_t value; /* its first operand, if it has one */
    uint32_t member;
    const struct instruction *instruction;
    struct decoration *next;
};

enum type_kind {
    TYPE_OPAQUE, /* one that only reflection can pass on */
    TYPE_VOID,
    TYPE_BOOL,
    TYPE_INT,
    TYPE_FLOAT,
    TYPE_ENCODED_FLOAT, /* not one of IEEE 754; only reflection can pass it on */
    TYPE_VECTOR,
    TYPE_MATRIX,
    TYPE_ARRAY,
    TYPE_STRUCT,
    TYPE_POINTER,
    TYPE_FUNCTION,
    TYPE_IMAGE,
    TYPE_SAMPLER,
    TYPE_SAMPLED_IMAGE,
};

/* The operands of OpTypeImage. */
enum {
    IMAGE_TEXEL,
    IMAGE_DIM,
    IMAGE_DEPTH,
    IMAGE_ARRAYED,
    IMAGE_MULTISAMPLED,
    IMAGE_SAMPLED,
    IMAGE_FORMAT
};

#define IMAGE_IS_STORAGE 2 /* a value of IMAGE_SAMPLED */

#define MAX_COMPONENTS 16
#define MAX_COLUMNS 4

struct member {
    const struct type *type;
    const char *name;
    uint64_t offset;
    struct decoration *decorations;
};

/* A type, with its layout in memory. SPIR-V puts a matrix's layout on the struct member that holds
 * it. Such a member gets its own copy of the type, so that a layout can be read from a type alone.
 */
struct type {
    enum type_kind kind;
    const struct instruction *instruction;
    LLVMTypeRef llvm; /* of a value */
    const char *name; /* of a struct */

    const struct type *element; /* component, column, element, pointee, result, texel, or image */
    struct member *members;     /* of a struct; a function's parameters */
    uint32_t length;            /* how many elements or members */
    unsigned bits;              /* of a scalar */
    SpvStorageClass storage;    /* of a pointer */
    bool is_signed, is_runtime_array, is_block, is_row_major;

    uint64_t size;         /* up to the end of its last scalar */
    uint64_t stride;       /* between elements, or between a pointer's pointees */
    unsigned align;        /* of a variable */
    unsigned scalar_align; /* what any access may assume */
    bool direct;           /* LLVM lays out @llvm in the same way */
    uint64_t n_scalars;
    unsigned depth;
};

struct value {
    const struct type *type;
    LLVMValueRef llvm;

    /* Of a pointer: */
    const struct type *pointee; /* with the layout of the place that it points to */
    LLVMValueRef buffer_size;   /* if it points to a whole buffer */
    uint64_t slope_distance;    /* if it points into a fragment's input: see graphics.c */
    bool is_volatile;
    bool may_be_null;
};

struct variable {
    const struct instruction *instruction;
    const struct type *type; /* of its contents */
    SpvStorageClass storage;
    unsigned index;
    bool length_is_queried;
    const struct entry_point *seen_by; /* the last walk that reached it */
    LLVMValueRef cached_in;            /* the function in which its definition's value is valid */
    struct variable *prev, *next;
};

/* A function's mention of a global variable or of a function. */
struct reference {
    uint32_t id;
    struct reference *next;
};

struct function {
    const struct instruction *first, *end; /* its OpFunction and OpFunctionEnd */
    struct reference *references;
    struct mode *modes; /* if it is an entry point */
    const struct entry_point *seen_by;
    LLVMValueRef llvm;
    bool translated;
    bool may_discard;
    uint32_t n_sites;    /* its subgroup operations, and those of each call that it makes */
    size_t inlined_size; /* what a call adds to its caller; 0 if it is too large for that */
    unsigned n_calls;
    struct function *next;
};

/* A global variable that an entry point needs. */
struct use {
    struct variable *variable;
    bool is_binding;
    bool may_alias; /* its binding was chosen, and is not a default */
    uint32_t set, binding;
    unsigned resource_class;     /* variables of different classes are never one resource */
    int argument, size_argument; /* in the entry point's kernel, or -1 */
    LLVMValueRef address;        /* in the entry point's wrapper */
};

struct entry_point {
    const struct instruction *instruction;
    const char *name;
    SpvExecutionModel model;
    struct function *function;
    struct reference *interface;
    bool has_group_size;
    uint32_t group_size[3];
    struct use *uses; /* first the bindings, in order of set, number and class */
    size_t n_uses;
    struct function **functions; /* those that it reaches, callees first */
    size_t n_functions;
    struct entry_point *prev, *next;
};

struct mode {
    const struct instruction *instruction;
    struct mode *next;
};

struct member_name {
    const struct instruction *instruction; /* an OpMemberName */
    struct member_name *next;
};

struct definition {
    const struct instruction *instruction;
    const char *name;
    struct decoration *decorations;
    struct decoration *member_decorations; /* until the struct is declared */
    struct member_name *member_names;
    struct type *type; /* if it is one */
    struct variable *variable;
    struct function *function;
    struct block *block;
    struct value value;
};

/* The function that is being built. */
struct body {
    struct function *function; /* NULL in an entry point's wrapper */
    LLVMValueRef llvm;
    LLVMBasicBlockRef prologue; /* holds allocations, and whatever must dominate every use */
    LLVMValueRef state;         /* a shader invocation's: see state.c */
    LLVMValueRef first_site;    /* see subgroup.c */
    uint32_t n_sites;
    size_t inlined_size; /* of its calls */
};

struct spirv {
    struct compilation *comp;
    jmp_buf on_failure;
    int status; /* after a failure */

    uint32_t *words;
    size_t n_words;
    struct mask *masks;
    struct instruction *instructions;
    size_t n_instructions;
    const struct instruction *first_function; /* where the declarations end */
    struct definition *definitions;
    uint32_t bound;
    struct variable *variables;
    unsigned n_variables;
    struct function *functions;
    size_t n_functions;
    struct entry_point *entry_points;
    uint32_t workgroup_size; /* the constant that is decorated so, or 0 */
    enum spirv_origin origin;
    bool is_opencl, is_hlsl;
    bool has_fragment_shader;
    bool interpolates_anew; /* it has GLSL's interpolateAt functions */

    const struct instruction *at; /* the one that is being read or translated */
    unsigned constant_depth;
    struct value (*evaluate_global)(struct spirv *s, const struct definition *definition);

    LLVMContextRef context;
    LLVMModuleRef module;
    LLVMTargetDataRef data_layout;
    LLVMBuilderRef builder;
    const struct dialect *dialect;
    unsigned subgroup_size;
    LLVMTypeRef i1, i8, i16, i32, i64, f16, f32, f64, none;
    struct body body;
    bool uses_images;
};

/* module.c */

/* Rejects the source. */
PRINTF_LIKE(2) _Noreturn void spirv_fail(struct spirv *s, const char *format, ...);
/* Ends the translation with what compilation_reject() or compilation_fail() returned. */
_Noreturn void spirv_leave(struct spirv *s, int status);
/* Fails with "the @kind NAME is not supported", where spirv_name() gives the name. */
_Noreturn void spirv_unsupported(struct spirv *s, const char *kind, uint32_t value);

#define NEW(s, type, count) ARENA_NEW(&(s)->comp->arena, type, count)
#define spirv_format(s, ...) arena_printf(&(s)->comp->arena, __VA_ARGS__)

/* Returns the name of @value among the enumerants of @kind in SPIR-V's grammar, such as
 * "Capability". The kinds "instruction", "GLSL.std.450" and "OpenCL.std" hold opcodes. */
const char *spirv_name(struct spirv *s, const char *kind, uint32_t value);

struct definition *definition_get(struct spirv *s, uint32_t id);
const char *definition_name(struct spirv *s, uint32_t id); /* "" if it has none */
uint32_t instruction_word(struct spirv *s, const struct instruction *instruction, unsigned n);
/* @ret_next, if not NULL, gets the index of the operand after the string. */
const char *instruction_string(struct spirv *s, const struct instruction *instruction, unsigned n,
                               unsigned *ret_next);
const struct decoration *decoration_find(const struct decoration *list, SpvDecoration kind);
const struct decoration *decoration_get(struct spirv *s, uint32_t id, SpvDecoration kind);
uint32_t decoration_value(struct spirv *s, uint32_t id, SpvDecoration kind, uint32_t otherwise);

/* Returns the literal word that is operand @n of the current instruction. */
static inline uint32_t word(struct spirv *s, unsigned n)
{
    return instruction_word(s, s->at, n);
}

/* These read an instruction before the module is parsed, from its first word. */
static inline uint32_t raw_opcode(const uint32_t *instruction)
{
    return *instruction & SpvOpCodeMask;
}

static inline size_t raw_size(const uint32_t *instruction)
{
    return *instruction >> SpvWordCountShift;
}

/* Whether a whole instruction starts at @at. */
static inline bool raw_is_whole(const struct spirv *s, const uint32_t *at)
{
    size_t left = (size_t)(s->words + s->n_words - at);
    return left > 0 && raw_size(at) > 0 && raw_size(at) <= left;
}

#define RAW_FOREACH(s, at)                                                                         \
    for (uint32_t *at = (s)->words + HEADER_WORDS; raw_is_whole(s, at); at += raw_size(at))

/* masks.c */

void mask_word(struct spirv *s, uint32_t *word, uint32_t value);
/* Masks debug information and the other non-semantic instructions. Returns whether there are any.
 */
bool mask_non_semantic(struct spirv *s);
void masks_remove(struct spirv *s);

/* reader.c */

void reader_add_reference(struct spirv *s, struct reference **list, uint32_t id);
void reader_load(struct spirv *s, const void *data, size_t size);
void reader_validate(struct spirv *s);
void reader_parse(struct spirv *s);

/* layout.c */

/* Lays out every type, and gives the global variables theirs. */
void layout_declare_types(struct spirv *s);

/* types.c */

const struct type *type_get(struct spirv *s, uint32_t id);
const struct type *type_scalar(const struct type *type); /* of a vector or matrix; else @type */
const struct type *type_strip_arrays(const struct type *type);
const struct type *type_child(struct spirv *s, const struct type *type, uint32_t index);
uint64_t type_child_offset(const struct type *type, uint32_t index);
bool type_is_composite(const struct type *type);
uint64_t type_padded_size(const struct type *type);
bool type_is_descriptor_table(const struct type *pointee, SpvStorageClass storage);
const char *type_name(struct spirv *s, const struct type *type);

/* values.c */

/* Bounds the recursion of constants that are made of constants. Undo it with constant_depth--. */
void constant_enter(struct spirv *s);
LLVMValueRef constant_null(struct spirv *s, const struct type *type);
uint64_t constant_integer(struct spirv *s, uint32_t id);
uint64_t constant_bits(struct spirv *s, uint32_t id); /* of any scalar */

/* constants.c */

struct value constant_evaluate(struct spirv *s, const struct instruction *instruction);
/* Returns NULL unless @instruction is a constant that can be specialized. */
const struct decoration *constant_spec_id(struct spirv *s, const struct instruction *instruction);
/* Makes the request's values the defaults. It must run before types are laid out, since an array's
 * length may be such a constant. */
void constants_specialize(struct spirv *s);

/* interface.c: what an entry point needs from whoever runs it */

void interface_collect(struct spirv *s, struct entry_point *entry);
const struct instruction *interface_mode(struct spirv *s, const struct entry_point *entry,
                                         SpvExecutionMode mode);
struct use interface_use(struct spirv *s, struct variable *variable);
/* Whether two uses are views of one resource, and so share a kernel's arguments. */
bool interface_is_alias(const struct use *a, const struct use *b);
bool interface_is_read_only(struct spirv *s, const struct variable *buffer);
const char *interface_name(struct spirv *s, const struct variable *variable);

/* A varying is an input or an output, or one member of it if it is a struct. */
struct varying {
    const char *name;
    const struct type *type;
    uint64_t offset; /* in the variable */
    const struct decoration *builtin;
    uint32_t location, component;
    bool flat, no_perspective;
    struct varying *next;
};

struct varying *interface_varyings(struct spirv *s, const struct variable *variable);
uint32_t interface_locations(const struct type *type);

/* reflect.c */

void reflect_name_structs(struct spirv *s);
/* Completes the kernels that are listed, and lists the entry points that are not. */
void reflect_module(struct spirv *s);
