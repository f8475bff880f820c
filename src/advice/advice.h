/* advice.h - weighs the changes that the rules propose, and keeps those that are safe and worth making. */
#pragma once

#include "advice/replay.h"

struct step_edit {
    step_id step;
    changes change;
};

enum {
    MOST_REPAIRS = 4, /* Pairs of sites. A change that needs more is a rewrite, not a fix. */
    LEAST_SAVING_NS = 50 * 1000
};

struct cause_occurrence {
    step_id step, other;
    int64_t bound_ns;
};

/* One change to the program's source, and every step that it affects. */
struct cause {
    const void *owner;
    const char *variant;
    struct step_edit *edits; /* stb_ds arrays. */
    struct cause_occurrence *occurrences;
    step_id blamed, other; /* A typical occurrence, and what it waited for. */
    step_id costliest;     /* At the same site. Suppressions go by it. */
    int64_t count;
    int64_t bound_ns;        /* The most that it could save, roughly. */
    int64_t steady_bound_ns; /* The part of that in the steady state of `phase`, which has the most. */
    int32_t phase;
    int64_t price_ns;     /* What the fix costs, once. It has to save more. */
    uint64_t rivalry;     /* Causes with the same are other fixes for one place. The first is preferred. */
    bool is_afterthought; /* It counts only for what it adds to all the others. */
    bool is_implied;      /* A wait that waits for nothing. It is told of however little that saves. */
    bool is_out_of_reach; /* The user may be unable to make the change, so the total leaves it out. */

    /* From advise(). */
    bool is_advised;
    bool changes_order, frees_host, leaves_host_uses;
    bool leaves_timer;   /* Work may get out from between the events that time it. */
    bool is_unverified;  /* It parts kernels from other work, going by their arguments. */
    bool leaves_kernels; /* The host no longer waits for kernels, which may reach its memory without an argument. */
    struct link *repairs;     /* An stb_ds array, with one for each pair of sites. */
    int64_t saving_ns;        /* Alone. These three are 0 unless the replay is faithful. */
    int64_t steady_saving_ns; /* The part of that in the steady state of `phase`. */
    int64_t last_saving_ns;   /* If all the other advice is taken first. */
};

struct advice {
    changes *plan;      /* All of it together. */
    struct link *links; /* Those of the plan. */
    int64_t saving_ns;
    int64_t unweighed; /* Causes that were too many. */
};

/* `causes` is an stb_ds array. */
struct advice advise(const struct replay *replay, struct cause *causes);
void advice_free(struct advice *advice);
void causes_free(struct cause *causes);
