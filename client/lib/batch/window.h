/* The client's side of a batch's window, which proto/wire/messages.h describes.
 *
 * A window is only a faster way to some of the hits. Whatever goes wrong with it leaves requests
 * without a result, and they are then sent one by one. */
#pragma once

#include "client/lib/compile.h"

struct window;

/* Has the use of @queue until window_finish(). May return NULL, which the other calls accept. */
struct window *window_new(jitc_queue *queue);

/* May set *@result, now or in a later call, and borrows @prepared until window_finish(). Returns
 * false if a wait was cancelled. */
bool window_ask(struct window *window, const struct prepared *prepared, jitc_result **result);

/* Waits for what has been asked, and frees @window. Returns false if a wait was cancelled. */
bool window_finish(struct window *window);
