/* What clients ask about the remote: which one it is, to wait for uploads, and to push. */
#pragma once

#include "daemon/server/question.h"

void transfers_take_program(struct client *client, uint32_t id, union message *message);

extern const struct question_kind transfers_await;
extern const struct question_kind transfers_push;
