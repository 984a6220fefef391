/* Prints the target of the first NVIDIA GPU and of the first AMD GPU, a line each. With neither, it
 * says why and fails. */
#include "client/include/jitc-launch.h"
#include "proto/base/buffer.h"

#include <err.h>

int main(void)
{
    static const enum jitc_device_kind kinds[] = { JITC_DEVICE_CUDA, JITC_DEVICE_HIP };
    CLEANUP(buffer_free) struct buffer problems = { 0 };
    bool found = false;
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        jitc_device *device = NULL;
        if (jitc_device_open(kinds[i], &device) == 0)
            puts(jitc_device_target(device));
        else
            buffer_printf(&problems, "\n  %s", jitc_launch_error());
        found |= device != NULL;
        jitc_device_close(device);
    }
    if (!found)
        warnx("there is no GPU:%s", buffer_string(&problems));
    return !found;
}
