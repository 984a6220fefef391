#include "proto/base/build_id.h"

#include <criterion/criterion.h>

static const struct {
    ElfW(Nhdr) other;
    char other_name[4], other_value[4];
    ElfW(Nhdr) id;
    char id_name[4], id_value[4];
} notes = { { 4, 4, NT_GNU_BUILD_ID }, "Go", "not", { 4, 3, NT_GNU_BUILD_ID }, "GNU", "abc" };

Test(build_id, is_the_note_of_gnu_and_only_when_whole)
{
    size_t whole = sizeof(notes) - 1;
    cr_expect(span_equal(build_id_in_notes(span_of(&notes, whole), 4), span_of_string("abc")));
    for (size_t size = 0; size < whole; size++)
        cr_expect_null(build_id_in_notes(span_of(&notes, size), 4).data);
}

static int find_in_program(struct dl_phdr_info *object, UNUSED size_t size, void *ret_id)
{
    *(struct span *)ret_id =
        build_id_of_loaded(object->dlpi_addr, object->dlpi_phdr, object->dlpi_phnum);
    return 1;
}

Test(build_id, is_found_in_this_program)
{
    struct span id = { 0 };
    dl_iterate_phdr(find_in_program, &id);
    cr_expect_geq(id.size, 8);
}
