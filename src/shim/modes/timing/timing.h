/* timing.h - GPU start and end times from CUPTI, for as long as the program does not want CUPTI itself. */
#pragma once

#include "shim/core/hooks.h"

extern const struct part timing_mode;

/* Whether it takes no times for now, outside a window or between the spells of --light. */
bool timing_is_resting(void);
