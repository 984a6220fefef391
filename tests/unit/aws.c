/* What is made of AWS's variables and files. Nothing here uses the network. */
#include "cache/remote/s3/bucket.h"
#include "cache/remote/s3/credential_process.h"

#include <criterion/criterion.h>
#include <sys/mman.h>

static struct arena arena;

static void set_up(void)
{
    clearenv();
}

static void tear_down(void)
{
    arena_free(&arena);
}

TestSuite(aws, .init = set_up, .fini = tear_down);

static void give_file(const char *variable, const char *text)
{
    int fd = memfd_create("aws", MFD_CLOEXEC);
    cr_assert(fd >= 0 && write(fd, text, strlen(text)) >= 0);
    setenv(variable, arena_printf(&arena, "/proc/self/fd/%d", fd), 1);
}

/* The bucket's URL, or what is wrong. */
static const char *url_of(struct remote_settings settings)
{
    struct bucket bucket;
    const char *problem = bucket_locate(&settings, &arena, &bucket);
    return problem ? problem : bucket.url;
}

#define EXPECT_URL(expected, ...)                                                                  \
    cr_expect_str_eq(url_of((struct remote_settings){ __VA_ARGS__ }), expected)

Test(aws, a_bucket_is_in_amazons_host_name_if_it_fits)
{
    EXPECT_URL("https://cache.s3.us-east-1.amazonaws.com/a/b", .url = "s3://cache/a/b");
    EXPECT_URL("https://s3.us-east-1.amazonaws.com/my.cache/a", .url = "s3://my.cache/a");
    EXPECT_URL("https://s3.us-east-1.amazonaws.com/Cache", .url = "s3://Cache");
    EXPECT_URL("https://s3.us-east-1.amazonaws.com/cache", .url = "s3://cache",
               .s3_addressing = "path");
    EXPECT_URL("https://cache.s3.cn-north-1.amazonaws.com.cn", .url = "s3://cache",
               .s3_region = "cn-north-1");
    EXPECT_URL("http://localhost:9/cache/a", .url = "s3://cache/a",
               .s3_endpoint = "http://localhost:9/");
    EXPECT_URL("http://cache.localhost:9/a", .url = "s3://cache/a",
               .s3_endpoint = "http://localhost:9/", .s3_addressing = "virtual");
}

Test(aws, a_prefix_is_encoded_as_s3_does_to_check_a_signature)
{
    EXPECT_URL("http://localhost:9/cache/team%3Dml/a%2Bb%20%C3%A9/c%3Ad-._~",
               .url = "s3://cache/team=ml/a+b \xc3\xa9/c%3Ad-._~",
               .s3_endpoint = "http://localhost:9");
}

Test(aws, a_setting_comes_before_a_variable_and_that_before_the_profile)
{
    give_file("AWS_CONFIG_FILE", "[default]\nregion = one\nendpoint_url = http://all\n"
                                 "services = local\n"
                                 "[services local]\nsqs =\n  endpoint_url = http://sqs\n"
                                 "s3 =\n  endpoint_url = http://file\n"
                                 "sns =\n  endpoint_url = http://sns\n");
    EXPECT_URL("http://file/cache", .url = "s3://cache");
    setenv("AWS_ENDPOINT_URL", "http://any", 1);
    EXPECT_URL("http://any/cache", .url = "s3://cache");
    setenv("AWS_ENDPOINT_URL_S3", "http://s3", 1);
    EXPECT_URL("http://s3/cache", .url = "s3://cache");
    EXPECT_URL("http://own/cache", .url = "s3://cache", .s3_endpoint = "http://own");

    setenv("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS", "True", 1);
    EXPECT_URL("https://cache.s3.one.amazonaws.com", .url = "s3://cache");
    setenv("AWS_DEFAULT_REGION", "two", 1);
    EXPECT_URL("https://cache.s3.two.amazonaws.com", .url = "s3://cache");
    setenv("AWS_REGION", "three", 1);
    EXPECT_URL("https://cache.s3.three.amazonaws.com", .url = "s3://cache");
    EXPECT_URL("https://cache.s3.four.amazonaws.com", .url = "s3://cache", .s3_region = "four");
}

Test(aws, a_region_or_an_endpoint_that_is_something_else_is_refused_unquoted)
{
    struct remote_settings settings = { .url = "s3://cache" };
    cr_expect(!bucket_move(&settings, &(struct bucket){ .region = "one" }, "elsewhere.org/"));
    setenv("AWS_REGION", "elsewhere.org/", 1);
    cr_expect(strstr(url_of(settings), "must be a name"));
    setenv("AWS_ENDPOINT_URL", "http://me:sesame@localhost", 1);
    cr_expect(strstr(url_of(settings), "credentials") && !strstr(url_of(settings), "sesame"));
}

Test(aws, a_profile_is_found_in_both_files_as_any_editor_saves_them)
{
    struct aws_profile profile;
    give_file("AWS_CONFIG_FILE",
              "\xef\xbb\xbf[profile \"my team\"]\r\n  output =\r\n  region=one # ours\r\n"
              "  credential_process = get --tag ' #1'\r\n"
              "  s3 =\r\n    addressing_style = path\r\n    region = nested\r\n"
              "[my team]\r\nregion = two\r\n[default]\r\nrole_arn = other\r\n");
    give_file("AWS_SHARED_CREDENTIALS_FILE",
              "[default]\naws_access_key_id = no\n[my team]\nAWS_ACCESS_KEY_ID = id\n"
              "aws_secret_access_key = a/b+c=\nx_unknown = 1\n");
    setenv("AWS_PROFILE", "my team", 1);
    cr_assert_null(aws_profile_read(&arena, &profile));
    cr_expect_str_eq(profile.region, "one");
    cr_expect_str_eq(profile.credential_process, "get --tag ' #1'");
    cr_expect_str_eq(profile.s3_addressing_style, "path");
    cr_expect_str_eq(profile.shared_keys.id, "id");
    cr_expect_str_eq(profile.shared_keys.secret, "a/b+c=");
    cr_expect(!profile.role_arn && !profile.config_keys.id);

    setenv("AWS_PROFILE", "mistyped", 1);
    cr_expect(strstr(aws_profile_read(&arena, &profile), "no profile mistyped"));
    give_file("AWS_CONFIG_FILE", "[default]\nsesame\n");
    cr_expect(strstr(aws_profile_read(&arena, &profile), ":2: expected"));
}

static struct aws_keys keys;
static time_t expiry;

static const char *print_keys(const char *arguments)
{
    const char *command =
        arena_printf(&arena,
                     "/usr/bin/printf '{\"Version\": 1, \"AccessKeyId\": \"%%s\","
                     " \"SecretAccessKey\": \"%%s\", \"Expiration\": \"%%s\"}' %s",
                     arguments);
    return credential_process_run(command, &arena, &keys, &expiry);
}

Test(aws, the_words_of_a_credential_process_are_not_expanded)
{
    cr_assert_null(print_keys("  \"a  b\"'c'\\ d\t$HOME;*`x`  \"\" "));
    cr_expect_str_eq(keys.id, "a  bc d");
    cr_expect_str_eq(keys.secret, "$HOME;*`x`");
    cr_expect(!keys.token && expiry == 0);
}

Test(aws, an_expiration_may_be_in_any_zone)
{
    const char *same[] = { "2033-05-18T03:33:20Z", "2033-05-18T03:33:20.123456+00:00",
                           "2033-05-18T09:03:20+05:30", "2033-05-17T23:33:20-0400" };
    setenv("TZ", "XXX-9", 1);
    for (size_t i = 0; i < COUNT_OF(same); i++) {
        cr_assert_null(print_keys(arena_printf(&arena, "id secret %s", same[i])));
        cr_expect_eq(expiry, 2000000000, "%s", same[i]);
    }
    cr_expect(strstr(print_keys("id secret tomorrow"), "Expiration"));
}

Test(aws, what_is_wrong_with_a_credential_process_is_named)
{
    const char *cases[][2] = {
        { "/nowhere/program", "not found" }, { "/bin/false", "status 1" },
        { "/bin/echo sesame", "JSON" },      { "/bin/echo 'sesame", "quotation" },
        { "/usr/bin/yes sesame", "1 MiB" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *problem = credential_process_run(cases[i][0], &arena, &keys, &expiry);
        cr_expect(problem && strstr(problem, cases[i][1]) && !strstr(problem, "sesame"), "%zu", i);
    }
}
