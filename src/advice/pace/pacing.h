/* pacing.h - adds the stretches of each trace to a pace. */
#pragma once

#include "advice/pace/pace.h"

void pace_begin_trace(struct pace *pace);
/* Each stretch of a process, in order. It sets the `phase` of the steps that are in a steady state. */
void pace_add_stretch(struct pace *pace, struct program *program);
