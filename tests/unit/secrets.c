#include "cache/remote/secrets.h"

#include <criterion/criterion.h>
#include <sys/mman.h>
#include <sys/stat.h>

#define BYTES(literal) span_of(literal, sizeof(literal) - 1)

static struct arena arena;
static struct secrets secrets;

static void tear_down(void)
{
    arena_free(&arena);
}

TestSuite(secrets, .fini = tear_down);

static const char *file_with(struct span contents)
{
    int fd = memfd_create("secret", MFD_CLOEXEC);
    cr_assert(fchmod(fd, 0600) == 0 && write(fd, contents.data, contents.size) >= 0);
    return arena_printf(&arena, "/proc/self/fd/%d", fd);
}

static const char *load(struct span shared, struct span credentials)
{
    struct remote_settings settings = { .secret_file = file_with(shared),
                                        .credentials_file = file_with(credentials) };
    return secrets_load(&settings, &arena, &secrets);
}

Test(secrets, a_secret_of_several_lines_is_the_same_from_any_editor)
{
    const struct span saved[] = {
        BYTES("the first line\nand the second\n"),
        BYTES("\xef\xbb\xbfthe first line\r\nand the second\r\n\r\n"),
        BYTES("the first line \t\nand the second "),
    };
    for (size_t i = 0; i < COUNT_OF(saved); i++) {
        cr_assert_null(load(saved[i], BYTES("")));
        cr_expect(span_equal(secrets.shared, BYTES("the first line\nand the second")), "%zu", i);
    }
}

Test(secrets, a_secret_of_raw_bytes_keeps_them)
{
    struct span raw = BYTES(" \x01\x02\r\n\0\xff 0123456789abcdef");
    cr_assert_null(load(raw, BYTES("")));
    cr_expect(span_equal(secrets.shared, raw));
}

Test(secrets, credentials_may_have_comments_but_a_password_is_whole)
{
    struct span shared = BYTES("sixteen bytes or more");
    cr_assert_null(load(shared, BYTES("\xef\xbb\xbf# ours\r\n[default] ; the profile\r\n"
                                      "  username = build farm # shared\r\n"
                                      "token = a#b;c\t; until June\r\n"
                                      "password = x #y ;z \t\r\n")));
    cr_expect_str_eq(secrets.username, "build farm");
    cr_expect_str_eq(secrets.token, "a#b;c");
    cr_expect_str_eq(secrets.password, "x #y ;z");
    cr_expect(strstr(load(shared, BYTES("\xff\xfet\0=\0a\0")), "UTF-8"));
}
