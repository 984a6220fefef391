#include "client/ctl/launch_args.h"

#include <stdarg.h>

#include "client/ctl/ctl.h"
#include "proto/base/text.h"

#define SEPARATORS ", \t\r\n"
#define BUFFER_BYTES_MAX (2 * GIB)

PRINTF_LIKE(2) _Noreturn static void fail(const struct launch_arg *arg, const char *format, ...)
{
    char problem[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem, sizeof(problem), format, arguments);
    va_end(arguments);
    ctl_fail(EXIT_USAGE, "argument %s (%s): %s", arg->declared->name, arg->declared->type, problem);
}

/* Takes a "TYPE:" off @text, or else goes by the declaration. Returns whether the type is known. */
static bool take_type(struct launch_arg *arg, const char **text)
{
    size_t length = strcspn(*text, ":");
    if ((*text)[length] && value_type_parse(span_of(*text, length), &arg->type) == 0) {
        *text += length + 1;
        return true;
    }

    arg->type = (struct value_type){ VALUE_UNSIGNED, 1, 1 };
    const char *declared = arg->declared->type;
    return value_type_parse(span_of(declared, strcspn(declared, "*")), &arg->type) == 0;
}

/* Makes room, zeroed, for the array to have @count scalars. */
static void grow(struct launch_arg *arg, uint64_t count)
{
    uint64_t size = (count + arg->type.lanes - 1) / arg->type.lanes * value_type_size(arg->type);
    if (size > BUFFER_BYTES_MAX)
        fail(arg, "a buffer has at most 2 GiB");

    size_t more = size - arg->bytes.size;
    memset(ctl_need(buffer_reserve(&arg->bytes, more)), 0, more);
    buffer_advance(&arg->bytes, more);
}

static void set_scalar(struct launch_arg *arg, size_t index, const char *text)
{
    int r = value_parse(arg->type, text, arg->bytes.data + value_offset(arg->type, index));
    if (r < 0)
        fail(arg, "'%s' is %s", text, r == -ERANGE ? "out of range" : "not a number of its type");
}

static void parse_list(struct launch_arg *arg, char *list)
{
    size_t count = 0;
    for (char *rest, *word = strtok_r(list, SEPARATORS, &rest); word;
         word = strtok_r(NULL, SEPARATORS, &rest)) {
        grow(arg, count + 1);
        set_scalar(arg, count++, word);
    }
    if (count == 0)
        fail(arg, "there are no numbers");
    if (count % arg->type.lanes != 0)
        fail(arg, "%zu numbers do not make whole vectors of %u", count, arg->type.lanes);
}

static void read_file(struct launch_arg *arg, const char *path, struct buffer *into)
{
    int r = string_equal(path, "-") ? buffer_read_fd(into, STDIN_FILENO, BUFFER_BYTES_MAX)
                                    : buffer_read_file(into, path, BUFFER_BYTES_MAX);
    if (r < 0)
        fail(arg, "cannot read %s: %s", path,
             r == -EFBIG ? "it has more than 2 GiB" : strerror(-r));
}

static void parse_text_file(struct launch_arg *arg, const char *path)
{
    CLEANUP(buffer_free) struct buffer text = { 0 };
    read_file(arg, path, &text);
    if (strlen(buffer_string(&text)) != text.size)
        fail(arg, "%s is not ASCII or UTF-8 text; @FILE takes raw bytes", path);

    char *numbers = (char *)buffer_string(&text);
    parse_list(arg, numbers + (string_without_bom(numbers) - numbers));
}

/* Parses a number of elements, and returns the number of scalars in them. */
static uint64_t parse_count(const struct launch_arg *arg, const char *text)
{
    uint64_t count = ctl_parse_count("--arg", text, BUFFER_BYTES_MAX);
    if (count == 0)
        fail(arg, "the count must be at least 1");
    return count * arg->type.lanes;
}

static void parse_range(struct launch_arg *arg, const char *count_text)
{
    uint64_t count = parse_count(arg, count_text);
    grow(arg, count);
    for (uint64_t i = 0; i < count; i++) {
        char text[24];
        snprintf(text, sizeof(text), "%llu", (unsigned long long)i);
        set_scalar(arg, i, text);
    }
}

static void parse_fill(struct launch_arg *arg, char *text)
{
    uint64_t count = parse_count(arg, strsep(&text, ":"));
    grow(arg, count);
    for (uint64_t i = 0; i < count; i++)
        set_scalar(arg, i, text ? text : "");
}

static void parse_numbers(struct launch_arg *arg, const char *text)
{
    const char *rest;
    if ((rest = string_after(text, "zeros:")))
        grow(arg, parse_count(arg, rest));
    else if ((rest = string_after(text, "range:")))
        parse_range(arg, rest);
    else if ((rest = string_after(text, "fill:")))
        parse_fill(arg, (char *)ctl_format("%s", rest));
    else if ((rest = string_after(text, "text:")))
        parse_text_file(arg, rest);
    else
        parse_list(arg, (char *)ctl_format("%s", text));
}

static void parse_argument(struct launch_arg *arg, const char *text)
{
    bool has_type = take_type(arg, &text);
    const char *local_count = string_after(text, "local:");
    if ((arg->declared->kind == JITC_ARG_LOCAL) != (local_count != NULL))
        fail(arg,
             local_count ? "it does not point to local memory" : "give its size as local:COUNT");

    if (arg->declared->kind == JITC_ARG_BUFFER && string_equal(text, "null"))
        arg->is_null = true;
    else if (text[0] == '@')
        read_file(arg, text + 1, &arg->bytes);
    else if (!has_type)
        fail(arg, "say what its numbers are, as in float:%s, or give its bytes as @FILE", text);
    else if (local_count)
        arg->local_size =
            parse_count(arg, local_count) / arg->type.lanes * value_type_size(arg->type);
    else
        parse_numbers(arg, text);

    if (arg->bytes.size % value_type_size(arg->type) != 0)
        fail(arg, "%zu bytes are not a whole number of elements", arg->bytes.size);
}

struct launch_arg *launch_args_find(const jitc_kernel *kernel, struct launch_arg *args,
                                    struct span name)
{
    for (size_t i = 0; i < kernel->arg_count; i++)
        if (span_equal(name, span_of_string(kernel->args[i]->name)))
            return &args[i];
    return NULL;
}

/* The length of the NAME in NAME=..., or 0. */
static size_t name_length(const char *text)
{
    size_t length = strcspn(text, "=:@");
    return text[length] == '=' ? length : 0;
}

static const char *signature_of(const jitc_kernel *kernel)
{
    CLEANUP(buffer_free) struct buffer list = { 0 };
    for (size_t i = 0; i < kernel->arg_count; i++)
        buffer_printf(&list, "%s%s %s", i ? ", " : "", kernel->args[i]->type,
                      kernel->args[i]->name);
    return ctl_format("%s(%s)", kernel->name, buffer_string(&list));
}

struct launch_arg *launch_args_parse(const jitc_kernel *kernel, const char *const *texts,
                                     size_t count)
{
    if (count != kernel->arg_count)
        ctl_fail(EXIT_USAGE, "%s needs %zu --arg, not %zu", signature_of(kernel), kernel->arg_count,
                 count);

    struct launch_arg *args = CTL_NEW(struct launch_arg, count);
    for (size_t i = 0; i < count; i++) {
        size_t length = name_length(texts[i]);
        if (length == 0)
            continue;
        struct launch_arg *arg = launch_args_find(kernel, args, span_of(texts[i], length));
        if (!arg || arg->declared)
            ctl_fail(EXIT_USAGE, "%s has no %sargument %.*s", signature_of(kernel),
                     arg ? "second " : "", (int)length, texts[i]);
        arg->declared = kernel->args[arg - args];
        parse_argument(arg, texts[i] + length + 1);
    }

    for (size_t i = 0, place = 0; i < count; i++) {
        if (name_length(texts[i]) > 0)
            continue;
        while (args[place].declared)
            place++;
        args[place].declared = kernel->args[place];
        parse_argument(&args[place], texts[i]);
    }
    return args;
}
