#include "client/dropin/opencl/driver.h"

#include "client/dropin/core/calls.h"
#include "client/dropin/core/options.h"
#include "client/dropin/opencl/answers.h"
#include "client/include/jitc.h"

#include <pthread.h>
#include <utlist.h>

#define COMPILER(driver_name, its_variables, its_companions, ...)                                  \
    { .name = driver_name,                                                                         \
      .variables = its_variables,                                                                  \
      .companions = its_companions,                                                                \
      .loads_others = true,                                                                        \
      .may_hide_lookups = true,                                                                    \
      __VA_ARGS__ }

static const char *nvidia_target(cl_device_id device, struct arena *arena)
{
    struct subject subject = { ON_DEVICE, .object = device };
    unsigned major = (unsigned)answer_ask_number(subject, CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV);
    unsigned minor = (unsigned)answer_ask_number(subject, CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV);
    return major > 0 ? arena_printf(arena, "sm_%u%u", major, minor) : NULL;
}

/* ROCm names a device by its target ID, such as "gfx90a:sramecc+:xnack-". */
static const char *rocm_target(cl_device_id device, struct arena *arena)
{
    struct subject subject = { ON_DEVICE, .object = device };
    const char *name = answer_ask(subject, CL_DEVICE_NAME, arena).value.data;
    return string_after(name, "gfx") ? name : NULL;
}

/* From this build on, which is before 5.6, ROCm gives uniform work-groups to a kernel of OpenCL
 * C 1.x. Until 6.0 it does so only if it compiles the source. For a binary it picks a local size
 * that does not divide the global one, which the kernel's code does not expect. */
#define ROCM_UNIFORM_BUILD 3549

static const char *rocm_options_for_binary(cl_device_id device, const char *options,
                                           struct arena *arena)
{
    const char *all =
        arena_printf(arena, "%s %s %s", options ?: "", getenv("AMD_OCL_BUILD_OPTIONS") ?: "",
                     getenv("AMD_OCL_BUILD_OPTIONS_APPEND") ?: "");
    const char *standard = "1.2";
    while (all && (all = strstr(all, "-cl-std=CL")))
        standard = all += strlen("-cl-std=CL");

    struct subject subject = { ON_DEVICE, .object = device };
    long build = strtol(answer_ask(subject, CL_DRIVER_VERSION, arena).value.data, NULL, 10);
    return *standard == '1' && build >= ROCM_UNIFORM_BUILD
               ? arena_printf(arena, "%s -cl-uniform-work-group-size", options ?: "")
               : options;
}

/* The last row takes every other driver. */
static const struct driver_traits known_drivers[] = {
    {
        .platform = "Portable Computing Language",
        .compiler = COMPILER("pocl", LIST("POCL_"), LIST("libpocl-"),
                             .source_places = LIST("POCL_CACHE_DIR", "XDG_CACHE_HOME", "HOME"),
                             .shows_use_of_clock = true),
        .option_variables = LIST("POCL_EXTRA_BUILD_FLAGS"),
        .binary_needs_helper = true,
        .lists_kernels_of_objects = true,
        .programs_count_in_context = true,
        .rejects_cleanly = true,
    },
    {
        .platform = "NVIDIA CUDA",
        .compiler = COMPILER(
            "nvidia-opencl",
            LIST("CUDA_FORCE", "CUDA_DISABLE", "CUDA_MODULE", "__CL_", "__NV_", "NVVM", "NV_NVVM"),
            LIST("libnvidia-nvvm", "libnvidia-compiler", "libnvidia-ptxjit", "libnvidia-gpucomp")),
        .option_variables = (const char *const[]){ NULL },
        .lists_kernels_of_objects = true,
        .target_of = nvidia_target,
        .request_flags = JITC_NVIDIA_OPENCL,
    },
    {
        .platform = "AMD Accelerated Parallel Processing",
        .compiler = COMPILER("rocm-opencl", LIST("AMD_", "GPU_", "HSA_", "OCL_", "ROC"),
                             LIST("libamd_comgr", "libLLVM", "libclang")),
        .option_variables = LIST("AMD_OCL_BUILD_OPTIONS", "AMD_OCL_BUILD_OPTIONS_APPEND",
                                 "AMD_OCL_LINK_OPTIONS", "AMD_OCL_LINK_OPTIONS_APPEND"),
        .lists_kernels_of_objects = true,
        .target_of = rocm_target,
        .options_for_binary = rocm_options_for_binary,
    },
    {
        .platform = "",
        .compiler = COMPILER(UNKNOWN_DRIVER_NAME,
                             LIST("CL_", "OCL_", "CLOVER_", "RUSTICL_", "MESA_", "AMD_", "R600_",
                                  "GALLIUM_", "LP_", "IGC_", "NEO", "CLVK_", "OCLGRIND_"),
                             LIST("libLLVM", "libclang", "libopencl-clang", "libcommon_clang",
                                  "libigc", "libigdfcl", "pipe_")),
        .option_variables =
            LIST("CLOVER_EXTRA_BUILD_OPTIONS", "CLOVER_EXTRA_COMPILE_OPTIONS",
                 "CLOVER_EXTRA_LINK_OPTIONS", "OCLGRIND_BUILD_OPTIONS", "POCL_EXTRA_BUILD_FLAGS"),
    },
};

/* The options of all drivers, and of clang and LLVM, which several of them pass options to. */
static const struct option_rule option_rules[] = {
    { "g", OPTION_USES_DIRECTORY },
    { "g[0-9]", OPTION_USES_DIRECTORY },
    { "g@(line-*|dwarf*|gdb*|lldb|full|mlt|codeview|split-dwarf)", OPTION_USES_DIRECTORY },
    { "debug-info-kind", OPTION_USES_DIRECTORY },
    { "@(nv|cl-nv|generate)-line-info", OPTION_USES_DIRECTORY },
    { "?(f)save-temps*", OPTION_HAS_EFFECTS },
    { "?(f|*-)dump?(-*)", OPTION_HAS_EFFECTS },
    { "ftime-@(report|trace)", OPTION_HAS_EFFECTS },
    { "W[abfhlp]", OPTION_FORWARDS },
    { "X@(clang|ptxas)", OPTION_FORWARDS },
    { 0 },
};

unsigned driver_option_kinds(const struct driver *driver, const char *options)
{
    unsigned kinds = option_kinds_in_line(option_rules, options);
    for (const char *const *name = driver->traits->option_variables; *name; name++)
        kinds |= option_kinds_in_line(option_rules, getenv(*name));
    return kinds;
}

bool driver_adds_options(const struct driver *driver)
{
    for (const char *const *name = driver->traits->option_variables; *name; name++)
        if (!string_is_empty(getenv(*name)))
            return true;
    return false;
}

static const struct driver_traits *traits_of(cl_platform_id platform)
{
    CLEANUP(arena_free) struct arena arena = { 0 };
    struct subject subject = { ON_PLATFORM, .object = platform };
    const char *name = answer_ask(subject, CL_PLATFORM_NAME, &arena).value.data;
    const struct driver_traits *traits = known_drivers;
    while (!string_after(name, traits->platform))
        traits++;
    return traits;
}

cl_platform_id driver_platform_of(cl_device_id device)
{
    return (cl_platform_id)answer_ask_number((struct subject){ ON_DEVICE, .object = device },
                                             CL_DEVICE_PLATFORM);
}

const struct driver *driver_of(cl_device_id device)
{
    static struct driver *drivers;
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

    cl_platform_id platform = driver_platform_of(device);
    struct driver *driver;
    pthread_mutex_lock(&lock);
    LL_SEARCH_SCALAR(drivers, driver, platform, platform);
    if (!driver && (driver = calloc(1, sizeof(*driver)))) {
        /* Every object of an ICD starts with a pointer to the driver's functions. */
        const cl_icd_dispatch *functions = *(const cl_icd_dispatch *const *)device;
        driver->platform = platform;
        driver->traits = traits_of(platform);
        driver->compiler =
            compiler_new(&driver->traits->compiler, (const void *)functions->clBuildProgram);
        LL_PREPEND(drivers, driver);
    }
    pthread_mutex_unlock(&lock);
    return driver;
}

void driver_hash_device(cl_device_id device, struct arena *arena, struct hasher *key)
{
    /* All of these queries are in OpenCL 1.0, so that no driver logs a bad query. */
    static const uint32_t queries[] = {
        CL_DEVICE_NAME,
        CL_DEVICE_VENDOR_ID,
        CL_DEVICE_TYPE,
        CL_DEVICE_VERSION,
        CL_DRIVER_VERSION,
        CL_DEVICE_PROFILE,
        CL_DEVICE_EXTENSIONS,
        CL_DEVICE_ADDRESS_BITS,
        CL_DEVICE_IMAGE_SUPPORT,
        CL_DEVICE_SINGLE_FP_CONFIG,
        CL_DEVICE_LOCAL_MEM_SIZE,
        CL_DEVICE_MAX_WORK_GROUP_SIZE,
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT,
    };
    for (size_t i = 0; i < COUNT_OF(queries); i++) {
        struct span value =
            answer_ask((struct subject){ ON_DEVICE, .object = device }, queries[i], arena).value;
        hasher_add(key, value.data, value.size);
    }

    struct subject platform = { ON_PLATFORM, .object = driver_platform_of(device) };
    hasher_add_string(key, answer_ask(platform, CL_PLATFORM_VERSION, arena).value.data);
}

struct digest driver_identify_device(cl_device_id device)
{
    const struct driver *driver = driver_of(device);
    if (!driver || !driver->compiler)
        return (struct digest){ { 0 } };

    CLEANUP(arena_free) struct arena arena = { 0 };
    struct hasher hasher;
    compiler_start_key(driver->compiler, &hasher);
    driver_hash_device(device, &arena, &hasher);
    return hasher_finish(&hasher);
}
