/* Scenarios that run their pipelines, and fail unless every value is right. Each uses two factors,
 * so that one pipeline cannot pass for the other. What they create lasts until the process ends. */
#pragma once

void results_dispatch(void);
void results_draw(void);
void results_draw_linked(void);
void results_trace(void);
