/* paced_stretch.h - what pacing.c, phases.c and span.c know of the stretch at hand. */
#pragma once

#include "advice/pace/pace.h"

struct paced_stretch {
    struct pace *pace;
    struct program *program;
    struct paced_process *process;
    struct idle_time *idle;
    struct estimate *estimates;   /* By step; may be NULL. */
    struct host_code **host_code; /* An stb_ds map, of phases.c. */
};

/* The host may run far ahead, so the GPU's clock counts where there is one. */
static inline struct estimate times_of(const struct paced_stretch *stretch, step_id id)
{
    const struct step *step = &stretch->program->steps[id];
    if (stretch->estimates)
        return stretch->estimates[id];
    return stretch->program->is_timed && step_has_times(step) ? (struct estimate){step->start_ns, step->done_ns}
                                                              : (struct estimate){step->begin_ns, step->return_ns};
}

/* Finds its loops and measures their iterations. `activity` is the host's, or NULL without GPU times. */
void phases_add_stretch(struct paced_stretch *stretch, const struct idle_time *activity);
/* Adds it to the process's span and busy time. Its stalls must have been blamed. */
void span_add_stretch(const struct paced_stretch *stretch);
