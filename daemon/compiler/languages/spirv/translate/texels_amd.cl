/* The same library, built for AMD's triple. */
#include "daemon/compiler/languages/spirv/translate/texels.cl"
