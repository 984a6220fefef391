/* The corrections to libclc's math, built for AMD. */
#include "daemon/compiler/targets/builtins/math.cl"
