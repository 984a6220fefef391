/* The LD_AUDIT module, which leads the calls of NVRTC and of OpenCL loaders to the drop-ins.
 *
 * When such a library is mapped, and before anything is bound to it, its exported symbols are
 * pointed at the thunks below. la_symbind64() would not do: it is not told of addresses taken
 * through the GOT, and a program that reached one getter directly would find nothing compiled after
 * a hit.
 *
 * This module is in every process of a job, with a C library of its own, so it does little. A
 * drop-in is loaded at the first call, among the program's libraries, where it shares their
 * environment, heap and fork handlers. */
#include "client/dropin/core/audit/static_tls.h"
#include "client/dropin/core/calls.h"
#include "client/dropin/core/settings.h"

#include <dlfcn.h>

#define EXPORT __attribute__((visibility("default")))
#define MAX_LIBRARIES 6

typedef __typeof__(jitc_redirected) dropin_function;

/* libnvrtc-builtins has a name like NVRTC's, and functions that start with "__nvrtc_builtins". */
static bool is_nvrtc_call(const char *name)
{
    const char *rest = string_after(name + strspn(name, "_"), "nvrtc");
    return rest && *rest != '_' && !string_equal(rest, "Version") &&
           !string_equal(rest, "GetErrorString") && !strstr(rest, "SupportedArchs");
}

static bool is_opencl_call(const char *name)
{
#define NAME_OF(function) #function,
    static const char *const names[] = { OPENCL_CALLS(NAME_OF) };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (string_equal(name, names[i]))
            return true;
    return false;
}

static struct dropin {
    const char *soname; /* its start: Python wheels rename, as in libnvrtc-672ee683.so.11.2 */
    bool (*takes)(const char *name);
    const char *creator; /* the call that makes a program */
    const char *module;
    dropin_function *_Atomic entry;
} dropins[] = {
    { "libnvrtc", is_nvrtc_call, "nvrtcCreateProgram", "$ORIGIN/" NVRTC_DROPIN_FILE, NULL },
    { "libOpenCL", is_opencl_call, "clCreateProgramWithSource", "$ORIGIN/" OPENCL_LAYER_FILE,
      NULL },
};

static struct slot {
    const uintptr_t *cookie; /* NULL if the slot is free */
    struct dropin *dropin;
    struct redirected_library library;
} slots[MAX_LIBRARIES];

static bool started;

static uintptr_t without_dropin(UNUSED struct redirected_library *library,
                                const struct redirected_call *call,
                                const uintptr_t args[MAX_CALL_ARGS])
{
    return call_with(call->real, args);
}

__attribute__((noinline)) static uintptr_t enter(size_t index, const uintptr_t args[MAX_CALL_ARGS])
{
    struct slot *slot = &slots[index / MAX_CALLS];
    struct dropin *dropin = slot->dropin;
    if (!dropin->entry) {
        void *handle = dlmopen(LM_ID_BASE, dropin->module, RTLD_NOW);
        void *function = handle ? dlsym(handle, "jitc_redirected") : NULL;
        dropin->entry = function ? (dropin_function *)function : without_dropin;
    }
    return dropin->entry(&slot->library, &slot->library.calls[index % MAX_CALLS], args);
}

/* clang-format off */
#define TIMES_8(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7)
#define TIMES_64(X, n) TIMES_8(X, n##0) TIMES_8(X, n##1) TIMES_8(X, n##2) TIMES_8(X, n##3) \
                       TIMES_8(X, n##4) TIMES_8(X, n##5) TIMES_8(X, n##6) TIMES_8(X, n##7)
#define EACH_OCTAL_INDEX(X) TIMES_64(X, 00) TIMES_64(X, 01) TIMES_64(X, 02) TIMES_64(X, 03) \
                            TIMES_64(X, 04) TIMES_64(X, 05)

#define DEFINE_THUNK(n)                                                                            \
    static uintptr_t thunk_##n(uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e,    \
                               uintptr_t f, uintptr_t g, uintptr_t h, uintptr_t i)                 \
    {                                                                                              \
        return enter(n, (const uintptr_t[]){ a, b, c, d, e, f, g, h, i });                         \
    }
#define NAME_THUNK(n) thunk_##n,

EACH_OCTAL_INDEX(DEFINE_THUNK)
static any_function *const thunks[] = { EACH_OCTAL_INDEX(NAME_THUNK) };
/* clang-format on */
_Static_assert(COUNT_OF(thunks) == MAX_LIBRARIES * MAX_CALLS, "a thunk for each call");

/* Redirects either the creator or all the other calls. Returns whether it could. */
static bool redirect(const struct image *image, struct slot *slot, bool creator)
{
    struct redirected_library *library = &slot->library;
    size_t count;
    Elf64_Sym *symbols = image_symbols(image, &count);
    for (Elf64_Sym *symbol = symbols; symbol < symbols + count; symbol++) {
        const char *name = image_string(image, symbol->st_name);
        if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC || symbol->st_shndx == SHN_UNDEF ||
            !slot->dropin->takes(name) || string_equal(name, slot->dropin->creator) != creator)
            continue;
        if (library->call_count == MAX_CALLS)
            return false;

        any_function *thunk = thunks[(size_t)(slot - slots) * MAX_CALLS + library->call_count];
        library->calls[library->call_count++] =
            (struct redirected_call){ name, (any_function *)(image->base + symbol->st_value) };
        if (image_write(image, &symbol->st_value, (uintptr_t)thunk - image->base) < 0)
            return false;
    }
    return true;
}

static struct slot *slot_with(const uintptr_t *cookie)
{
    for (size_t i = 0; i < MAX_LIBRARIES; i++)
        if (slots[i].cookie == cookie)
            return &slots[i];
    return NULL;
}

static void take_over(const struct image *image, struct dropin *dropin, const uintptr_t *cookie)
{
    struct slot *slot = slot_with(NULL);
    if (!slot)
        return;

    /* All calls or none, so the creator goes last: a drop-in serves only what it saw made. */
    *slot = (struct slot){ .cookie = cookie, .dropin = dropin };
    if (redirect(image, slot, false))
        redirect(image, slot, true);
    if (slot->library.call_count == 0)
        slot->cookie = NULL;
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
    for (size_t i = 0; i < COUNT_OF(dropins); i++)
        if (string_after(image_soname(&image), dropins[i].soname))
            take_over(&image, &dropins[i], cookie);
    return 0;
}

EXPORT unsigned la_objclose(uintptr_t *cookie)
{
    struct slot *slot = slot_with(cookie);
    if (slot)
        slot->cookie = NULL;
    return 0;
}

EXPORT void la_activity(UNUSED uintptr_t *cookie, unsigned activity)
{
    started |= activity == LA_ACT_CONSISTENT;
}
