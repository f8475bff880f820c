/* course.h - each step and each idle stretch of a run, for the timeline. Past a limit it keeps less detail, so its
 * size does not grow with the run. Times count from the process's first call. */
#pragma once

#include "advice/blame.h"

enum {
    BUSY_BINS = 1024
};

/* Iterations of one loop that follow each other. */
struct course_steps {
    int64_t start_ns, end_ns, count;
    int32_t process, phase; /* Indexes into the pace's. */
    bool is_warm_up;
};

struct course_idle {
    int64_t start_ns, end_ns;
    struct blame blame;
    int64_t call_id; /* The one that is blamed. */
    int32_t process;
    enum idle_cause cause;
};

/* For how long one process's GPUs had work, in equal parts of its life. */
struct busy_bins {
    int64_t bin_ns, busy_ns[BUSY_BINS];
    int64_t unknown_ns[BUSY_BINS]; /* Where work has neither GPU times nor estimates. */
    bool has_times;
};

/* A zeroed one is empty. The arrays are stb_ds arrays, in the order of the traces. */
struct course {
    struct course_steps *steps;
    struct course_idle *idle;
    struct busy_bins *busy; /* By process. */
    int64_t merged_ns;      /* Steps are merged up to this length. */
    int64_t least_idle_ns;  /* Shorter idle stretches are left out. */
    struct arena arena;
};

void course_add_steps(struct course *course, struct course_steps steps);
/* `idle` is an stb_ds array of all idle times between the two, whose stalls have been blamed. */
void course_add_stretch(struct course *course, int32_t process, const struct program *program,
                        const struct idle_time *idle, int64_t first_ns, int64_t last_ns);
/* A time in which the GPU is estimated to have been busy, and one for which that is not known. */
void course_add_estimate(struct course *course, int32_t process, int64_t start_ns, int64_t end_ns);
void course_add_unknown(struct course *course, int32_t process, int64_t start_ns, int64_t end_ns);
void course_forget_phase(struct course *course, int32_t phase);
void course_free(struct course *course);
