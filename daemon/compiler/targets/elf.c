#include "daemon/compiler/targets/elf.h"

#include <uthash.h>

Elf *elf_open_bytes(struct span bytes)
{
    elf_version(EV_CURRENT);
    CLEANUP(elf_endp) Elf *elf = elf_memory((char *)bytes.data, bytes.size);
    return elf && elf_kind(elf) == ELF_K_ELF ? MOVE(elf) : NULL;
}

Elf_Scn *elf_find_section(Elf *elf, const char *name)
{
    size_t names = 0;
    if (elf_getshdrstrndx(elf, &names) < 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        const char *found =
            gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;
        if (found && string_equal(found, name))
            return section;
    }
    return NULL;
}

struct symbol {
    const char *name;
    uint64_t offset; /* in the file */
    uint64_t size;
    UT_hash_handle hh;
};

static struct symbol *read_symbols(struct compilation *comp, Elf *elf)
{
    struct symbol *table = NULL;
    Elf_Scn *section = elf_find_section(elf, ".symtab");
    Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
    GElf_Shdr header;
    if (!data || !gelf_getshdr(section, &header))
        return NULL;

    GElf_Sym entry;
    for (int i = 0; gelf_getsym(data, i, &entry); i++) {
        const char *name = elf_strptr(elf, header.sh_link, entry.st_name);
        GElf_Shdr home;
        if (!name || GELF_ST_BIND(entry.st_info) == STB_LOCAL || entry.st_shndx == SHN_UNDEF ||
            !gelf_getshdr(elf_getscn(elf, entry.st_shndx), &home))
            continue;
        struct symbol *symbol = ARENA_NEW(&comp->arena, struct symbol, 1);
        *symbol = (struct symbol){ .name = name,
                                   .offset = home.sh_offset + entry.st_value - home.sh_addr,
                                   .size = entry.st_size };
        HASH_ADD_STR(table, name, symbol);
    }
    return table;
}

static struct symbol *find_symbol(struct symbol *table, const char *name)
{
    struct symbol *symbol = NULL;
    HASH_FIND_STR(table, name, symbol);
    return symbol;
}

static int locate_kernel(struct compilation *comp, struct symbol *table, jitc_kernel *kernel)
{
    bool has_descriptor = !string_is_empty(kernel->descriptor);
    struct symbol *code = find_symbol(table, kernel->symbol);
    struct symbol *descriptor = has_descriptor ? find_symbol(table, kernel->descriptor) : NULL;
    if (!code || (has_descriptor && !descriptor))
        return compilation_reject(comp, "the binary lacks the kernel '%s'", kernel->name);

    kernel->code_offset = code->offset;
    kernel->code_size = code->size;
    kernel->descriptor_offset = descriptor ? descriptor->offset : 0;
    return 0;
}

int elf_locate_kernels(struct compilation *comp, Elf *elf)
{
    struct symbol *table = read_symbols(comp, elf);
    int r = 0;
    for (size_t i = 0; r == 0 && i < comp->program.kernel_count; i++)
        r = locate_kernel(comp, table, compilation_kernel(comp, i));
    HASH_CLEAR(hh, table);
    return r;
}
