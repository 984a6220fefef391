/* `jitcctl run --summary`: adds up what the drop-ins of one run have reported. */
#pragma once

/* Makes the empty file for their reports and returns its path, or warns and returns NULL. */
const char *summary_create(void);

/* Adds the reports in @path to those of a run that this one is inside, unless that has ended. */
void summary_pass_on(const char *path, const char *outer_path);

/* Writes to standard error, which leaves the program's output as it was. */
void summary_print(const char *path);
