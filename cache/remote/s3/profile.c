#include "cache/remote/s3/profile.h"

#include "proto/base/buffer.h"
#include "proto/base/ini.h"
#include "proto/base/text.h"

#include <ctype.h>
#include <strings.h>

#define MAX_FILE_BYTES (16 * MIB)

/* One pass over a file, for one section. */
struct reading {
    const char *text;
    const char *kind; /* the word before the section's name, or NULL */
    const char *name;
    struct aws_keys *keys;
    struct aws_profile *profile;

    bool has_found;
    const char *section;
    const char *parent; /* the name without a value that deeper lines belong to */
    size_t parent_indent;
};

static bool is_wanted(const struct reading *reading, const char *section)
{
    const char *name = section;
    /* The default profile may go without the word before it. */
    if (reading->kind && !(reading->keys && string_equal(section, "default"))) {
        name = string_after(section, reading->kind);
        if (!name || !isblank((unsigned char)*name))
            return false;
    }

    name += strspn(name, " \t");
    size_t size = strlen(name);
    if (size >= 2 && strchr("\"'", name[0]) && name[size - 1] == name[0])
        return span_equal(span_of(name + 1, size - 2), span_of_string(reading->name));
    return string_equal(name, reading->name);
}

static const char **find_setting(const struct reading *reading, const char *name)
{
    struct aws_profile *profile = reading->profile;
    const struct {
        const char *name;
        const char **value;
    } settings[] = {
        { "aws_access_key_id", &reading->keys->id },
        { "aws_secret_access_key", &reading->keys->secret },
        { "aws_session_token", &reading->keys->token },
        { "credential_process", &profile->credential_process },
        { "role_arn", &profile->role_arn },
        { "sso_session", &profile->sso_session },
        { "sso_start_url", &profile->sso_start_url },
        { "login_session", &profile->login_session },
        { "region", &profile->region },
        { "endpoint_url", &profile->endpoint_url },
        { "ignore_configured_endpoint_urls", &profile->ignores_endpoints },
        { "services", &profile->services },
    };
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        if (strcasecmp(name, settings[i].name) == 0)
            return settings[i].value;
    return NULL;
}

static const char **find_s3_setting(const struct reading *reading, const char *name)
{
    if (!reading->keys)
        return string_equal(name, "endpoint_url") ? &reading->profile->s3_endpoint_url : NULL;
    return string_equal(name, "addressing_style") ? &reading->profile->s3_addressing_style : NULL;
}

/* ini_read() leaves a line where it is in the text. */
static size_t indent_of(const struct reading *reading, const char *name)
{
    const char *start = name;
    while (start > reading->text && isblank((unsigned char)start[-1]))
        start--;
    return (size_t)(name - start);
}

static bool on_setting(void *context, const char *section, const char *name, char *value)
{
    struct reading *reading = context;
    size_t indent = indent_of(reading, name);
    bool is_nested =
        reading->parent && section == reading->section && indent > reading->parent_indent;
    reading->section = section;
    if (!is_nested) {
        reading->parent = *value ? NULL : name;
        reading->parent_indent = indent;
    }
    if (!is_wanted(reading, section))
        return true;

    reading->has_found = true;
    const char **setting = NULL;
    if (is_nested && string_equal(reading->parent, "s3"))
        setting = find_s3_setting(reading, name);
    else if (!is_nested && reading->keys)
        setting = find_setting(reading, name);
    if (setting == &reading->profile->credential_process)
        *setting = first_given(value, NULL);
    else if (setting)
        *setting = first_given(ini_cut_comment(value), NULL);
    return true;
}

/* Reads the file that @variable names, or else @usual, which need not exist or be ours to read. */
static const char *read_file(const char *variable, const char *usual, struct arena *arena,
                             struct reading *reading)
{
    const char *given = first_given(getenv(variable), NULL), *home = getenv("HOME");
    const char *path = given ? given : usual, *in_home = string_after(path, "~/");
    if (in_home)
        path = string_is_empty(home) ? NULL : arena_printf(arena, "%s/%s", home, in_home);
    if (!path)
        return NULL;

    CLEANUP(buffer_free) struct buffer contents = { 0 };
    int r = buffer_read_file(&contents, path, MAX_FILE_BYTES);
    if (r == -ENOENT || r == -ENOTDIR || (r == -EACCES && !given))
        return NULL;
    if (r < 0)
        return arena_printf(arena, "cannot read %s: %s", path, strerror(-r));
    if (strlen(buffer_string(&contents)) != contents.size)
        return arena_printf(arena, "%s holds NUL bytes; save it as UTF-8", path);

    char *text = arena_strdup(arena, buffer_string(&contents));
    reading->text = text;
    unsigned line = text ? ini_read(text, on_setting, reading) : 0;
    return line ? arena_printf(arena, "%s:%u: expected NAME = VALUE", path, line) : NULL;
}

static const char *read_config(struct arena *arena, struct reading *reading)
{
    return read_file("AWS_CONFIG_FILE", "~/.aws/config", arena, reading);
}

/* What the credentials file says of a profile overrides what the config file does. */
const char *aws_profile_read(struct arena *arena, struct aws_profile *ret_profile)
{
    struct aws_profile profile = { 0 };
    const char *name =
        first_given(first_given(getenv("AWS_PROFILE"), getenv("AWS_DEFAULT_PROFILE")), "default");
    struct reading config = {
        .kind = "profile", .name = name, .keys = &profile.config_keys, .profile = &profile
    };
    struct reading shared = { .name = name, .keys = &profile.shared_keys, .profile = &profile };
    const char *problem = read_config(arena, &config);
    if (!problem)
        problem = read_file("AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials", arena, &shared);
    if (!problem && profile.services)
        problem = read_config(
            arena,
            &(struct reading){ .kind = "services", .name = profile.services, .profile = &profile });
    if (!problem && !config.has_found && !shared.has_found && !string_equal(name, "default"))
        problem = arena_printf(arena, "AWS's files have no profile %s", name);

    *ret_profile = profile;
    return arena->failed ? strerror(ENOMEM) : problem;
}
