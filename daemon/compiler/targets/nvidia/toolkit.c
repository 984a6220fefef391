/* nvJitLink is loaded at run time and the little that we use of its header is declared here, so
 * that jitc builds without CUDA. */
#include "daemon/compiler/targets/nvidia/toolkit.h"

#include "daemon/compiler/codegen/unit_cache.h"
#include "proto/base/text.h"
#include "proto/limits.h"

#include <dlfcn.h>
#include <sys/param.h>

#define NVJITLINK_INPUT_PTX 2
/* The first whose ptxas is known to give the same bytes whatever its threads do. */
#define FIRST_PARALLEL_VERSION 130

#define NVJITLINK_FUNCTIONS(F)                                                                     \
    F(nvJitLinkVersion, unsigned *, unsigned *)                                                    \
    F(nvJitLinkCreate, void **, uint32_t, const char *const *)                                     \
    F(nvJitLinkDestroy, void **)                                                                   \
    F(nvJitLinkAddData, void *, int, const void *, size_t, const char *)                           \
    F(nvJitLinkComplete, void *)                                                                   \
    F(nvJitLinkGetLinkedCubinSize, void *, size_t *)                                               \
    F(nvJitLinkGetLinkedCubin, void *, void *)                                                     \
    F(nvJitLinkGetErrorLogSize, void *, size_t *)                                                  \
    F(nvJitLinkGetErrorLog, void *, void *)                                                        \
    F(nvJitLinkGetInfoLogSize, void *, size_t *)                                                   \
    F(nvJitLinkGetInfoLog, void *, void *)

#define DECLARE(name, ...) static int (*name)(__VA_ARGS__);
NVJITLINK_FUNCTIONS(DECLARE)

static unsigned version;

/* Below the toolkit's directory: NVIDIA's installers, then conda's packages and the wheels of
 * CUDA 13, then those of CUDA 12, which have a folder each. */
static const char *const library_paths[] = {
    "lib64/libnvJitLink.so.13", "lib64/libnvJitLink.so.12",         "lib/libnvJitLink.so.13",
    "lib/libnvJitLink.so.12",   "nvjitlink/lib/libnvJitLink.so.12",
};
static const char *const libdevice_paths[] = {
    "nvvm/libdevice/libdevice.10.bc",
    "cuda_nvcc/nvvm/libdevice/libdevice.10.bc",
};

const char *toolkit_directory(const struct inventory *inventory)
{
    return inventory->settings.cuda_dir ? inventory->settings.cuda_dir : "/usr/local/cuda";
}

static const char *path_of(struct inventory *inventory, const char *file)
{
    return arena_printf(&inventory->arena, "%s/%s", toolkit_directory(inventory), file);
}

static unsigned load_linker(struct inventory *inventory)
{
    void *library = NULL;
    for (size_t i = 0; !library && i < COUNT_OF(library_paths); i++)
        library = inventory_dlopen(inventory, path_of(inventory, library_paths[i]));

    bool loaded = library != NULL;
#define RESOLVE(name, ...) loaded = loaded && (name = (__typeof__(name))dlsym(library, #name));
    NVJITLINK_FUNCTIONS(RESOLVE)

    unsigned major, minor;
    return loaded && nvJitLinkVersion(&major, &minor) == 0 ? major * 10 + minor : 0;
}

struct toolkit toolkit_load(struct inventory *inventory)
{
    /* The path of CUDA's headers can show in a log, or through __FILE__. */
    hasher_add_string(&inventory->identity, toolkit_directory(inventory));
    version = load_linker(inventory);
    struct toolkit toolkit = { .version = version, .headers = path_of(inventory, "include/") };
    for (size_t i = 0; !toolkit.libdevice.data && i < COUNT_OF(libdevice_paths); i++)
        toolkit.libdevice = inventory_read(inventory, path_of(inventory, libdevice_paths[i]));
    return toolkit;
}

unsigned toolkit_version(void)
{
    return version;
}

unsigned toolkit_nvrtc_version(const struct compilation *comp)
{
    char *end = NULL;
    unsigned long major = strtoul(options_value(&comp->options, AS_NVRTC) ?: "", &end, 10);
    unsigned long minor = *end == '.' ? strtoul(end + 1, &end, 10) : 0;
    return *end || major > 99 ? 0 : (unsigned)(major * 10 + MIN(minor, 9));
}

static void fetch(void *linker, int (*get_size)(void *, size_t *), int (*get)(void *, void *),
                  struct buffer *into)
{
    size_t size;
    if (get_size(linker, &size) == 0 && size > 0 && get(linker, buffer_reserve(into, size)) == 0)
        buffer_advance(into, size);
}

static void fetch_text(void *linker, int (*get_size)(void *, size_t *), int (*get)(void *, void *),
                       struct buffer *into)
{
    fetch(linker, get_size, get, into);
    buffer_truncate(into, strlen(buffer_string(into)));
}

/* The rest of the report has times in it, and a log must be the same for every compile. */
static int log_warnings(struct compilation *comp, const char *report)
{
    size_t before = comp->log.size;
    for (const char *line = report; *line && !comp->diagnostics.hide_warnings;) {
        size_t length = strcspn(line, "\n");
        if (memmem(line, length, "warning :", strlen("warning :")))
            buffer_printf(&comp->log, "%.*s\n", (int)length, line);
        line += length + (line[length] != '\0');
    }
    if (comp->log.size > before && comp->diagnostics.warnings_are_errors)
        return compilation_reject(comp, "nvJitLink's warnings are errors under -Werror");
    return 0;
}

struct linker_options {
    const char *const *items;
    uint32_t count;
};

static void add_option(struct compilation *comp, struct linker_options *options, const char *option)
{
    options->items = compilation_extend_list(comp, options->items, options->count++, option);
}

/* Adds the source's options for ptxas. Returns one that is not known to be harmless, or NULL. */
static const char *add_assembler_options(struct compilation *comp, struct linker_options *options)
{
    static const char *const known[] = {
        "-O0",
        "-O1",
        "-O2",
        "-O3",
        "-dlcm=ca",
        "-dlcm=cg",
        "-dlcm=cs",
        "-dscm=wb",
        "-dscm=cg",
        "-dscm=cs",
        "-dscm=wt",
        "-warn-spills",
        "--warn-on-spills",
        "-warn-lmem-usage",
        "--warn-on-local-memory-usage",
        "-v",
        "--verbose",
        NULL,
    };
    for (size_t i = 0; i < comp->options.count; i++) {
        if (!string_equal(comp->options.items[i].spec->name, "--ptxas-options"))
            continue;
        char *rest = arena_strdup(&comp->arena, comp->options.items[i].value);
        for (const char *word = NULL; (word = strsep(&rest, ", "));) {
            if (*word && names_find(known, word) < 0)
                return word;
            if (*word)
                add_option(comp, options, arena_printf(&comp->arena, "-Xptxas=%s", word));
        }
    }
    return NULL;
}

int toolkit_check_assembler_options(struct compilation *comp)
{
    const char *unknown = add_assembler_options(comp, &(struct linker_options){ 0 });
    return unknown ? compilation_fail(comp, JITC_ERROR_OPTION,
                                      "--ptxas-options (-Xptxas) does not take '%.200s'", unknown)
                   : 0;
}

static struct linker_options choose_options(struct compilation *comp, struct span ptx)
{
    /* Without -no-cache it would load the GPU's driver, for that driver's cache on disk. */
    struct linker_options options = { 0 };
    add_option(comp, &options, arena_printf(&comp->arena, "-arch=%s", comp->target.machine.cpu));
    add_option(comp, &options, "-no-cache");
    add_option(comp, &options, "-verbose");
    add_assembler_options(comp, &options);
    if (comp->target.optimization == 0)
        add_option(comp, &options, "-O0");
    if (strstr(ptx.data, "\n\t.loc\t"))
        add_option(comp, &options, "-lineinfo");
    /* ptxas notes its options in the cubin, so the number of threads cannot follow the idle cores.
     */
    if (comp->program.kernel_count > 1 && version >= FIRST_PARALLEL_VERSION)
        add_option(comp, &options, "-Xptxas=-split-compile=4");
    return options;
}

static int run_linker(struct compilation *comp, const struct linker_options *options,
                      const struct span *texts, size_t count, struct buffer *cubin,
                      struct buffer *report)
{
    void *linker = NULL;
    int status = nvJitLinkCreate(&linker, options->count, options->items);
    for (size_t i = 0; status == 0 && i < count; i++)
        status = nvJitLinkAddData(linker, NVJITLINK_INPUT_PTX, texts[i].data, texts[i].size + 1,
                                  "program");
    if (status == 0)
        status = nvJitLinkComplete(linker);
    if (!linker)
        return compilation_fail(comp, JITC_ERROR_TOOLCHAIN, "nvJitLink cannot start (error %d)",
                                status);

    CLEANUP(buffer_free) struct buffer errors = { 0 };
    fetch_text(linker, nvJitLinkGetErrorLogSize, nvJitLinkGetErrorLog, &errors);
    fetch_text(linker, nvJitLinkGetInfoLogSize, nvJitLinkGetInfoLog, report);
    if (status == 0)
        fetch(linker, nvJitLinkGetLinkedCubinSize, nvJitLinkGetLinkedCubin, cubin);
    nvJitLinkDestroy(&linker);

    if (cubin->size > 0)
        return 0;
    /* Only an error that nvJitLink reports about the program is a rejection, which is cached. */
    if (!strstr(buffer_string(&errors), "error   :"))
        return compilation_fail(comp, JITC_ERROR_CRASHED, "nvJitLink failed with error %d: %s",
                                status, buffer_string(&errors));
    buffer_add_string(&comp->log, errors.data);
    return compilation_reject(comp, "nvJitLink cannot make a cubin of this program");
}

static struct digest cubin_key(const struct compilation *comp, const struct linker_options *options,
                               const struct span *texts, size_t count)
{
    struct hasher hasher;
    hasher_init(&hasher);
    hasher_add_string(&hasher, "cubin");
    hasher_add(&hasher, &comp->identity, sizeof(comp->identity));
    for (size_t i = 0; i < count; i++)
        hasher_add(&hasher, texts[i].data, texts[i].size);
    for (size_t i = 0; i < options->count; i++)
        hasher_add_string(&hasher, options->items[i]);
    return hasher_finish(&hasher);
}

/* Assembling takes half of a compile's time, so its result is cached as a kernel's code is. */
int toolkit_assemble(struct compilation *comp, const struct span *texts, size_t count,
                     struct buffer *cubin, struct buffer *report)
{
    struct linker_options options = choose_options(comp, texts[0]);
    struct part part = { .key = cubin_key(comp, &options, texts, count) };
    unit_cache_fetch(comp, (struct part_list){ &part, 1 });
    if (!part_read_code(&part, cubin, report)) {
        int r = run_linker(comp, &options, texts, count, cubin, report);
        if (r < 0)
            return r;
        part = part_of_code(comp, part.key, cubin, report);
        if (part.data.size <= LIMIT_RECORD_BYTES)
            unit_cache_store(comp, (struct part_list){ &part, 1 });
    }
    return log_warnings(comp, buffer_string(report));
}
