/* The types of jitc's API: errors, requests and metadata. Include <jitc.h> rather than this. */
#ifndef JITC_TYPES_H
#define JITC_TYPES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Calls return 0, a negated errno value, or one of these. */
enum jitc_error {
    JITC_ERROR_REJECTED = -1000,    /* the source does not compile; the result holds the log */
    JITC_ERROR_OPTION = -1001,      /* a wrong option, target or language */
    JITC_ERROR_UNAVAILABLE = -1002, /* no daemon can be reached, or JITC_DISABLE is set */
    JITC_ERROR_VERSION = -1003,     /* the daemon speaks another version of the protocol */
    JITC_ERROR_PROTOCOL = -1004,    /* a peer sent something that makes no sense */
    JITC_ERROR_LIMIT = -1005,       /* the request is past one of the documented limits */
    JITC_ERROR_CRASHED = -1006,     /* the compiler crashed */
    JITC_ERROR_HUNG = -1007,        /* the compiler ran past the daemon's compile timeout */
    JITC_ERROR_MEMORY = -1008,      /* the compiler ran past its memory cap */
    JITC_ERROR_TOOLCHAIN = -1009    /* something that this request needs is not installed */
};

/* What jitc_machine_id() can cover. */
enum jitc_machine_part {
    JITC_MACHINE_LIBC = 1 << 0,        /* the C library's version */
    JITC_MACHINE_CPU = 1 << 1,         /* the CPU's features */
    JITC_MACHINE_GPUS = 1 << 2,        /* the GPUs' models, where the kernel tells them */
    JITC_MACHINE_GPU_DRIVERS = 1 << 3, /* the versions of their kernel modules */
    JITC_MACHINE_DISTRIBUTION = 1 << 4 /* its name and version */
};

/*
 * Requests
 */

enum jitc_language {
    JITC_LANGUAGE_OPENCL, /* OpenCL C 1.2, or what -cl-std says */
    JITC_LANGUAGE_CUDA,
    JITC_LANGUAGE_HIP,
    JITC_LANGUAGE_LLVM, /* text or bitcode */
    JITC_LANGUAGE_SPIRV,
    JITC_LANGUAGE_GLSL,
    JITC_LANGUAGE_HLSL,
    JITC_LANGUAGE_LINK /* no source: links the request's objects */
};

enum jitc_output {
    JITC_OUTPUT_BINARY,       /* ready to load: an ELF, or SPIR-V for the target "spirv" */
    JITC_OUTPUT_OBJECT,       /* bitcode for a later link request; may leave functions undefined */
    JITC_OUTPUT_ASSEMBLY,     /* text; PTX for NVIDIA */
    JITC_OUTPUT_IR,           /* LLVM IR as the front end made it */
    JITC_OUTPUT_OPTIMIZED_IR, /* LLVM IR as code generation gets it */
    JITC_OUTPUT_DESCRIPTION   /* no code: struct layouts, source positions and diagnostics */
};

enum jitc_request_flag {
    JITC_NO_CACHE = 1 << 0,      /* compile afresh with every cache off, and store nothing */
    JITC_NO_FILESYSTEM = 1 << 1, /* only in-memory headers can be included */
    JITC_NVIDIA_OPENCL = 1 << 2  /* a cubin for NVIDIA's OpenCL driver, not for cuModuleLoad */
};

/* An in-memory header, or an object to link. */
typedef struct jitc_input {
    const char *name;
    const void *data;
    size_t size;
} jitc_input;

/* The value of a SPIR-V specialization constant, as the bits of its type. */
typedef struct jitc_constant {
    uint32_t id;
    uint64_t bits;
} jitc_constant;

/* Start from JITC_REQUEST() or JITC_REQUEST_INIT. A NULL string is an empty one. */
typedef struct jitc_request {
    size_t struct_size;

    const void *source;
    size_t source_size;  /* in bytes; the source needs no final NUL */
    const char *target;  /* "gfx1030", "gfx90a:xnack-", "sm_90", "host", "spirv" */
    const char *options; /* as for clBuildProgram; quotes and backslashes protect spaces */
    const char *name;    /* the source's path: shown in the log, and the base of #include "..." */
    uint32_t language;   /* enum jitc_language */
    uint32_t output;     /* enum jitc_output */
    uint32_t flags;      /* enum jitc_request_flag */

    /* Exactly the device's OpenCL extensions and features, between spaces, as CL_DEVICE_EXTENSIONS
     * has them. If empty, all that the target supports. */
    const char *extensions;

    const jitc_input *headers; /* found before any file */
    size_t header_count;
    const jitc_input *objects;
    size_t object_count;
    const char *const *name_expressions; /* CUDA and HIP: "scale<float>" */
    size_t name_expression_count;
    const jitc_constant *constants;
    size_t constant_count;

    /* The rest does not change the result, and is not in the key. */
    const char *directory; /* the base of relative paths; if NULL, the working directory */
    uint32_t timeout_ms;   /* if 0, 15 minutes */
    int32_t priority;      /* among this user's waiting compiles, the highest goes first */
} jitc_request;

/*
 * Metadata
 *
 * The library owns these structs and may add members at their ends, which is why lists hold
 * pointers. Strings are never NULL.
 */

enum jitc_arg_kind {
    JITC_ARG_VALUE,
    JITC_ARG_BUFFER, /* a pointer to global or constant memory */
    JITC_ARG_LOCAL,  /* a pointer to local memory, whose size is given at launch */
    JITC_ARG_IMAGE,
    JITC_ARG_SAMPLER,
    JITC_ARG_PIPE,
    JITC_ARG_QUEUE,
    JITC_ARG_HIDDEN /* filled in by whoever launches; its name says with what */
};

enum jitc_address_space {
    JITC_SPACE_PRIVATE,
    JITC_SPACE_GLOBAL,
    JITC_SPACE_CONSTANT,
    JITC_SPACE_LOCAL,
    JITC_SPACE_GENERIC
};

enum jitc_access { JITC_ACCESS_NONE, JITC_ACCESS_READ, JITC_ACCESS_WRITE, JITC_ACCESS_READ_WRITE };

enum jitc_qualifier {
    JITC_QUALIFIER_CONST = 1 << 0,
    JITC_QUALIFIER_RESTRICT = 1 << 1,
    JITC_QUALIFIER_VOLATILE = 1 << 2,
    JITC_QUALIFIER_PIPE = 1 << 3
};

enum jitc_stage {
    JITC_STAGE_KERNEL,
    JITC_STAGE_COMPUTE,
    JITC_STAGE_VERTEX,
    JITC_STAGE_FRAGMENT,
    JITC_STAGE_GEOMETRY,
    JITC_STAGE_TESS_CONTROL,
    JITC_STAGE_TESS_EVALUATION,
    JITC_STAGE_TASK,
    JITC_STAGE_MESH,
    JITC_STAGE_RAY_GENERATION,
    JITC_STAGE_INTERSECTION,
    JITC_STAGE_ANY_HIT,
    JITC_STAGE_CLOSEST_HIT,
    JITC_STAGE_MISS,
    JITC_STAGE_CALLABLE
};

enum jitc_severity { JITC_SEVERITY_NOTE, JITC_SEVERITY_WARNING, JITC_SEVERITY_ERROR };

/* Lines and columns count from 1; 0 is unknown. */
typedef struct jitc_position {
    const char *file;
    uint32_t line;
    uint32_t column;
} jitc_position;

typedef struct jitc_arg {
    const char *name;
    const char *type;       /* as the source spells it */
    uint32_t kind;          /* enum jitc_arg_kind */
    uint32_t address_space; /* enum jitc_address_space */
    uint32_t access;        /* enum jitc_access */
    uint32_t qualifiers;    /* enum jitc_qualifier */
    uint32_t offset;        /* in the argument block */
    uint32_t size;
    uint32_t alignment;
    uint32_t pointee_alignment; /* of the memory behind a JITC_ARG_LOCAL */
} jitc_arg;

typedef struct jitc_field {
    const char *name;
    const char *type;
    uint32_t offset;
    uint32_t size;
    uint32_t array_stride;  /* in shaders' blocks, else 0 */
    uint32_t matrix_stride; /* likewise */
    bool row_major;
} jitc_field;

/* A struct that a kernel takes, or a shader's block. */
typedef struct jitc_struct {
    const char *name;
    uint32_t size;
    uint32_t alignment;
    const jitc_field *const *fields;
    size_t field_count;
} jitc_struct;

/* A shader's descriptor, or its push constants. */
typedef struct jitc_binding {
    const char *name;
    const char *kind; /* "storage_buffer", "uniform_buffer", "push_constant", ... */
    const char *type; /* "image2D", "sampler[4]"; a block is one of the program's structs */
    uint32_t set;
    uint32_t binding;
    uint32_t count;   /* of array elements; 0 if unsized */
    int32_t arg;      /* the index of the argument that carries it, or -1 */
    int32_t size_arg; /* that of the argument for the buffer's size in bytes, or -1 */
    bool used;        /* by this entry point */
} jitc_binding;

/* A shader's input or output. */
typedef struct jitc_varying {
    const char *name;
    const char *type;
    const char *builtin;       /* "Position", ..., or empty */
    const char *interpolation; /* "perspective", "linear" or "flat" */
    uint32_t location;
    uint32_t component;
    uint32_t location_count; /* how many it takes; 0 for a builtin */
} jitc_varying;

/* A kernel, or a shader's entry point. */
typedef struct jitc_kernel {
    const char *name;
    const char *symbol;
    const char *descriptor; /* AMD: the symbol of the kernel descriptor */
    uint32_t stage;         /* enum jitc_stage */
    uint64_t code_offset;   /* these three are file offsets and a size in the ELF */
    uint64_t code_size;
    uint64_t descriptor_offset;
    uint32_t args_size; /* of the argument block, hidden arguments included */
    uint32_t args_alignment;
    uint32_t wave_size;
    uint32_t required_group_size[3]; /* zeros if any size will do */
    uint32_t max_group_size;
    uint32_t vector_registers;
    uint32_t scalar_registers;
    uint32_t vector_spills;
    uint32_t scalar_spills;
    uint32_t local_memory;   /* bytes a work-group, JITC_ARG_LOCAL arguments aside */
    uint32_t private_memory; /* bytes a work-item */
    bool dynamic_stack;
    jitc_position position; /* JITC_OUTPUT_DESCRIPTION only */

    const jitc_arg *const *args;
    size_t arg_count;
    const jitc_arg *const *hidden_args;
    size_t hidden_arg_count;
    const jitc_binding *const *bindings;
    size_t binding_count;
    const jitc_varying *const *inputs;
    size_t input_count;
    const jitc_varying *const *outputs;
    size_t output_count;
} jitc_kernel;

/* A call of printf. The device writes its id and then the values. */
typedef struct jitc_printf_format {
    uint32_t id;
    const char *format;        /* exactly as in the source, escapes resolved */
    const uint32_t *arg_sizes; /* the bytes that each value takes in the buffer */
    size_t arg_count;
} jitc_printf_format;

typedef struct jitc_lowered_name {
    const char *expression;
    const char *symbol;
} jitc_lowered_name;

typedef struct jitc_constant_info {
    const char *name;
    const char *type;
    uint32_t id;
    uint64_t default_bits;
} jitc_constant_info;

/* Replaces the text from @start up to @end. */
typedef struct jitc_fixit {
    jitc_position start;
    jitc_position end;
    const char *replacement;
} jitc_fixit;

typedef struct jitc_diagnostic {
    uint32_t severity; /* enum jitc_severity */
    jitc_position position;
    const char *message;
    const char *option; /* the -W option that controls it, or empty */
    const jitc_fixit *const *fixits;
    size_t fixit_count;
} jitc_diagnostic;

typedef struct jitc_program {
    const jitc_kernel *const *kernels;
    size_t kernel_count;
    const jitc_printf_format *const *printf_formats;
    size_t printf_format_count;
    const jitc_lowered_name *const *lowered_names;
    size_t lowered_name_count;
    const jitc_constant_info *const *constants;
    size_t constant_count;
    const jitc_struct *const *structs; /* JITC_OUTPUT_DESCRIPTION, and shaders */
    size_t struct_count;
    const jitc_diagnostic *const *diagnostics; /* JITC_OUTPUT_DESCRIPTION only */
    size_t diagnostic_count;
} jitc_program;

#endif
