/* window.h - whether the collector keeps the work of this moment. What it would drop need not be recorded.
 *
 * The collector has the last word on each call. The window is shut here only at times that it surely leaves out. */
#pragma once

#include "shim/core/hooks.h"

extern const struct part window_part;
/* False also under the options that need every call. */
extern bool window_is_set;

bool window_is_open(void);
/* Whether it is shut, and this thread has recorded a submission since. */
bool window_is_known_shut(void);
/* These bracket a recorded call, if a window is set. */
void window_call_begins(unsigned api);
void window_call_ends(unsigned api, int result);

/* Whether this thread's asynchronous work is only counted for now, as queries are. */
static inline bool window_passes_work(void)
{
    return window_is_set && window_is_known_shut();
}
