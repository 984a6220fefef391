/* Files of "name = value" lines, with [sections], and with comments that start with # or ;. */
#pragma once

#include "proto/base/base.h"

/* Returns false to refuse the line. @section is "" before the first. */
typedef bool ini_handler(void *context, const char *section, const char *name, char *value);

/* Calls @handler for each setting in @text, which is cut up in place. Lines may be of any length,
 * and "name: value" is taken too. A value is the rest of its line, since it may hold any text.
 * Returns 0, or the number of the first line that is malformed or refused. */
unsigned ini_read(char *text, ini_handler *handler, void *context);

/* Cuts off the comment, if any, that follows a handler's @value after a blank. Returns it. */
char *ini_cut_comment(char *value);
