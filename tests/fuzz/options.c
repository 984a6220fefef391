/* Any text either parses or is refused with a reason, and any word survives being quoted. */
#include "daemon/compiler/pipeline/options.h"
#include "proto/base/buffer.h"

#include <assert.h>

static const struct option_spec table[] = {
    { "-D", OPTION_ARGUMENT, .values = NULL },
    { "-W", OPTION_JOINED, .values = NULL },
    { "-Werror", OPTION_FLAG, .values = NULL },
    { "-O", OPTION_JOINED, .values = "0|1|fast" },
    { 0 },
};

static int parse(const char *text, struct arena *arena, struct options *ret_options)
{
    const char *problem = NULL;
    int r = options_parse(text, (const struct option_spec *[]){ NULL, table }, 2, arena,
                          ret_options, &problem);
    assert((r < 0) == (problem != NULL));
    return r;
}

static void check_round_trip(const char *word, struct arena *arena)
{
    CLEANUP(buffer_free) struct buffer text = { 0 };
    buffer_add_string(&text, "-D \"");
    for (const char *c = word; *c; c++) {
        buffer_add(&text, "\\", *c == '"' || *c == '\\');
        buffer_add(&text, c, 1);
    }
    buffer_add_string(&text, "\"");

    struct options options;
    int r = parse(text.data, arena, &options);
    assert(r == 0 && options.count == 1 && string_equal(options_value(&options, "-D"), word));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(arena_free) struct arena arena = { 0 };
    const char *text = arena_copy(&arena, data, size);

    struct options options = { 0 };
    parse(text, &arena, &options);
    for (size_t i = 0; i < options.count; i++)
        assert((options.items[i].spec->form == OPTION_FLAG) == !*options.items[i].value);
    if (*text)
        check_round_trip(text, &arena);
    return 0;
}
