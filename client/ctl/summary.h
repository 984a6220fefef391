/* `jitcctl run --summary`: adds up what the drop-ins of one run have reported. */
#pragma once

/* Makes the empty file for their reports and returns its path, or exits. */
const char *summary_create(void);

/* Writes to standard error, which leaves the program's output as it was. */
void summary_print(const char *path);
