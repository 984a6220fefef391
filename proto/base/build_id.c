#include "proto/base/build_id.h"

struct span build_id_in_notes(struct span notes, size_t alignment)
{
    const char *bytes = notes.data;
    size_t step = alignment == 8 ? 8 : 4;
    ElfW(Nhdr) note;
    for (size_t at = 0; at + sizeof(note) <= notes.size;) {
        memcpy(&note, bytes + at, sizeof(note));
        size_t name_at = at + sizeof(note);
        size_t value_at = ALIGN_UP(name_at + note.n_namesz, step);
        if (value_at + note.n_descsz > notes.size)
            break;
        if (note.n_type == NT_GNU_BUILD_ID && note.n_descsz > 0 &&
            span_equal(span_of(bytes + name_at, note.n_namesz), span_of("GNU", sizeof("GNU"))))
            return span_of(bytes + value_at, note.n_descsz);
        at = ALIGN_UP(value_at + note.n_descsz, step);
    }
    return span_of(NULL, 0);
}

struct span build_id_of_loaded(uintptr_t base, const ElfW(Phdr) * segments, size_t count)
{
    struct span id = { 0 };
    for (const ElfW(Phdr) *segment = segments; segment < segments + count && !id.data; segment++)
        if (segment->p_type == PT_NOTE)
            id = build_id_in_notes(
                span_of((const void *)(base + segment->p_vaddr), segment->p_filesz),
                segment->p_align);
    return id;
}
