/* How `jitcctl wait` finds helpers. Each listens at an abstract socket, which leaves no file behind
 * and is listed in /proc/net/unix. On a connection it hurries with the jobs that it has, and then
 * closes that connection. */
#pragma once

/* Names the runs that a process is inside, outermost first, each with a slash after it. */
#define GROUP_VARIABLE "JITC_GROUP"

/* A socket's name starts with this, for the user's ID and the value of GROUP_VARIABLE. */
#define HELPER_NAME_FORMAT "jitc-helper/%u/%.64s"
