/* jitc's modules, which are loaded into other programs. */
#pragma once

/* The path of the module @file that was built or installed with this program, wherever that tree is
 * now, or NULL. */
const char *module_find(const char *file);

/* The same, but exits unless there is one that a list of the dynamic linker can hold. */
const char *module_path(const char *file);
