/* AMD's GPUs, as HSA code objects. */
#pragma once

#include "daemon/compiler/bridge/bridge.h"
#include "daemon/compiler/pipeline/compilation.h"
#include "daemon/compiler/pipeline/inventory.h"

#include <msgpack.h>

/* libraries.c: ROCm's device libraries where they know the chip, and libclc elsewhere. */

struct amd_settings {
    struct bridge_amd_chip chip;
    unsigned code_object_version;
    bool flushes_denormals;
};

/* Reads the libraries, and describes the back end in @inventory. */
void amd_libraries_load(struct inventory *inventory);
/* Returns where the chip's builtins will come from. */
const char *amd_libraries_add_chip(struct inventory *inventory, const char *chip);
/* Sets the target's builtins and advice, and says whether those include images. */
int amd_libraries_choose(struct compilation *comp, struct amd_settings *settings,
                         struct target *target, bool *ret_has_images);

/* printf_table.c */

/* Adds @format to @out as a row of the note's amdhsa.printf. The row may contain NULs. */
void amd_printf_table_row(const jitc_printf_format *format, struct buffer *out);

/* note.c: the MessagePack metadata in a code object. */

/* Decodes the note of @elf into the compilation's arena. Returns false if there is none. */
bool amd_note_read(struct compilation *comp, struct span elf, msgpack_object *ret_note);
/* Returns the member @key of a map, or nil if there is none. */
msgpack_object amd_note_member(msgpack_object map, const char *key);
/* Returns a member that is an array, or an empty array if there is none. */
msgpack_object_array amd_note_array(msgpack_object map, const char *key);
/* Returns a member that is a number or a truth value, or 0 if there is none. */
uint32_t amd_note_number(msgpack_object map, const char *key);

int amd_link(struct compilation *comp, const struct span *objects, size_t count,
             struct buffer *binary);

/* reflect.c */

int amd_reflect(struct compilation *comp, struct span binary);

/* Makes the compilation's result a relocatable object, as Mesa and PAL load it. */
void amd_use_for_graphics(struct compilation *comp);
