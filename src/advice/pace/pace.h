/* pace.h - the phases of a run, the time of a step in each, and what keeps the GPU idle in it. */
#pragma once

#include "advice/pace/course.h"
#include "advice/pace/estimates.h"
#include "base/map.h"

/* One loop of one process. All but `count` and `warm_up_ns` are of the steady state. */
struct phase {
    int64_t process; /* An index into the pace's processes. */
    int64_t count, warm_up_count, warm_up_ns;
    int64_t measured_count, measured_ns;
    int64_t timed_count, timed_ns;                 /* Under --light, the part of those in its spells. */
    bool lacks_times;                              /* For another reason than --light. */
    int64_t idle_ns[IDLE_CAUSE_COUNT];             /* Of the timed steps. */
    int64_t copy_ns, collective_ns, other_work_ns; /* On the GPU. The copies are to or from the host. */
    const char *place;                             /* Of a line in it, such as "train.py:31"; may be NULL. */
    const char *host_code_place; /* Where the most idle host code is, such as "at train.py:18"; may be NULL. */
    int64_t host_code_ns;        /* What that place has. */
    uint32_t marker;
    int64_t stack_id; /* Of the marker. */
    /* Under --light. */
    int64_t estimated_count, estimated_busy_ns; /* Of the measured steps between the spells. */
    bool is_nested; /* It lies inside a step that is too long for a spell, so it has no figures. */
    struct {
        int64_t call, start_ns, window; /* The call counts from the process's first. */
    } last_mark;
};

struct paced_process {
    int64_t pid, rank;
    int64_t trace, id;       /* Traces count from 1. */
    int64_t span_ns;         /* From its first GPU work to its last, within what was recorded. */
    int64_t busy_ns;         /* -1 without GPU times. */
    int64_t last_ns, window; /* Of its latest stretch. */
    int64_t calls;           /* In its stretches so far. */
    bool lacks_times;        /* For another reason than --light. */
    struct {
        int64_t span_ns, busy_ns;
    } known; /* The part of its span that was timed or could be estimated. */
    struct durations durations;
    int64_t *phases; /* An stb_ds array of indexes. */
    bool is_rank;    /* Of a job. */
};

/* A zeroed one has seen nothing. The arrays are stb_ds arrays. */
struct pace {
    struct paced_process *processes;
    struct phase *phases;
    struct number_entry *index_of_process; /* In the trace at hand. */
    int64_t traces;
    struct course *course; /* Set it to have the steps and idle times kept. */
    struct arena arena;
};

/* The one with the longest span, or NULL. */
const struct paced_process *pace_longest_process(const struct pace *pace);
/* The longest, and then all others that take a fair share of the process's time. Returns an stb_ds array. */
const struct phase **pace_main_phases(const struct pace *pace, const struct paced_process *process);
void pace_free(struct pace *pace);

int64_t phase_step_ns(const struct phase *phase);
bool phase_is_timed(const struct phase *phase);
/* From 0 to 1. */
double phase_busy_share(const struct phase *phase);
/* In one step. */
int64_t phase_idle_ns(const struct phase *phase, enum idle_cause cause);
