/* As much of the HIP runtime as hiprtc needs to learn its target, which is $MOCK_GPU. */
#include <stdio.h>
#include <stdlib.h>

/* Where gcnArchName is in ROCm 6's hipDeviceProp_t. */
#define ARCH_NAME_OFFSET 1160

int hipGetDevice(int *ret_device)
{
    *ret_device = 0;
    return !getenv("MOCK_GPU");
}

int hipGetDevicePropertiesR0600(char *ret_properties)
{
    snprintf(ret_properties, 256, "a gfx card");
    snprintf(ret_properties + ARCH_NAME_OFFSET, 256, "%s", getenv("MOCK_GPU"));
    return 0;
}
