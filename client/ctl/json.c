#include "client/ctl/json.h"

#include "client/ctl/ctl.h"
#include "client/ctl/print.h"
#include "proto/base/text.h"

json_t *json_of_span(struct span text)
{
    CLEANUP(buffer_free) struct buffer valid = { 0 };
    const char *bytes = text.data;
    for (size_t at = 0; at < text.size;) {
        size_t length = text_utf8_length(span_of(bytes + at, text.size - at));
        if (length > 0)
            buffer_add(&valid, bytes + at, length);
        else
            buffer_add_string(&valid, "\uFFFD");
        at += length ?: 1;
    }
    return ctl_need(valid.failed ? NULL : json_stringn(buffer_string(&valid), valid.size));
}

json_t *json_of_text(const char *text)
{
    return json_of_span(span_of_string(text ?: ""));
}

json_t *json_of_count(uint64_t count)
{
    return count > INT64_MAX ? json_string(show_count(count)) : json_integer((json_int_t)count);
}

json_t *json_of_digest(const struct digest *digest)
{
    return json_string(digest_format(digest).text);
}

void json_put(json_t *object, const char *name, json_t *value)
{
    if (json_object_set_new(object, name, value) < 0)
        ctl_need(NULL);
}

void json_append(json_t *array, json_t *value)
{
    if (json_array_append_new(array, value) < 0)
        ctl_need(NULL);
}

static json_t *json_of_flags(const char *const *names, uint32_t flags)
{
    json_t *array = json_array();
    for (size_t bit = 0; names[bit]; bit++)
        if (flags >> bit & 1)
            json_append(array, json_string(names[bit]));
    return array;
}

static json_t *json_of_element(const struct field *field, const void *element)
{
    switch (field->type) {
    case FIELD_BOOL:
        return json_boolean(*(const bool *)element);
    case FIELD_I32:
        return json_integer(*(const int32_t *)element);
    case FIELD_U64:
        return json_of_count(*(const uint64_t *)element);
    case FIELD_ENUM:
        return json_string(field->names[*(const uint32_t *)element]);
    case FIELD_FLAGS:
        return json_of_flags(field->names, *(const uint32_t *)element);
    case FIELD_STRING:
        return json_of_text(*(const char *const *)element);
    case FIELD_DIGEST:
        return json_of_digest(element);
    case FIELD_STRUCT:
        return json_of_struct(field->schema, element);
    case FIELD_POINTER:
        return json_of_struct(field->schema, *(const void *const *)element);
    default:
        return json_integer(*(const uint32_t *)element);
    }
}

static json_t *json_of_field(const struct field *field, const void *value)
{
    size_t count;
    const char *elements = field_elements(field, value, &count);
    if (field->shape == SHAPE_ONE)
        return json_of_element(field, elements);

    json_t *array = json_array();
    for (size_t i = 0; i < count; i++)
        json_append(array, json_of_element(field, elements + i * field_element_size(field)));
    return array;
}

json_t *json_of_struct(const struct schema *schema, const void *value)
{
    json_t *object = json_object();
    for (size_t f = 0; f < schema->field_count; f++)
        if (schema->fields[f].type != FIELD_BYTES)
            json_put(object, schema->fields[f].name, json_of_field(&schema->fields[f], value));
    return object;
}

void json_write(json_t *value)
{
    size_t layout = isatty(STDOUT_FILENO) ? JSON_INDENT(2) : 0;
    CLEANUP(freep) char *text = ctl_need(json_dumps(value, JSON_ENSURE_ASCII | layout));
    fputs(text, stdout);
    json_decref(value);
}

void json_print(json_t *value)
{
    json_write(value);
    putchar('\n');
}
