/* The service's state, for `jitcctl stats` and `jitcctl doctor`. */
#pragma once

#include "daemon/server/question.h"

extern const struct question_kind status_question;
