/* The corrections to libclc that the other targets have, built for AMD. */
#include "daemon/compiler/targets/builtins/math.cl"
