/* Corrections to ROCm's libraries alone. */
#include "daemon/compiler/targets/builtins/macros.h"

EACH_WIDTH(KEEP_ZERO, expm1, float)
EACH_WIDTH(KEEP_ZERO, log1p, double)
EACH_WIDTH(KEEP_ZERO, expm1, half)
EACH_WIDTH(KEEP_ZERO, sinh, half)
EACH_WIDTH(KEEP_ZERO, tanh, half)

/* In ROCm 5.2, the sine of every finite half is a NaN. HIP calls it by the second name. */
EACH_WIDTH(IN_FLOAT, sin)
half __ocml_sin_f16(half x)
{
    return sin(x);
}

/* ROCm's work-group and sub-group functions call this one, so they get the corrected id too. */
size_t __ockl_get_local_linear_id(void)
{
    return get_local_linear_id();
}
