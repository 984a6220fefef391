/* Output for programs. It is valid JSON in plain ASCII, whatever bytes users' text holds. */
#pragma once

#include "proto/format/schema.h"

#include <jansson.h>

/* Bytes that are not UTF-8 become U+FFFD. */
json_t *json_of_span(struct span text);
json_t *json_of_text(const char *text);

/* A number, or past the range of a signed 64-bit one, its digits as a string. */
json_t *json_of_count(uint64_t count);
json_t *json_of_digest(const struct digest *digest);

/* An object with a member for each field of @schema, but for those that are raw bytes. */
json_t *json_of_struct(const struct schema *schema, const void *value);

/* Sets a member of @object, which takes over @value. */
void json_put(json_t *object, const char *name, json_t *value);
void json_append(json_t *array, json_t *value);

/* Writes @value to standard output, and releases it. json_print() ends the line too. */
void json_write(json_t *value);
void json_print(json_t *value);
