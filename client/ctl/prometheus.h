/* The daemon's status in Prometheus's text format. */
#pragma once

#include "proto/wire/messages.h"

void prometheus_print(const struct status_message *status);
