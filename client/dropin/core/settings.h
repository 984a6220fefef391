/* What `jitcctl run` and the drop-ins agree on. */
#pragma once

#define OPENCL_LAYER_FILE "libjitc-opencl.so"
#define AUDIT_FILE "libjitc-audit.so"
#define NVRTC_DROPIN_FILE "libjitc-nvrtc.so"

/* "jitc" has jitc compile OpenCL programs in place of the driver. */
#define COMPILER_VARIABLE "JITC_COMPILER"

/* Names a file, to which each build appends a line: one of the letters below, a space, and for a
 * hit the microseconds saved, or else the reason if there is one. */
#define SUMMARY_VARIABLE "JITC_SUMMARY"

enum build_event {
    EVENT_HIT = 'h',
    EVENT_MISS = 'm',
    EVENT_PASSED = 'p',
    EVENT_DECLINED = 'd', /* jitc could not compile it; one of the others follows */
    EVENT_UNSTORED = 'u', /* an earlier miss could not be stored */
};
