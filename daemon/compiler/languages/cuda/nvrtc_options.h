/* NVRTC's options. */
#pragma once

#include "daemon/compiler/pipeline/compilation.h"

extern const struct option_spec nvrtc_options[];

/* Gives each of the compilation's options its long name, or clang's where it has one, and fails at
 * one that cannot be honoured. */
int nvrtc_options_take(struct compilation *comp);

/* The calls below are for options that have been taken. */
bool nvrtc_boolean(const struct compilation *comp, const char *name, bool otherwise);

/* The chip that the source is written for, such as "75" or "90a". It is the target, or one whose
 * PTX runs on the target. */
const char *nvrtc_chip(const struct compilation *comp);
