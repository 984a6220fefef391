/* The same library, built for AMD's triple. */
#include "daemon/compiler/spirv/texels.cl"
