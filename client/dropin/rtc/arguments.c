#include "client/dropin/rtc/arguments.h"

#include "client/dropin/core/reasons.h"
#include "proto/format/file_list.h"

#include <fcntl.h>

#define INVALID "the arguments are invalid"

int argument_index(const struct rtc_function *function, char letter)
{
    const char *at = function && function->arguments ? strchr(function->arguments, letter) : NULL;
    return at ? (int)(at - function->arguments) : -1;
}

uintptr_t arguments_handle(const struct rtc_function *function, const uintptr_t *args)
{
    int index = argument_index(function, 'H');
    return index < 0 ? args[0] : args[index] ? *(const uintptr_t *)args[index] : 0;
}

static const char *take_text(struct rtc_program *program, const char *text)
{
    hasher_add_string(&program->inputs, text);
    return arena_strdup(&program->arena, text);
}

static const char *take_texts(struct rtc_call *call, uintptr_t *arg, bool are_options)
{
    struct rtc_program *program = call->program;
    const char *const *texts = (const char *const *)*arg;
    for (size_t i = 0; i < call->list_length; i++)
        if (!texts || !texts[i])
            return INVALID;

    const char **copies = ARENA_NEW(&program->arena, const char *, call->list_length + 1);
    for (size_t i = 0; copies && i < call->list_length; i++) {
        copies[i] = take_text(program, texts[i]);
        if (are_options)
            program->option_kinds |= option_kinds(program->api->option_rules, texts[i]);
    }
    *arg = (uintptr_t)copies;
    return NULL;
}

static const char *take_array(struct rtc_call *call, uintptr_t *arg, size_t item_size)
{
    void *copy = arena_alloc(&call->program->arena, call->list_length + 1, item_size);
    if (call->list_length > 0 && !*arg)
        return INVALID;
    if (call->list_length > 0 && copy)
        memcpy(copy, (const void *)*arg, call->list_length * item_size);
    *arg = (uintptr_t)copy;
    return NULL;
}

/* Anything but a regular file is left alone, because to read a pipe would empty it. */
static bool read_file(const char *path, struct buffer *contents)
{
    struct file_ref file;
    file_stat(AT_FDCWD, path, &file);
    return file.kind == FILE_REGULAR && buffer_read_file(contents, path, SIZE_MAX) == 0;
}

/* Hashes the argument at @arg, and points it at a copy. Returns why it cannot, or NULL. */
static const char *take(struct rtc_call *call, char letter, uintptr_t *arg, bool is_build)
{
    struct rtc_program *program = call->program;
    struct hasher *inputs = &program->inputs;
    const char *text = (const char *)*arg;
    if (!*arg && strchr("sebfr", letter))
        return INVALID;

    switch (letter) {
    case '#':
        call->list_length = (uint32_t)*arg;
        hasher_add_u64(inputs, call->list_length);
        return (int)*arg < 0 ? INVALID : NULL;
    case 'i':
        hasher_add_u64(inputs, (uint32_t)*arg);
        return NULL;
    case '0':
        return (int)*arg ? "an input has options of its own" : NULL;
    case 'n':
        hasher_add_u64(inputs, text != NULL);
        *arg = text ? (uintptr_t)(program->name = arena_strdup(&program->arena, text)) : 0;
        return NULL;
    case 's':
    case 'e':
    case 't':
        hasher_add_u64(inputs, text != NULL);
        *arg = text ? (uintptr_t)take_text(program, text) : 0;
        return NULL;
    case 'o':
    case 'l':
        return take_texts(call, arg, letter == 'o');
    case 'I':
    case 'W':
        return take_array(call, arg, letter == 'I' ? sizeof(int) : sizeof(uintptr_t));
    case 'b':
        hasher_add(inputs, text, arg[1]);
        *arg = is_build ? (uintptr_t)arena_copy(&program->arena, text, arg[1]) : 0;
        return NULL;
    case 'f':
        if (!read_file(text, &call->file))
            return "a file could not be read";
        hasher_add(inputs, buffer_string(&call->file), call->file.size);
        *arg = (uintptr_t)(call->path = take_text(program, text));
        return NULL;
    case 'r':
        return arg[1] ? NULL : INVALID;
    default:
        return NULL;
    }
}

struct rtc_call *arguments_record(struct rtc_program *program, const struct rtc_function *function,
                                  const struct redirected_call *call, const uintptr_t *args,
                                  bool is_build)
{
    struct rtc_call *record = ARENA_NEW(&program->arena, struct rtc_call, 1);
    if (record) {
        *record = (struct rtc_call){ .program = program, .function = function, .real = call->real };
        memcpy(record->args, args, sizeof(record->args));
        *(program->last ? &program->last->next : &program->first) = record;
        program->last = record;
        hasher_add_string(&program->inputs, call->symbol);
    }
    for (size_t i = 0; record && function->arguments[i] && !program->unusual; i++)
        program->unusual = take(record, function->arguments[i], &record->args[i], is_build);
    if (program->arena.failed)
        program->unusual = REASON_NO_MEMORY;
    return program->unusual ? NULL : record;
}

const char *const *arguments_options(const struct rtc_program *program)
{
    return (const char *const *)program->last->args[argument_index(program->last->function, 'o')];
}

bool arguments_file_is_unchanged(const struct rtc_call *call)
{
    CLEANUP(buffer_free) struct buffer now = { 0 };
    return !call->path ||
           (read_file(call->path, &now) && span_equal(buffer_span(&now), buffer_span(&call->file)));
}

static void add_texts(const struct rtc_call *call, char letter, uintptr_t arg,
                      struct source *source)
{
    if (letter == 's' || letter == 'e')
        source_add(&source->main, span_of_string((const char *)arg));
    for (size_t i = 0; letter == 'o' && i < call->list_length; i++)
        buffer_printf(&source->main, "%s\n", ((const char *const *)arg)[i]);
    for (size_t i = 0; letter == 'l' && i < call->list_length; i++)
        source_add(&source->headers, span_of_string(((const char *const *)arg)[i]));
}

void arguments_add_texts(const struct rtc_program *program, struct source *source)
{
    for (const struct rtc_call *call = program->first; call; call = call->next)
        for (size_t i = 0; call->function->arguments[i]; i++)
            add_texts(call, call->function->arguments[i], call->args[i], source);
}

int arguments_call(const struct rtc_call *call, const uintptr_t *args, struct watch *watch)
{
    const struct rtc_api *api = call->program->api;
    return call->function->role == RTC_COMPILES && api->compile
               ? api->compile(call->real, args, watch)
               : (int)call_with(call->real, args);
}

int arguments_replay(const struct rtc_call *call, uintptr_t *handle)
{
    /* The program may have removed its file since. */
    if (call->path)
        return RTC_CALL(call->program->library, call->program->api->data_function, *handle,
                        call->args[1], (uintptr_t)buffer_string(&call->file), call->file.size,
                        (uintptr_t)call->path);

    uintptr_t args[MAX_CALL_ARGS], unwanted[2];
    memcpy(args, call->args, sizeof(args));
    for (size_t i = 0; call->function->arguments[i]; i++) {
        char letter = call->function->arguments[i];
        if (letter == 'h' || letter == 'H')
            args[i] = letter == 'h' ? *handle : (uintptr_t)handle;
        if (letter == 'r') {
            args[i] = (uintptr_t)&unwanted[0];
            args[i + 1] = (uintptr_t)&unwanted[1];
        }
    }
    return arguments_call(call, args, NULL);
}
