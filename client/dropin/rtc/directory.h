/* Whether a result holds for the same program in another directory. CuPy names each program after
 * a new temporary one.
 *
 * The first key leaves the directory out. Its result says where it was made and whether that can
 * have mattered; a program that it does not fit goes on to a key with the directory in it. */
#pragma once

#include "client/dropin/rtc/program.h"

#define REASON_OTHER_DIRECTORY "the stored result depends on its directory"

/* The part of a program's @name before the file name, with its last slash. */
struct span directory_of(const char *name);

/* Whether there is nothing at the path @relative to such a @directory. */
bool directory_lacks(struct span directory, const char *relative);

/* Whether @code, which is a binary or PTX, may hold @path. */
bool directory_is_in_code(struct span code, const char *path);

/* A copy of @text with @to in place of each @from, and a NUL after it. */
struct span directory_replace(struct span text, const char *from, struct span to,
                              struct arena *arena);

/* Completes @program's outputs, just after its compile. Returns 0 or -ENOMEM. */
int directory_judge(struct rtc_program *program);

/* Puts @program's own directory in its stored logs. Returns whether its outputs are then right. */
bool directory_adapt(struct rtc_program *program);
