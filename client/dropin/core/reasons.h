/* The reasons for passing a build through that more than one file gives. `jitcctl stats` shows
 * them. */
#pragma once

#define REASON_CLOCK "the source uses the date or the time"
#define REASON_FAILED "the build failed"
#define REASON_NO_DAEMON "the daemon is unavailable"
#define REASON_NO_MEMORY "out of memory"
#define REASON_OPTIONS_VARIABLE "a variable gives options to the driver's compiler"
#define REASON_SIDE_EFFECTS "an option has side effects"
#define REASON_UNIDENTIFIED "the compiler cannot be identified"
