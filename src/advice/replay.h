/* replay.h - runs a program again as it was, or with changes, and says whether that can be trusted. */
#pragma once

#include "advice/schedule.h"

struct replay {
    struct program *program;
    struct timing timing; /* Zeroed if the program has no GPU times. */
    /* From the first call that submits work to the end of the last work. */
    int64_t traced_ns, replayed_ns;
    int64_t untraced_end_ns;    /* Of the unchanged replay, less the tracer's cost. */
    int64_t *untraced_phase_ns; /* Of each phase's steady state in that; an stb_ds array. */
    bool is_faithful;           /* The unchanged replay is close enough to the run for figures to be given. */
};

enum {
    FAITHFUL_PERCENT = 5
};

struct replay replay_create(struct program *program);
void replay_free(struct replay *replay);
/* The schedule of the unchanged replay. */
struct schedule replay_as_traced(const struct replay *replay);
/* How much sooner the last work would end; it may be negative. */
int64_t replay_saving(const struct replay *replay, const changes *plan, const struct link *links);

struct saving {
    int64_t total_ns, steady_ns;
};
/* The same, with the part of it that lies in the steady state of one phase. */
struct saving replay_saving_in(const struct replay *replay, const changes *plan, const struct link *links,
                               int32_t phase);

/* path.c. A stretch of the critical path, and how much of it no GPU had work. */
enum stretch_kind {
    STRETCH_WORK,
    STRETCH_HOST_CODE,
    STRETCH_CALL,
    STRETCH_WAKE_UP,
    STRETCH_LAUNCH_LATENCY,
    STRETCH_BETWEEN_WORK, /* From here on, the time passes on the GPU. */
    STRETCH_QUEUE,
    STRETCH_LOAD
};

struct stretch {
    enum stretch_kind kind;
    const struct step *step;
    const struct step *drained_by; /* A wait that emptied the GPU, if no work has started on the path since. */
    int64_t duration_ns, idle_ns;
    enum point ends_at; /* Of `step`. */
};

void replay_walk_path(const struct replay *replay, void (*visit)(const struct stretch *stretch, void *data),
                      void *data);
