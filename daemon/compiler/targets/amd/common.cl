/* The functions that replace those of either library, built for AMD. */
#include "daemon/compiler/targets/builtins/convert.cl"
#include "daemon/compiler/targets/builtins/integer.cl"
