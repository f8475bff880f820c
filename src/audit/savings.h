/* savings.h - runs the rules on lost time: replays each process, and makes findings of the advice that holds. */
#pragma once

#include "audit/overlays.h"
#include "findings/time_loss.h"

/* A zeroed one has seen no trace. */
struct savings {
    bool is_known;          /* The replay of some process matched its traced time. */
    struct job_time saving; /* With all the fixes together. */
    struct job_time busy;   /* For how long the GPUs had work. */
    struct number_entry *times_of_ranks;

    /* From savings_finish(). */
    int64_t saving_ns;
    int64_t traced_ns; /* From the first GPU work to the last. */
    int64_t summands;  /* How many processes and jobs those two are summed over. */

    struct pace pace;
    MAP_OF(struct runners) runners_at_place;
    struct number_entry *has_counted; /* Places, with their processes. */
};

/* What the rules, which end with NULL, would change in one stretch. Returns an stb_ds array. */
struct cause *savings_find_causes(const struct rule *const *active_rules, const struct replay *replay);
void savings_add_stretch(struct savings *savings, struct overlays *overlays, struct rule_context *ctx,
                         const struct rule *const *active_rules, struct program *program);
/* Takes out advice that only a replay between the spells of --light gave, on lines where a timed one found none. */
void savings_drop_refuted(struct finding ***findings);
/* Completes the findings on lost time after the last trace. `findings` is an stb_ds array. */
void savings_finish(struct savings *savings, struct arena *arena, struct finding **findings);
void savings_free(struct savings *savings);
