/* The atomics, built for AMD, to supply the overloads that its libraries lack. */
#include "daemon/compiler/targets/builtins/atomics.cl"
