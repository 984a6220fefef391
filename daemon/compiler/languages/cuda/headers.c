#include "daemon/compiler/languages/cuda/headers.h"

/* clang-format off */
#define PRELUDE_PARTS(ROW)                                                                         \
    ROW(assert) ROW(common) ROW(cuda) ROW(cuda_atomics) ROW(cuda_host) ROW(cuda_identity)          \
    ROW(cuda_inline) ROW(cuda_intrinsics) ROW(cuda_macros) ROW(cuda_math) ROW(cuda_memory)         \
    ROW(cuda_textures) ROW(cuda_types) ROW(hip) ROW(hip_host) ROW(hip_intrinsics)                  \
    ROW(hip_vectors) ROW(library)
#define EMBED_HEADER(name)                                                                         \
    EMBED_FILE(name##_cuh, "daemon/compiler/languages/cuda/include/" #name ".cuh")
#define LIST_HEADER(name) { PRELUDES "/" #name ".cuh", name##_cuh },

PRELUDE_PARTS(EMBED_HEADER)
EMBED_HEADER(limits)
EMBED_HEADER(math)

static const struct {
    const char *path;
    struct span (*contents)(void);
} embedded[] = {
    PRELUDE_PARTS(LIST_HEADER)
    { STAND_INS "/assert.h", assert_cuh },
    { STAND_INS "/cassert", assert_cuh },
    { STAND_INS "/limits", limits_cuh },
    { STAND_INS "/math.h", math_cuh },
};
/* clang-format on */

#define SYSTEM_HEADER "#pragma clang system_header\n"

/* NVRTC includes <nv/target> by itself. From 12.3 on, these headers do not make their functions
 * inline for it, and each object would then define them. */
#define WRAPPER(name) { WRAPPERS "/" name, SYSTEM_HEADER WRAPPED(name) }
#define WRAPPED(name)                                                                              \
    "#if __has_include(<nv/target>)\n#include <nv/target>\n#endif\n"                               \
    "#pragma push_macro(\"__CUDACC_VER_MAJOR__\")\n#pragma push_macro(\"__CUDACC_VER_MINOR__\")\n" \
    "#undef __CUDACC_VER_MAJOR__\n#define __CUDACC_VER_MAJOR__ 12\n"                               \
    "#undef __CUDACC_VER_MINOR__\n#define __CUDACC_VER_MINOR__ 0\n#include_next <" name ">\n"      \
    "#pragma pop_macro(\"__CUDACC_VER_MAJOR__\")\n#pragma pop_macro(\"__CUDACC_VER_MINOR__\")\n"

/* Where a source needs more of a header than its stand-in has, it fails to compile, and then gets
 * the host's headers. */
static const struct {
    const char *path;
    const char *text;
} written[] = {
    { PRELUDES "/cuda_device.h", "#include \"cuda.cuh\"\n" },
    { PRELUDES "/hip_device.h", "#include \"hip.cuh\"\n" },
    { PRELUDES "/cuda_host.h", "#include \"cuda_host.cuh\"\n" },
    { PRELUDES "/hip_host.h", "#include \"hip_host.cuh\"\n" },
    { PRELUDES "/default_device.h", "#pragma clang force_cuda_host_device begin\n" },
    { PRELUDES "/no_host.h", "#undef __device__\n#undef __host__\n#define __host__\n"
                             "#define __device__ __attribute__((__jitc_device))\n" },

    /* clang's headers include this one of NVIDIA's, whose functions the prelude has. */
    { TOOLCHAIN_HEADERS "/include/crt/sm_70_rt.hpp", "" },

    WRAPPER("cuda_fp16.h"),
    WRAPPER("cuda_bf16.h"),
    WRAPPER("cuda_fp8.h"),
    WRAPPER("cuda_fp6.h"),
    WRAPPER("cuda_fp4.h"),
    { STAND_INS "/cuda_runtime.h", "" },
    { STAND_INS "/device_launch_parameters.h", "" },
    { STAND_INS "/vector_functions.h", "" },
    { STAND_INS "/vector_types.h", "" },
    { STAND_INS "/hip/hip_runtime.h", "" },

    { STAND_INS "/stddef.h", "#define offsetof(type, member) __builtin_offsetof(type, member)\n" },
    { STAND_INS "/stdio.h", "" },
    { STAND_INS "/stdlib.h", "" },
    { STAND_INS "/string.h", "" },
    { STAND_INS "/cfloat", "#include <float.h>\n" },
    { STAND_INS "/climits", "#include <limits.h>\n" },
    { STAND_INS "/cmath", "#include <math.h>\nnamespace __jitc_std {}\n"
                          "namespace std { using namespace __jitc_std; using ::abs; }\n" },
    { STAND_INS "/cstddef",
      "#include <stddef.h>\nnamespace std { using ::size_t; using ::ptrdiff_t; }\n" },
    { STAND_INS "/cstdint",
      "#include <stdint.h>\nnamespace std { using ::int8_t; using ::int16_t; using ::int32_t;\n"
      "using ::int64_t; using ::uint8_t; using ::uint16_t; using ::uint32_t; using ::uint64_t;\n"
      "using ::intptr_t; using ::uintptr_t; }\n" },
    { STAND_INS "/cstdio", "" },
};

static const char *const clang_headers[] = {
    "__clang_cuda_cmath.h",
    "__clang_cuda_device_functions.h",
    "__clang_cuda_intrinsics.h",
    "__clang_cuda_libdevice_declares.h",
    "__clang_cuda_math.h",
    "__clang_hip_cmath.h",
    "__clang_hip_libdevice_declares.h",
    "__clang_hip_math.h",
    "__clang_hip_runtime_wrapper.h",
    "__clang_hip_stdlib.h",
    "__float_float.h",
    "__float_header_macro.h",
    "__float_infinity_nan.h",
    "float.h",
    "limits.h",
    "stdint.h",
};

/* libcu++ calls __builtin_sin() and its kin if the compiler says that it has them, as clang does.
 * For NVIDIA's GPUs LLVM has no code for them, or inexact code. */
static const char *const math_builtins[] = {
    "acos",    "acosh",     "asin",      "asinh", "atan",      "atan2",  "atanh",  "cbrt",
    "cos",     "cosh",      "erf",       "erfc",  "exp",       "exp10",  "exp2",   "expm1",
    "fdim",    "fmod",      "frexp",     "hypot", "ilogb",     "ldexp",  "lgamma", "llrint",
    "llround", "log",       "log10",     "log1p", "log2",      "logb",   "lrint",  "lround",
    "modf",    "nearbyint", "nextafter", "pow",   "remainder", "remquo", "round",  "scalbln",
    "scalbn",  "sin",       "sinh",      "tan",   "tanh",      "tgamma",
};

static void add_math_builtins(struct arena *arena)
{
    CLEANUP(buffer_free) struct buffer text = { 0 };
    for (size_t i = 0; i < COUNT_OF(math_builtins); i++) {
        const char *name = math_builtins[i];
        buffer_printf(&text, "#define __builtin_%s(...) ::%s(__VA_ARGS__)\n", name, name);
        buffer_printf(&text, "#define __builtin_%sf(...) ::%sf(__VA_ARGS__)\n", name, name);
    }
    files_add_toolchain_header(PRELUDES "/math_builtins.h",
                               span_of_string(arena_strdup(arena, buffer_string(&text))));
}

static const char *clang_folder;
static const char *missing;

void device_headers_load(struct inventory *inventory)
{
    for (size_t i = 0; i < COUNT_OF(embedded); i++)
        files_add_toolchain_header(embedded[i].path, embedded[i].contents());
    for (size_t i = 0; i < COUNT_OF(written); i++)
        files_add_toolchain_header(written[i].path, span_of_string(written[i].text));

    struct arena *arena = &inventory->arena;
    add_math_builtins(arena);
    clang_folder = inventory->places.clang_headers;
    for (size_t i = 0; i < COUNT_OF(clang_headers); i++) {
        const char *path = arena_printf(arena, "%s/%s", clang_folder, clang_headers[i]);
        struct span contents = inventory_read(inventory, path);
        if (contents.data)
            files_add_toolchain_header(arena_printf(arena, STAND_INS "/%s", clang_headers[i]),
                                       contents);
        else
            missing = path;
    }
}

const char *device_headers_of_clang(void)
{
    return clang_folder;
}

const char *device_headers_missing(void)
{
    return missing;
}
