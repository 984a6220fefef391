/* The atomics, built for AMD. They replace libclc's, and supply those that ROCm lacks. */
#include "daemon/compiler/targets/builtins/atomics.cl"
