/* estimates.h - when work ran between the spells of --light, going by how long the same work took in a spell. */
#pragma once

#include "advice/program.h"

/* Of one process. A zeroed one knows nothing. */
struct durations {
    struct number_entry *ns_of_work; /* In the latest spell that had it. */
    double overlap;                  /* The GPU's busy time in the latest spell, over the sum of all durations. */
};

struct estimate {
    int64_t start_ns, done_ns;
};

/* `busy_ns` is the time in which the timed stretch had any work on a GPU. */
void durations_learn(struct durations *durations, const struct program *program, int64_t busy_ns);
/* Returns one for each step, to be freed, or NULL if too much of the work was in no spell so far. They do not
 * overlap. The GPU is taken to be free from `free_ns` on. */
struct estimate *durations_apply(struct durations *durations, const struct program *program, int64_t free_ns);
void durations_free(struct durations *durations);
