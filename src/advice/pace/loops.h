/* loops.h - finds the loop of a program from its calls alone. A user's step is an *iteration* here, since a step is
 * already one call of a program. */
#pragma once

#include "advice/program.h"

enum {
    FEWEST_ITERATIONS = 3
};

/* A piece of work that comes once in each iteration. */
struct loop {
    uint32_t marker;
    step_id *marks; /* An stb_ds array of its steps, or NULL if there is no loop. */
};

/* Among the steps from `first` up to `end`. `known` is an stb_ds array of markers to stay with. */
struct loop loop_find(const struct program *program, step_id first, step_id end, const uint32_t *known);
/* The usual number of calls in an iteration. */
int64_t loop_length(const struct loop *loop);
/* Whether a usual iteration of `outer` holds several of `inner`. */
bool loop_holds(const struct loop *outer, const struct loop *inner);
