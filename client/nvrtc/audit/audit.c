/* The LD_AUDIT module, which leads every call of NVRTC to the drop-in.
 *
 * When NVRTC is mapped, and before anything is bound to it, its exported symbols are pointed at the
 * thunks below. la_symbind64() would not do: it is not told of addresses taken through the GOT, and
 * a program that reached one getter directly would find nothing compiled after a hit.
 *
 * This module is in every process of a job, with a C library of its own, so it does little. The
 * drop-in is loaded at the first call, among the program's libraries, where it shares their
 * environment, heap and fork handlers. */
#include "client/nvrtc/audit/static_tls.h"
#include "client/nvrtc/calls.h"
#include "client/observe/settings.h"

#include <dlfcn.h>

#define EXPORT __attribute__((visibility("default")))
#define MAX_LIBRARIES 4

static struct nvrtc_library libraries[MAX_LIBRARIES];
static const uintptr_t *cookies[MAX_LIBRARIES];
static bool started;

typedef __typeof__(jitc_nvrtc_call) dropin_function;

static int without_dropin(UNUSED struct nvrtc_library *library, const struct nvrtc_call *call,
                          const uintptr_t args[NVRTC_MAX_ARGS])
{
    return nvrtc_forward(call, args);
}

static int enter(size_t index, const uintptr_t args[NVRTC_MAX_ARGS])
{
    static dropin_function *_Atomic dropin;
    if (!dropin) {
        void *handle = dlmopen(LM_ID_BASE, "$ORIGIN/" NVRTC_DROPIN_FILE, RTLD_NOW);
        void *function = handle ? dlsym(handle, "jitc_nvrtc_call") : NULL;
        dropin = function ? (dropin_function *)function : without_dropin;
    }
    struct nvrtc_library *library = &libraries[index / NVRTC_MAX_CALLS];
    return dropin(library, &library->calls[index % NVRTC_MAX_CALLS], args);
}

/* clang-format off */
#define TIMES_8(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7)
#define TIMES_64(X, n) TIMES_8(X, n##0) TIMES_8(X, n##1) TIMES_8(X, n##2) TIMES_8(X, n##3) \
                       TIMES_8(X, n##4) TIMES_8(X, n##5) TIMES_8(X, n##6) TIMES_8(X, n##7)
#define EACH_OCTAL_INDEX(X) TIMES_64(X, 00) TIMES_64(X, 01) TIMES_64(X, 02) TIMES_64(X, 03)

#define DEFINE_THUNK(n)                                                                            \
    static int thunk_##n(uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e,          \
                         uintptr_t f, uintptr_t g, uintptr_t h)                                    \
    {                                                                                              \
        return enter(n, (const uintptr_t[]){ a, b, c, d, e, f, g, h });                            \
    }
#define NAME_THUNK(n) thunk_##n,

EACH_OCTAL_INDEX(DEFINE_THUNK)
static nvrtc_function *const thunks[] = { EACH_OCTAL_INDEX(NAME_THUNK) };
/* clang-format on */
_Static_assert(COUNT_OF(thunks) == MAX_LIBRARIES * NVRTC_MAX_CALLS, "a thunk for each call");

static bool concerns_programs(const struct image *image, const Elf64_Sym *symbol)
{
    const char *name = image_string(image, symbol->st_name);
    return ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && symbol->st_shndx != SHN_UNDEF &&
           string_after(name + strspn(name, "_"), "nvrtc") && !string_equal(name, "nvrtcVersion") &&
           !string_equal(name, "nvrtcGetErrorString") && !strstr(name, "SupportedArchs");
}

/* All calls or none, so nvrtcCreateProgram() goes last: the drop-in serves no program that it did
 * not see made. */
static void redirect(const struct image *image, size_t slot)
{
    struct nvrtc_library *library = &libraries[slot];
    *library = (struct nvrtc_library){ 0 };

    size_t count;
    Elf64_Sym *symbols = image_symbols(image, &count);
    Elf64_Sym *create = NULL;
    uintptr_t create_value = 0;
    for (Elf64_Sym *symbol = symbols; symbol < symbols + count; symbol++) {
        if (!concerns_programs(image, symbol))
            continue;
        if (library->call_count == NVRTC_MAX_CALLS)
            return;

        const char *name = image_string(image, symbol->st_name);
        size_t index = library->call_count++;
        uintptr_t value = (uintptr_t)thunks[slot * NVRTC_MAX_CALLS + index] - image->base;
        library->calls[index] =
            (struct nvrtc_call){ name, (nvrtc_function *)(image->base + symbol->st_value) };
        if (string_equal(name, "nvrtcCreateProgram")) {
            create = symbol;
            create_value = value;
        } else if (image_write(image, &symbol->st_value, value) < 0) {
            return;
        }
    }
    if (create)
        image_write(image, &create->st_value, create_value);
}

/* Python wheels rename the libraries that they bundle: libnvrtc-672ee683.so.11.2. */
static bool is_nvrtc(const struct image *image)
{
    const char *soname = image_soname(image);
    return string_after(soname, "libnvrtc") && !strstr(soname, "builtins");
}

EXPORT unsigned la_version(UNUSED unsigned version)
{
    return 1; /* all that is used here, and what every glibc accepts */
}

EXPORT unsigned la_objopen(struct link_map *map, Lmid_t namespace, uintptr_t *cookie)
{
    if (namespace != LM_ID_BASE)
        return 0;

    struct image image = image_of_map(map);
    if (!started)
        static_tls_check(&image);
    if (!is_nvrtc(&image))
        return 0;

    for (size_t slot = 0; slot < MAX_LIBRARIES; slot++) {
        if (!cookies[slot]) {
            cookies[slot] = cookie;
            redirect(&image, slot);
            break;
        }
    }
    return 0;
}

EXPORT unsigned la_objclose(uintptr_t *cookie)
{
    for (size_t slot = 0; slot < MAX_LIBRARIES; slot++)
        if (cookies[slot] == cookie)
            cookies[slot] = NULL;
    return 0;
}

EXPORT void la_activity(UNUSED uintptr_t *cookie, unsigned activity)
{
    started |= activity == LA_ACT_CONSISTENT;
}
