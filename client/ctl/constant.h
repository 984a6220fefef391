/* Specialization constants as people write them. A request holds only a constant's bits, and its
 * type is not known until the shader has been compiled. */
#pragma once

#include "client/include/jitc.h"

/* Parses "ID=VALUE" or "ID=TYPE:VALUE", or exits. Without a type, a VALUE with a point is a float,
 * a negative one is an int, and any other gives the bits themselves. */
jitc_constant constant_parse(const char *text);

/* Exits if the bits of a constant parsed so far mean another value in @result's type for it. */
void constants_check(const jitc_result *result);
