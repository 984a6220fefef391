/* The tables of languages and back ends. */
#pragma once

#include "daemon/compiler/pipeline/frontend.h"
#include "daemon/compiler/pipeline/inventory.h"

/* Loads them all, and completes inventory->toolchain but for the sandbox. @inventory must last. */
void registry_load(struct inventory *inventory);

/* NULL if there is none such. */
const struct frontend *registry_frontend(uint32_t language);
const struct backend *registry_backend(const char *target);

struct digest registry_identity(const struct backend *backend);
