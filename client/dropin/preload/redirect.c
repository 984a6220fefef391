#include "client/dropin/preload/redirect.h"

#include "client/dropin/core/settings.h"
#include "client/dropin/preload/glibc.h"
#include "client/lib/events.h"

#include <limits.h>
#include <stdio.h>

#define MAX_LIBRARIES 32
#define MAX_CALLS 1024

static struct slot {
    const struct route *route; /* NULL if the slot is free */
    const Elf64_Dyn *dynamic;  /* tells this library from the others that are loaded */
    adapter_function *_Atomic adapter;
    struct redirected_library library;
} slots[MAX_LIBRARIES];

/* Each library has a run of these, and the thunk with the same index leads to the call. */
static struct redirected_call calls[MAX_CALLS];
static struct slot *owners[MAX_CALLS];

static uintptr_t without_adapter(UNUSED struct redirected_library *library,
                                 const struct redirected_call *call,
                                 const uintptr_t args[MAX_CALL_ARGS])
{
    return call_with(call->real, args);
}

/* The adapters are beside this module. "$ORIGIN" would not find them in a program with a sanitizer,
 * whose runtime calls dlopen() on our behalf. */
static adapter_function *load_adapter(const struct route *route)
{
    Dl_info self;
    CLEANUP(freep) char *module = dladdr(slots, &self) ? realpath(self.dli_fname, NULL) : NULL;
    CLEANUP(freep) char *path = NULL;
    if (module &&
        asprintf(&path, "%.*s" DROPINS_FILE, (int)(basename(module) - module), module) < 0)
        path = NULL;

    void *handle = path ? dlopen(path, RTLD_NOW) : NULL;
    void *adapter = handle ? dlsym(handle, route->adapter) : NULL;
    if (!adapter)
        event_add(EVENT_UNREACHED, "%s: %s", route->name, dlerror() ?: "jitc's files are gone");
    return adapter ? (adapter_function *)adapter : without_adapter;
}

__attribute__((noinline)) static uintptr_t enter(size_t index, const uintptr_t args[MAX_CALL_ARGS])
{
    struct slot *slot = owners[index];
    if (!slot->adapter)
        slot->adapter = load_adapter(slot->route);
    return slot->adapter(&slot->library, &calls[index], args);
}

/* clang-format off */
#define TIMES_8(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7)
#define TIMES_64(X, n) TIMES_8(X, n##0) TIMES_8(X, n##1) TIMES_8(X, n##2) TIMES_8(X, n##3) \
                       TIMES_8(X, n##4) TIMES_8(X, n##5) TIMES_8(X, n##6) TIMES_8(X, n##7)
#define TIMES_512(X, n) TIMES_64(X, n##0) TIMES_64(X, n##1) TIMES_64(X, n##2) TIMES_64(X, n##3) \
                        TIMES_64(X, n##4) TIMES_64(X, n##5) TIMES_64(X, n##6) TIMES_64(X, n##7)
#define EACH_OCTAL_INDEX(X) TIMES_512(X, 00) TIMES_512(X, 01)

#define DEFINE_THUNK(n)                                                                            \
    static uintptr_t thunk_##n(uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e,    \
                               uintptr_t f, uintptr_t g, uintptr_t h, uintptr_t i)                 \
    {                                                                                              \
        return enter(n, (const uintptr_t[]){ a, b, c, d, e, f, g, h, i });                         \
    }
#define CASE_OF_THUNK(n) case n: return (uintptr_t)thunk_##n;

EACH_OCTAL_INDEX(DEFINE_THUNK)

/* A table of the thunks would have to be relocated at the start of every process. */
static uintptr_t thunk_of(const struct redirected_call *call)
{
    switch (call - calls) {
    EACH_OCTAL_INDEX(CASE_OF_THUNK)
    default: return 0;
    }
}
/* clang-format on */

/* Fills in @ret_call, and returns whether @route takes @symbol. */
static bool take_symbol(const struct route *route, const struct image *image,
                        const Elf64_Sym *symbol, struct redirected_call *ret_call)
{
    if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC || symbol->st_shndx == SHN_UNDEF)
        return false;

    const char *whole = image_string(image, symbol->st_name);
    const char *name = whole + strspn(whole, "_");
    const char *version = strchrnul(name, '_');
    if (version[strspn(version, "_0123456789")] || version - name >= (long)sizeof(ret_call->name))
        return false;

    *ret_call =
        (struct redirected_call){ .symbol = whole,
                                  .version = version,
                                  .real = (any_function *)(image->base + symbol->st_value) };
    memcpy(ret_call->name, name, (size_t)(version - name));
    for (const char *const *wanted = route->calls; *wanted; wanted++) {
        size_t size = strcspn(*wanted, "*");
        if (strncmp(ret_call->name, *wanted, size + !(*wanted)[size]) == 0)
            return true;
    }
    return false;
}

#define FOREACH_CALL(route, image, symbol, call)                                                   \
    size_t symbol_count;                                                                           \
    struct redirected_call call;                                                                   \
    for (Elf64_Sym *symbol = image_symbols(image, &symbol_count); symbol_count-- > 0; symbol++)    \
        if (take_symbol(route, image, symbol, &call))

bool route_leads_from(const struct route *route, const struct image *image)
{
    if (!string_after(image_soname(image), route->soname))
        return false;
    FOREACH_CALL(route, image, symbol, call)
    if (string_equal(call.name, route->creator))
        return true;
    return false;
}

/* A library that is unloaded and loaded again may get the same address, but has its own symbols
 * again. One that could not be redirected is known by its address alone. */
static bool is_in(const struct slot *slot, const struct image *image)
{
    if (!slot->route || slot->dynamic != image->dynamic)
        return false;
    FOREACH_CALL(slot->route, image, symbol, call)
    if ((uintptr_t)call.real == thunk_of(slot->library.calls))
        return true;
    return slot->library.call_count == 0;
}

bool redirect_knows(const struct image *image)
{
    for (size_t i = 0; i < MAX_LIBRARIES; i++)
        if (is_in(&slots[i], image))
            return true;
    return false;
}

static int find_library_of(struct dl_phdr_info *info, UNUSED size_t size, void *slot)
{
    struct image image = image_of_info(info);
    return is_in(slot, &image);
}

void redirect_forget_unloaded(void)
{
    for (struct slot *slot = slots; slot < slots + MAX_LIBRARIES; slot++) {
        if (!slot->route || dl_iterate_phdr(find_library_of, slot))
            continue;
        for (size_t i = 0; i < slot->library.call_count; i++)
            owners[slot->library.calls - calls + (long)i] = NULL;
        slot->route = NULL;
    }
}

static struct redirected_call *find_room(const struct route *route, const struct image *image)
{
    size_t needed = 0;
    FOREACH_CALL(route, image, symbol, call)
    needed++;
    for (size_t i = 0, free_count = 0; i < MAX_CALLS; i++) {
        free_count = owners[i] ? 0 : free_count + 1;
        if (free_count == needed)
            return &calls[i + 1 - needed];
    }
    return NULL;
}

/* Redirects the symbols of either the creator or all the other calls. Returns whether it could. */
static bool redirect_symbols(struct slot *slot, const struct image *image, bool creator)
{
    FOREACH_CALL(slot->route, image, symbol, call)
    {
        if (string_equal(call.name, slot->route->creator) != creator)
            continue;
        struct redirected_call *added = &slot->library.calls[slot->library.call_count];
        *added = call;
        owners[added - calls] = slot;
        if (image_write(image, &symbol->st_value, thunk_of(added) - image->base) < 0) {
            owners[added - calls] = NULL;
            return false;
        }
        slot->library.call_count++;
    }
    return true;
}

struct rebinding {
    const struct slot *slot;
    struct span code; /* the addresses of the library's functions are in this range */
};

static int rebind_import(const struct image *image, UNUSED const char *name, uint64_t *word,
                         void *context)
{
    const struct rebinding *rebinding = context;
    const struct slot *slot = rebinding->slot;
    if (*word - (uintptr_t)rebinding->code.data >= rebinding->code.size)
        return 0;
    for (size_t i = 0; i < slot->library.call_count; i++) {
        const struct redirected_call *call = &slot->library.calls[i];
        if (*word == (uintptr_t)call->real)
            return image_write(image, word, thunk_of(call));
    }
    return 0;
}

static int rebind_imports(struct dl_phdr_info *info, UNUSED size_t size, void *rebinding)
{
    struct image image = image_of_info(info);
    return image_visit_imports(&image, rebind_import, rebinding);
}

static bool redirect_calls(struct slot *slot, const struct image *image, bool creator)
{
    if (!redirect_symbols(slot, image, creator))
        return false;
    if (slot->library.call_count == 0)
        return true;

    const Elf64_Phdr *code = image_segment_at(image, (const void *)slot->library.calls->real);
    struct rebinding rebinding = { slot, span_of((const void *)(image->base + code->p_vaddr),
                                                 code->p_memsz) };
    return dl_iterate_phdr(rebind_imports, &rebinding) == 0;
}

/* Returns NULL, or why the library is not reached. */
static const char *redirect(const struct route *route, const struct image *image,
                            adapter_function *adapter)
{
    struct slot *slot = slots;
    while (slot < slots + MAX_LIBRARIES && slot->route)
        slot++;
    if (slot == slots + MAX_LIBRARIES)
        return "too many compilers are loaded";

    *slot = (struct slot){ route, image->dynamic, adapter, { .calls = find_room(route, image) } };
    if (!slot->library.calls)
        return "too many compilers are loaded";

    /* An adapter serves only the objects that it saw made. The creator goes last, so that after a
     * failure nothing is served to a program that would ask the real library for the outputs. */
    return redirect_calls(slot, image, false) && redirect_calls(slot, image, true)
               ? NULL
               : "its symbols cannot be changed";
}

/* Programs find a compiler's installation by asking dladdr() about one of its functions. */
static uintptr_t locate_address(UNUSED struct redirected_library *library,
                                const struct redirected_call *call,
                                const uintptr_t args[MAX_CALL_ARGS])
{
    const struct redirected_call *meant = calls;
    while (meant < calls + MAX_CALLS && !(owners[meant - calls] && thunk_of(meant) == args[0]))
        meant++;
    if (meant == calls + MAX_CALLS)
        return call_with(call->real, args);

    uintptr_t found = call->real((uintptr_t)meant->real, args[1], args[2], args[3], 0, 0, 0, 0, 0);
    if ((int)found) {
        ((Dl_info *)args[1])->dli_sname = meant->symbol;
        ((Dl_info *)args[1])->dli_saddr = (void *)args[0];
    }
    return found;
}

/* dladdr() is redirected like a compiler's call, because Python asks the C library's own handle. */
static int redirect_dladdr(struct dl_phdr_info *info, UNUSED size_t size, UNUSED void *context)
{
    static const char *const names[] = { "dladdr*", NULL };
    static const struct route routes[] = {
        { .soname = "libc.so.", .creator = "dladdr", .calls = names },
        { .soname = "libdl.so.", .creator = "dladdr", .calls = names }, /* before glibc 2.34 */
    };
    struct image image = image_of_info(info);
    for (size_t i = 0; i < COUNT_OF(routes); i++)
        if (route_leads_from(&routes[i], &image))
            redirect(&routes[i], &image, locate_address);
    return 0;
}

void redirect_library(const struct route *route, const struct image *image)
{
    static bool has_thunks;
    const char *reason = redirect(route, image, NULL);
    if (reason)
        event_add(EVENT_UNREACHED, "%s: %s", route->name, reason);
    else if (!has_thunks)
        dl_iterate_phdr(redirect_dladdr, NULL);
    has_thunks |= !reason;
}
