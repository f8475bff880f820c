/* tracer_cost.h - what recording added to a step. docs/savings.md says how each figure was found. */
#pragma once

#include "advice/timing.h"

void leave_out_tracer(const struct program *program, const struct timing *typical, const struct step *step,
                      struct step_timing *own);
