/* jitcctl as the first process of a container. */
#pragma once

/* In process 1, forks and returns in the child. The parent does an init's work: it passes signals
 * on and reaps orphans, and before it exits like the child, it lets the builds be stored and
 * uploaded. */
void init_take_over(void);
