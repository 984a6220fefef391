/* Whether a result holds for the same program in another directory. CuPy names each program after
 * a new temporary one.
 *
 * The first key leaves the directory out. Its result says where it was made and whether that can
 * have mattered; a program that it does not fit goes on to a key with the directory in it. */
#pragma once

#include "client/dropin/rtc/program.h"

/* The part of a program's @name before the file name, with its last slash. */
struct span directory_of(const char *name);

/* Completes @program's outputs, just after its compile. Returns 0 or -ENOMEM. */
int directory_judge(struct rtc_program *program);

/* Puts @program's own directory in its stored logs. Returns whether its outputs are then right. */
bool directory_adapt(struct rtc_program *program);
