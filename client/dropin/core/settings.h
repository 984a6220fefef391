/* What `jitcctl run` and the drop-ins agree on. */
#pragma once

#include "client/lib/events.h"

#define PRELOAD_FILE "libjitc-preload.so"
#define DROPINS_FILE "libjitc-dropins.so"

/* Holds the preloaded module's entry in LD_PRELOAD, for when a script replaces that list. */
#define PRELOAD_VARIABLE "JITC_PRELOAD"

/* Without the first option, a program with ASan refuses to start if another library is preloaded,
 * because that library might replace malloc(). Ours does not. Without the second, older versions of
 * LeakSanitizer crash if a block of TLS happens to start 16 bytes into a page, and our allocations
 * can move a driver's block there. */
#define ASAN_SETTING "verify_asan_link_order=0,intercept_tls_get_addr=0"

/* A folder beside the modules, which has the Vulkan layer's manifest where the loader looks for one
 * in XDG_CONFIG_DIRS; and the variable that the manifest asks for. */
#define VULKAN_FOLDER "/jitc/xdg"
#define VULKAN_VARIABLE "JITC_VULKAN"

/* "jitc" has jitc compile in place of an OpenCL driver, NVRTC and hiprtc. */
#define COMPILER_VARIABLE "JITC_COMPILER"

/* Holds the folder of the Python package, which is first in PYTHONPATH. Its sitecustomize reaches
 * the frameworks only while this is set. */
#define PYTHON_VARIABLE "JITC_PYTHON"
#define PYTHON_ENDING "/jitc/python"
