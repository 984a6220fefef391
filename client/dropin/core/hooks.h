/* Shows what a compiler asks of the C library, by pointing its imports at wrappers.
 *
 * The dynamic linker's audit interface would miss imports that are not called through the PLT, as
 * LLVM's stat() is not, and it has to be asked for before the program starts. The wrappers report
 * to the calling thread's watch, if it has one, and change nothing. */
#pragma once

/* Hooks the library that was loaded as @path, again if need be. Returns 0 or a negative code. */
int hooks_install(const char *path);
