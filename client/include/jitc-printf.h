/* libjitc-client: the decoder of what kernels print. */
#ifndef JITC_PRINTF_H
#define JITC_PRINTF_H

#include "jitc.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Turns a printf buffer into text, for the AMD targets and the host.
 *
 * Before the launch, the buffer's first uint32_t is set to 0 and its second to the number of bytes
 * after those two. A call that finds no room writes nothing, and returns -1 to the kernel.
 *
 * @buffer is all @size bytes, as the kernel left them. The caller frees *ret_text, which ends in a
 * NUL; `%c` can put others in it, so *ret_size, unless NULL, gets its length. Returns -EBADMSG if
 * the buffer is damaged or is not @program's. Any thread may call. */
JITC_API int jitc_printf_decode(const jitc_program *program, const void *buffer, size_t size,
                                char **ret_text, size_t *ret_size);

#ifdef __cplusplus
}
#endif

#endif
