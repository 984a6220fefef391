/* Takes a request to a binary. backend.h lists the steps. */
#pragma once

#include "daemon/compiler/pipeline/compilation.h"

/* @comp has its request and its number of threads, and is otherwise zero. */
int pipeline_run(struct compilation *comp, struct buffer *binary);

/* Frees what the compilation holds. That takes a while, so it comes after the answer. */
void pipeline_clean_up(struct compilation *comp);
