#include "client/dropin/core/audit/static_tls.h"

#include "client/dropin/core/settings.h"

#include <limits.h>
#include <sys/auxv.h>

/* The reserve is about 1,700 bytes, and libraries that are opened later need it too. */
#define BUDGET_BYTES 768
#define SMALL_BYTES 64

static char **arguments;
static char **environment;

__attribute__((constructor)) static void keep_arguments(UNUSED int argc, char **argv, char **envp)
{
    arguments = argv;
    environment = envp;
}

static bool defines_thread_local(const struct image *image, const char *name)
{
    size_t count;
    const Elf64_Sym *symbols = image_symbols(image, &count);
    for (size_t i = 0; i < count; i++)
        if (ELF64_ST_TYPE(symbols[i].st_info) == STT_TLS && symbols[i].st_shndx != SHN_UNDEF &&
            string_equal(image_string(image, symbols[i].st_name), name))
            return true;
    return false;
}

/* A program reaches a library's thread-local variables at a fixed offset, whatever that says. */
static bool shares_thread_local(const struct image *program, const struct image *library)
{
    const Elf64_Sym *symbols = image_table(program, DT_SYMTAB);
    const Elf64_Rela *table = image_table(program, DT_RELA);
    size_t count = image_value(program, DT_RELASZ) / sizeof(*table);
    for (size_t i = image_value(program, DT_RELACOUNT); i < count; i++) {
        const Elf64_Sym *symbol = &symbols[ELF64_R_SYM(table[i].r_info)];
        if (ELF64_ST_TYPE(symbol->st_info) == STT_TLS &&
            defines_thread_local(library, image_string(program, symbol->st_name)))
            return true;
    }
    return false;
}

/* Removes this module from the list @paths, in place. Returns whether it was there. */
static bool remove_module(char *paths)
{
    char *name = strstr(paths, AUDIT_FILE);
    if (!name)
        return false;

    const char *next = name + strlen(AUDIT_FILE);
    while (name > paths && name[-1] != ':')
        name--;
    memmove(name, next, strlen(next) + 1);
    return true;
}

static void restart_without_module(void)
{
    bool removed = false;
    for (char **entry = environment; *entry; entry++)
        if (string_after(*entry, "LD_AUDIT="))
            removed |= remove_module(*entry + strlen("LD_AUDIT="));

    /* Not the link itself, which would name the process "exe". AT_BASE is 0 if the dynamic linker
     * was run as a command, whose own arguments are gone by now. */
    char path[PATH_MAX] = "";
    if (removed && getauxval(AT_BASE) && readlink("/proc/self/exe", path, sizeof(path) - 1) > 0)
        execve(path, arguments, environment);
}

void static_tls_check(const struct image *image)
{
    static struct image program;
    static uint64_t needed_bytes;
    if (!program.dynamic) {
        program = *image;
        return;
    }

    const Elf64_Phdr *tls = image_segment(image, PT_TLS);
    if (tls && (image_value(image, DT_FLAGS) & DF_STATIC_TLS ||
                (tls->p_memsz > SMALL_BYTES && shares_thread_local(&program, image))))
        needed_bytes += tls->p_memsz;
    if (needed_bytes > BUDGET_BYTES)
        restart_without_module();
}
