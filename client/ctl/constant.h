/* Specialization constants as people write them. */
#pragma once

#include "client/jitc.h"

/* Parses "ID=VALUE" or "ID=TYPE:VALUE", or exits. Without a type, a VALUE with a point is a float,
 * a negative one is an int, and any other gives the bits themselves. */
jitc_constant constant_parse(const char *text);
