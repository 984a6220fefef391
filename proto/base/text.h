/* Text that people write and read: sizes, durations, and users' words in a log or a terminal. */
#pragma once

#include "proto/base/buffer.h"

/* "5G", "1.5GiB", "300 MB", "4096": every suffix is a power of 1024. Returns 0 or -EINVAL. */
int text_parse_size(const char *text, uint64_t *ret_bytes);

/* "90", "1.5s", "10m", "12h", "30d", "2w"; a bare number is seconds. Returns 0 or -EINVAL. */
int text_parse_duration(const char *text, uint64_t *ret_us);

/* Decimal digits alone, up to @max. Returns 0 or -EINVAL. */
int text_parse_count(const char *text, uint64_t max, uint64_t *ret_count);

/* Skips the byte order mark that editors on Windows start a UTF-8 file with. */
struct span text_without_bom(struct span text);
const char *string_without_bom(const char *text);

/* Cuts the spaces and tabs off both ends of @text, in place. One that a backslash protects stays.
 */
char *text_trim(char *text);

/* The length of the valid UTF-8 character that starts @text, or 0 if none does. */
size_t text_utf8_length(struct span text);

/* Appends @text with control characters and invalid UTF-8 as \xNN, so that it can neither drive a
 * terminal nor forge a line of a log. Newlines and tabs pass if @multiline. */
void text_add_printable(struct buffer *out, struct span text, bool multiline);
