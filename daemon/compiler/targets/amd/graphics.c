/* AMD's graphics ABIs. Mesa and PAL load a relocatable object and set the hardware up from what
 * LLVM puts in it: a section of register values for Mesa, a MessagePack note for PAL. */
#include "daemon/compiler/targets/amd/amd.h"
#include "daemon/compiler/targets/elf.h"

#define STT_AMDGPU_HSA_KERNEL 10
#define BITS(value, first, count) (((value) >> (first)) & ((1U << (count)) - 1))

/* .AMDGPU.config has pairs of a register and a value. A function's pairs end with SPILLED_VGPRS. */
enum config_register {
    SPI_SHADER_PGM_RSRC1_PS = 0xb028,
    SPI_SHADER_PGM_RSRC1_VS = 0xb128,
    SPI_SHADER_PGM_RSRC1_GS = 0xb228,
    SPI_SHADER_PGM_RSRC1_ES = 0xb328,
    SPI_SHADER_PGM_RSRC1_HS = 0xb428,
    SPI_SHADER_PGM_RSRC1_LS = 0xb528,
    COMPUTE_PGM_RSRC1 = 0xb848,
    COMPUTE_PGM_RSRC2 = 0xb84c,
    COMPUTE_TMPRING_SIZE = 0xb860,
    SPI_TMPRING_SIZE = 0x286e8,
    SPILLED_SGPRS = 0x4,
    SPILLED_VGPRS = 0x8,
};

struct config_pair {
    uint32_t name;
    uint32_t value;
};

/* The units in which a chip's registers count. */
struct granules {
    uint32_t vector_registers;
    uint32_t scalar_registers; /* 0 where every wave gets them all */
    uint32_t local_bytes;
    uint32_t scratch_bytes; /* of a wave */
};

static struct granules granules_of(const struct compilation *comp)
{
    const struct amd_settings *settings = comp->backend_state;
    const char *chip = settings->chip.name;
    bool has_accumulators = string_equal(chip, "gfx90a") || string_after(chip, "gfx94") ||
                            string_after(chip, "gfx95") || string_after(chip, "gfx9-4");
    struct granules granules = {
        .vector_registers = has_accumulators || comp->target.wave_size == 32 ? 8 : 4,
        .scalar_registers = settings->chip.generation < 10 ? 8 : 0,
        .local_bytes = string_after(chip, "gfx95") ? 1280 : 512,
        .scratch_bytes = settings->chip.generation < 11 ? 1024 : 256,
    };
    if (string_after(chip, "gfx125")) {
        granules.vector_registers = 16;
        granules.local_bytes = 2048;
    }
    return granules;
}

static void read_pair(struct granules granules, struct config_pair pair, jitc_kernel *kernel)
{
    switch (pair.name) {
    case SPI_SHADER_PGM_RSRC1_PS:
    case SPI_SHADER_PGM_RSRC1_VS:
    case SPI_SHADER_PGM_RSRC1_GS:
    case SPI_SHADER_PGM_RSRC1_ES:
    case SPI_SHADER_PGM_RSRC1_HS:
    case SPI_SHADER_PGM_RSRC1_LS:
    case COMPUTE_PGM_RSRC1:
        kernel->vector_registers = (BITS(pair.value, 0, 6) + 1) * granules.vector_registers;
        kernel->scalar_registers = (BITS(pair.value, 6, 4) + 1) * granules.scalar_registers;
        break;
    case COMPUTE_PGM_RSRC2:
        kernel->local_memory = BITS(pair.value, 15, 9) * granules.local_bytes;
        break;
    case COMPUTE_TMPRING_SIZE:
    case SPI_TMPRING_SIZE:
        kernel->private_memory = (pair.value >> 12) * granules.scratch_bytes / kernel->wave_size;
        break;
    case SPILLED_SGPRS:
        kernel->scalar_spills = pair.value;
        break;
    case SPILLED_VGPRS:
        kernel->vector_spills = pair.value;
        break;
    default:
        break;
    }
}

/* The functions' pairs are in the order of their code, which for a shader may be empty. */
static size_t functions_before(Elf *elf, const jitc_kernel *kernel)
{
    Elf_Data *symbols = elf_getdata(elf_find_section(elf, ".symtab"), NULL);
    size_t count = 0;
    GElf_Sym symbol;
    GElf_Shdr home;
    for (int i = 0; gelf_getsym(symbols, i, &symbol); i++) {
        int type = GELF_ST_TYPE(symbol.st_info);
        if ((type != STT_FUNC && type != STT_AMDGPU_HSA_KERNEL) || symbol.st_shndx == SHN_UNDEF ||
            !gelf_getshdr(elf_getscn(elf, symbol.st_shndx), &home))
            continue;
        uint64_t offset = home.sh_offset + symbol.st_value;
        count += offset < kernel->code_offset ||
                 (offset == kernel->code_offset && symbol.st_size < kernel->code_size);
    }
    return count;
}

static void read_mesa_config(struct compilation *comp, Elf *elf, jitc_kernel *kernel)
{
    Elf_Data *config = elf_getdata(elf_find_section(elf, ".AMDGPU.config"), NULL);
    struct granules granules = granules_of(comp);
    size_t wanted = functions_before(elf, kernel);
    struct config_pair pair;
    for (size_t at = 0, run = 0; config && at + sizeof(pair) <= config->d_size;
         at += sizeof(pair)) {
        memcpy(&pair, (const char *)config->d_buf + at, sizeof(pair));
        if (run == wanted)
            read_pair(granules, pair, kernel);
        run += pair.name == SPILLED_VGPRS;
    }
}

/* Before version 3, the note has a compute shader's local memory only among its registers. */
static void read_pal_registers(struct compilation *comp, msgpack_object registers,
                               jitc_kernel *kernel)
{
    for (size_t i = 0; registers.type == MSGPACK_OBJECT_MAP && i < registers.via.map.size; i++) {
        const msgpack_object_kv *entry = &registers.via.map.ptr[i];
        struct config_pair pair = { COMPUTE_PGM_RSRC2, (uint32_t)entry->val.via.u64 };
        if (entry->key.via.u64 == pair.name / sizeof(uint32_t))
            read_pair(granules_of(comp), pair, kernel);
    }
}

static void read_pal_note(struct compilation *comp, msgpack_object note, jitc_kernel *kernel)
{
    msgpack_object_array pipelines = amd_note_array(note, "amdpal.pipelines");
    if (pipelines.size == 0)
        return;
    msgpack_object stages = amd_note_member(pipelines.ptr[0], ".hardware_stages");
    for (size_t i = 0; stages.type == MSGPACK_OBJECT_MAP && i < stages.via.map.size; i++) {
        msgpack_object stage = stages.via.map.ptr[i].val;
        msgpack_object symbol = amd_note_member(stage, ".entry_point_symbol");
        if (symbol.type != MSGPACK_OBJECT_STR ||
            !span_equal(span_of(symbol.via.str.ptr, symbol.via.str.size),
                        span_of_string(kernel->symbol)))
            continue;
        kernel->vector_registers = amd_note_number(stage, ".vgpr_count");
        kernel->scalar_registers = amd_note_number(stage, ".sgpr_count");
        kernel->local_memory = amd_note_number(stage, ".lds_size");
        kernel->private_memory = amd_note_number(stage, ".scratch_memory_size");
    }
    if (kernel->stage == JITC_STAGE_COMPUTE)
        read_pal_registers(comp, amd_note_member(pipelines.ptr[0], ".registers"), kernel);
}

/* A shader's arguments arrive in registers. */
static void forget_argument_block(jitc_kernel *kernel)
{
    kernel->args_size = 0;
    for (size_t i = 0; i < kernel->arg_count; i++)
        kernel_arg(kernel, i)->offset = 0;
}

static int reflect(struct compilation *comp, struct span binary)
{
    CLEANUP(elf_endp) Elf *elf = elf_open_bytes(binary);
    int r = elf_locate_kernels(comp, elf);
    msgpack_object note;
    bool has_note = amd_note_read(comp, binary, &note);
    for (size_t i = 0; r == 0 && i < comp->program.kernel_count; i++) {
        jitc_kernel *kernel = compilation_kernel(comp, i);
        if (kernel->stage != JITC_STAGE_KERNEL)
            forget_argument_block(kernel);
        if (has_note)
            read_pal_note(comp, note, kernel);
        else
            read_mesa_config(comp, elf, kernel);
    }
    return r;
}

void amd_use_for_graphics(struct compilation *comp)
{
    struct backend *backend = ARENA_NEW(&comp->arena, struct backend, 1);
    *backend = (struct backend){ .name = comp->backend->name, .reflect = reflect };
    comp->backend = backend;
    comp->target.stays_whole = true;

    /* The builtins would look for the hidden arguments where HSA puts them. */
    comp->target.builtins = (struct builtins){ 0 };
    comp->target.missing_builtin_advice = "builtin libraries are linked only for amdgcn-amd-amdhsa";
}
