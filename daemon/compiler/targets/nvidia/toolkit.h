/* The CUDA toolkit, as far as the NVIDIA target uses it. All of it is optional. */
#pragma once

#include "daemon/compiler/pipeline/compilation.h"
#include "daemon/compiler/pipeline/inventory.h"

#define TOOLKIT_ADVICE                                                                             \
    "nvJitLink from CUDA 12.3 or later (set cuda-dir if it is not in /usr/local/cuda)"

#define AS_NVRTC "--as-nvrtc="

struct toolkit {
    unsigned version;      /* of nvJitLink: 130 for 13.0; 0 if there is none */
    struct span libdevice; /* its data is NULL if there is none */
    const char *headers;   /* their directory, with a slash at the end */
};

/* Where the toolkit is meant to be: the daemon's setting, or the usual place. */
const char *toolkit_directory(const struct inventory *inventory);

struct toolkit toolkit_load(struct inventory *inventory);

/* The version that toolkit_load() gave. */
unsigned toolkit_version(void);

/* The version that --as-nvrtc names, in the same form; 0 if it names none. */
unsigned toolkit_nvrtc_version(const struct compilation *comp);

/* Fails at an option in --ptxas-options that toolkit_assemble() would not pass on. */
int toolkit_check_assembler_options(struct compilation *comp);

/* Compiles @texts of PTX, each with a NUL after it, into one cubin for comp->target. Its warnings
 * and errors go to the compilation's log, and its report of what each kernel uses to @report. */
int toolkit_assemble(struct compilation *comp, const struct span *texts, size_t count,
                     struct buffer *cubin, struct buffer *report);
