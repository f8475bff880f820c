/* timing.h - what the recorded times say of each step, in terms that still hold when the steps move. */
#pragma once

#include "advice/plan.h"

enum hold {
    HOLD_NONE,
    HOLD_QUEUE,      /* It starts after another stream's work in its hardware queue has. */
    HOLD_LOAD,       /* Its kernel is loaded once other work is done. */
    HOLD_BEHIND_LOAD /* It starts after such a kernel has. */
};

struct step_timing {
    int64_t gap_ns;       /* Of host code, from the return of `hook` to its call. */
    int64_t call_ns;      /* In the call, once it has nothing to wait for. */
    int64_t submit_ns;    /* To its start, from its return, or from its call if that waits for the start. */
    int64_t follow_ns;    /* To its start, from the end of what it follows. */
    int64_t work_ns;      /* Its duration if nothing shares the GPU with it. */
    int64_t done_ns;      /* As recorded, or as inferred for a step that has no GPU time. */
    int64_t most_cold_ns; /* Of the slow start after an earlier long wait, what could move to after this one. */
    step_id hook, held_by;
    step_id stalled_by; /* Work that the call waits for although it asks for no wait. */
    step_id paced_by;   /* If a starved loader's batch came just before the call: where the one before it came. */
    enum hold hold : 8;
    bool was_held;       /* The hold decided its start. */
    bool was_queued;     /* Work that it follows may have run after its call returned. */
    bool stalls_to_load; /* Otherwise, a stall is for room in a full queue. */
    bool waits;          /* The host did wait in it as `awaits` says. */
    bool jumps;          /* It started although its engine seemed full. */
};

struct timing {
    struct step_timing *steps;
    int64_t launch_ns, submit_ns, follow_ns, wake_ns; /* Typical ones. */
    int64_t upload_follow_ns;                         /* The same, of a small upload. */
    double bytes_per_ns[ROUTE_COUNT];                 /* Of pinned or direct copies; 0 if the run has none. */
    int64_t first_ns, last_ns; /* The first call that submits work, and the end of the last. */
    int64_t busy_ns;           /* While any GPU had work. */
};

enum {
    TOLERANCE_NS = 100 * 1000 /* A delay up to this is latency. A longer one has a cause, or is left out. */
};

struct timing timing_measure(const struct program *program);

/* engines.c. The part of a GPU that a step competes for, from 1; 0 if there is none. */
int32_t engine_of(const struct program *program, const struct step *step);
int32_t engine_count(const struct program *program);
/* Sets work_ns, jumps and busy_ns. */
void engines_measure(const struct program *program, struct timing *timing);

/* prices.c. What a copy would take if it were pinned, or direct. */
struct fast_copy {
    double duration_ns;
    double bytes_per_ns; /* Of a large one. */
    enum {
        SPEED_PROBED,
        SPEED_SEEN, /* In this run. */
        SPEED_ASSUMED
    } source;
};

struct fast_copy fast_copy_of(const struct program *program, const struct timing *timing, const struct step *copy);
/* What pinning its buffer would take. */
int64_t pinning_ns(const struct program *program, const struct step *copy);

static inline bool engine_is_full(double room_taken)
{
    return room_taken > 0.999;
}

/* Work that asks for more than an engine has shares it evenly. */
static inline double engine_speed(double load)
{
    return load > 1 ? 1 / load : 1;
}

static inline bool waits_for_own_work(const struct step *step, const struct step_timing *timing)
{
    return timing->waits && step_is_in_stream(step);
}
