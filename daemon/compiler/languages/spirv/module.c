#include "daemon/compiler/languages/spirv/module.h"

#include <stdarg.h>
#include <stdio.h>

static const struct {
    const char *kind;
    uint32_t value;
    const char *name;
} grammar[] = {
#include "names.inc"
};

void spirv_fail(struct spirv *s, const char *format, ...)
{
    char problem[1024];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(problem, sizeof problem, format, arguments);
    va_end(arguments);

    const char *where = s->at ? spirv_format(s, " (at word %zu)", s->at->position) : "";
    spirv_leave(s, compilation_reject(s->comp, "%s%s", problem, where));
}

void spirv_leave(struct spirv *s, int status)
{
    s->status = status;
    longjmp(s->on_failure, 1);
}

void spirv_unsupported(struct spirv *s, const char *kind, uint32_t value)
{
    spirv_fail(s, "%s %s is not supported", kind, spirv_name(s, kind, value));
}

const char *spirv_name(struct spirv *s, const char *kind, uint32_t value)
{
    for (size_t i = 0; i < COUNT_OF(grammar); i++)
        if (grammar[i].value == value && strcmp(grammar[i].kind, kind) == 0)
            return grammar[i].name;
    return spirv_format(s, "%u", value);
}

struct definition *definition_get(struct spirv *s, uint32_t id)
{
    if (id >= s->bound || !s->definitions[id].instruction)
        spirv_fail(s, "%%%u is not defined", id);
    return &s->definitions[id];
}

const char *definition_name(struct spirv *s, uint32_t id)
{
    return definition_get(s, id)->name ?: "";
}

uint32_t instruction_word(struct spirv *s, const struct instruction *instruction, unsigned n)
{
    if (n >= instruction->count)
        spirv_fail(s, "%s lacks an operand", spirv_name(s, "instruction", instruction->opcode));
    return instruction->operands[n];
}

const char *instruction_string(struct spirv *s, const struct instruction *instruction, unsigned n,
                               unsigned *ret_next)
{
    size_t room = n < instruction->count ? (instruction->count - n) * sizeof(uint32_t) : 0;
    const char *text = room ? (const char *)&instruction->operands[n] : "";
    size_t length = strnlen(text, room);

    if (length == room)
        spirv_fail(s, "a string has no end");
    if (ret_next)
        *ret_next = n + (unsigned)(length / sizeof(uint32_t)) + 1;
    return text;
}

const struct decoration *decoration_find(const struct decoration *list, SpvDecoration kind)
{
    while (list && list->kind != kind)
        list = list->next;
    return list;
}

const struct decoration *decoration_get(struct spirv *s, uint32_t id, SpvDecoration kind)
{
    return decoration_find(definition_get(s, id)->decorations, kind);
}

uint32_t decoration_value(struct spirv *s, uint32_t id, SpvDecoration kind, uint32_t otherwise)
{
    const struct decoration *decoration = decoration_get(s, id, kind);

    return decoration ? decoration->value : otherwise;
}
