#include "proto/base/ini.h"

#include "proto/base/buffer.h"

#include <criterion/criterion.h>

static bool list_setting(void *list, const char *section, const char *name, char *value)
{
    buffer_printf(list, "<%s|%s|%s>", section, name, ini_cut_comment(value));
    return !string_equal(name, "refused");
}

static void expect_read(const char *text, unsigned bad_line, const char *settings)
{
    CLEANUP(freep) char *copy = strdup(text);
    CLEANUP(buffer_free) struct buffer list = { 0 };
    cr_expect_eq(ini_read(copy, list_setting, &list), bad_line, "%s", text);
    cr_expect_str_eq(buffer_string(&list), settings);
}

Test(ini, settings_are_read_as_any_editor_saves_them)
{
    expect_read("", 0, "");
    expect_read("\xef\xbb\xbf# a\r\n; b\r\n\r\n x = 1 \r\n[s] # c\r\n\ty:a=b", 0,
                "<|x|1><s|y|a=b>");
}

Test(ini, a_comment_follows_a_blank)
{
    expect_read("a=#1\nb = #2\nc = x#y;z\t;3\nd =", 0, "<|a|#1><|b|><|c|x#y;z><|d|>");
}

Test(ini, the_first_bad_line_is_named)
{
    expect_read("a = 1\n\nb\nc = 2", 3, "<|a|1>");
    expect_read("[open\n", 1, "");
    expect_read("\nrefused = 1\na = 2", 2, "<|refused|1>");
}
