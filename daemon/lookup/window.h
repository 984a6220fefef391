/* The daemon's side of a batch's window, which proto/wire/messages.h describes.
 *
 * A window offers only what the store has. All else, from an entry that is still being written to
 * one in a bundle, is for the client's ordinary request. */
#pragma once

#include "daemon/client.h"

struct window;

/* Answers the conversation @id, with an error if it returns NULL. */
struct window *window_open(struct client *client, uint32_t id);

/* These three accept NULL, since a client may outlive the daemon that opened its window. */
void window_close(struct window *window);
/* Returns false, having sent nothing, if @get is not for a free pane or has too many keys. */
bool window_get_many(struct window *window, uint32_t id, const struct get_many_message *get);
void window_count_taken(struct window *window, const struct taken_message *taken);
