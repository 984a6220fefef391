/* Each unit's object has a note that describes its own kernels. lld would keep them all, and ROCm
 * then drops kernels if two have a printf table. So the first object gets one note for the whole
 * program, and the others lose theirs. */
#include "daemon/compiler/targets/amd/amd.h"

#include "daemon/compiler/targets/elf.h"
#include "daemon/compiler/targets/linker.h"

#define NOTE_OWNER "AMDGPU"
#define NT_AMDGPU_METADATA 32
#define KERNELS_KEY "amdhsa.kernels"

static struct span find_note(Elf *elf)
{
    Elf_Scn *section = elf ? elf_find_section(elf, ".note") : NULL;
    Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
    GElf_Nhdr header;
    size_t owner = 0, body = 0;
    for (size_t at = 0; data && (at = gelf_getnote(data, at, &header, &owner, &body)) > 0;)
        if (header.n_type == NT_AMDGPU_METADATA)
            return span_of((const char *)data->d_buf + body, header.n_descsz);
    return span_of(NULL, 0);
}

bool amd_note_read(struct compilation *comp, struct span bytes, msgpack_object *ret_note)
{
    CLEANUP(elf_endp) Elf *elf = elf_open_bytes(bytes);
    struct span note = find_note(elf);
    if (!note.data)
        return false;
    const char *copy = arena_copy(&comp->arena, note.data, note.size);
    return msgpack_unpack(copy, note.size, NULL, comp->arena.zone, ret_note) ==
               MSGPACK_UNPACK_SUCCESS &&
           ret_note->type == MSGPACK_OBJECT_MAP;
}

static bool is_string(msgpack_object object, const char *text)
{
    return object.type == MSGPACK_OBJECT_STR &&
           span_equal(span_of(object.via.str.ptr, object.via.str.size), span_of_string(text));
}

msgpack_object amd_note_member(msgpack_object map, const char *key)
{
    for (size_t i = 0; map.type == MSGPACK_OBJECT_MAP && i < map.via.map.size; i++)
        if (is_string(map.via.map.ptr[i].key, key))
            return map.via.map.ptr[i].val;
    return (msgpack_object){ .type = MSGPACK_OBJECT_NIL };
}

uint32_t amd_note_number(msgpack_object map, const char *key)
{
    msgpack_object value = amd_note_member(map, key);
    if (value.type == MSGPACK_OBJECT_BOOLEAN)
        return value.via.boolean;
    return value.type == MSGPACK_OBJECT_POSITIVE_INTEGER ? (uint32_t)value.via.u64 : 0;
}

static int pack_into(void *buffer, const char *data, size_t size)
{
    buffer_add(buffer, data, size);
    return 0;
}

static void pack_printf_table(msgpack_packer *packer, const jitc_program *program)
{
    msgpack_pack_str_with_body(packer, "amdhsa.printf", strlen("amdhsa.printf"));
    msgpack_pack_array(packer, program->printf_format_count);
    for (size_t i = 0; i < program->printf_format_count; i++) {
        CLEANUP(buffer_free) struct buffer row = { 0 };
        amd_printf_table_row(program->printf_formats[i], &row);
        msgpack_pack_str_with_body(packer, row.data, row.size);
    }
}

static void pack_kernels(msgpack_packer *packer, const msgpack_object *notes, size_t count)
{
    size_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += amd_note_array(notes[i], KERNELS_KEY).size;
    msgpack_pack_array(packer, total);
    for (size_t i = 0; i < count; i++) {
        msgpack_object_array kernels = amd_note_array(notes[i], KERNELS_KEY);
        for (size_t k = 0; k < kernels.size; k++)
            msgpack_pack_object(packer, kernels.ptr[k]);
    }
}

msgpack_object_array amd_note_array(msgpack_object map, const char *key)
{
    msgpack_object member = amd_note_member(map, key);
    return member.type == MSGPACK_OBJECT_ARRAY ? member.via.array : (msgpack_object_array){ 0 };
}

/* The notes agree on all but their kernels. */
static void pack_merged(const jitc_program *program, const msgpack_object *notes, size_t count,
                        struct buffer *out)
{
    msgpack_packer packer;
    msgpack_packer_init(&packer, out, pack_into);
    msgpack_object_map first = notes[0].via.map;
    bool adds_table = program->printf_format_count > 0;
    bool has_table = amd_note_member(notes[0], "amdhsa.printf").type != MSGPACK_OBJECT_NIL;

    msgpack_pack_map(&packer, first.size - has_table + adds_table);
    for (size_t i = 0; i < first.size; i++) {
        if (is_string(first.ptr[i].key, "amdhsa.printf"))
            continue;
        msgpack_pack_object(&packer, first.ptr[i].key);
        if (is_string(first.ptr[i].key, KERNELS_KEY))
            pack_kernels(&packer, notes, count);
        else
            msgpack_pack_object(&packer, first.ptr[i].val);
    }
    if (adds_table)
        pack_printf_table(&packer, program);
}

/* Returns a copy of @object with @metadata as its note, or with no note if that is empty. The new
 * note goes at the end of the file, and the section's header is pointed at it. */
static struct span replace_note(struct compilation *comp, struct span object, struct span metadata)
{
    Elf64_Nhdr note = { sizeof(NOTE_OWNER), (Elf64_Word)metadata.size, NT_AMDGPU_METADATA };
    size_t start = ALIGN_UP(object.size, 4);
    size_t body = start + sizeof(note) + ALIGN_UP(sizeof(NOTE_OWNER), 4);
    size_t end = body + ALIGN_UP(metadata.size, 4);
    char *copy = memcpy(ARENA_NEW(&comp->arena, char, end), object.data, object.size);

    CLEANUP(elf_endp) Elf *elf = elf_open_bytes(object);
    Elf64_Shdr *section = (Elf64_Shdr *)(copy + elf64_getehdr(elf)->e_shoff) +
                          elf_ndxscn(elf_find_section(elf, ".note"));
    if (metadata.size == 0) {
        section->sh_flags |= SHF_EXCLUDE;
        return span_of(copy, object.size);
    }
    memcpy(mempcpy(copy + start, &note, sizeof(note)), NOTE_OWNER, sizeof(NOTE_OWNER));
    memcpy(copy + body, metadata.data, metadata.size);
    section->sh_offset = start;
    section->sh_size = end - start;
    return span_of(copy, end);
}

int amd_link(struct compilation *comp, const struct span *objects, size_t count,
             struct buffer *binary)
{
    static const char *const args[] = { "--no-undefined", NULL };
    if (count == 1 && comp->program.printf_format_count == 0)
        return linker_link(comp, args, objects, count, binary);

    msgpack_object *notes = ARENA_NEW(&comp->arena, msgpack_object, count);
    for (size_t i = 0; i < count; i++)
        if (!amd_note_read(comp, objects[i], &notes[i]))
            return compilation_reject(comp, "the code object has no HSA metadata");
    CLEANUP(buffer_free) struct buffer merged = { 0 };
    pack_merged(&comp->program, notes, count, &merged);

    struct span *changed = ARENA_NEW(&comp->arena, struct span, count);
    for (size_t i = 0; i < count; i++)
        changed[i] =
            replace_note(comp, objects[i], i == 0 ? buffer_span(&merged) : span_of(NULL, 0));
    return linker_link(comp, args, changed, count, binary);
}
