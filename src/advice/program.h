/* program.h - a stretch of a process as a list of steps that can be run again, with changes. */
#pragma once

#include "cuda/ordering.h"
#include "effects/reach.h"

typedef int32_t step_id; /* An index into the steps, in the order in which the calls began. 0 is none. */

enum step_kind {
    STEP_KERNEL,
    STEP_COPY,
    STEP_MEMSET,
    STEP_GRAPH,
    STEP_STREAM_OP, /* Work that has no GPU time: a host function, a stream-ordered allocation, a value wait. */
    STEP_RECORD,
    STEP_EVENT_WAIT, /* The last kind that goes in a stream. */
    STEP_SYNC,
    STEP_POLL, /* A query that found the work done. */
    STEP_TIMER,
    STEP_ALLOCATE,
    STEP_FREE,
    STEP_OTHER
};

enum route {
    ROUTE_NONE,
    ROUTE_UPLOAD,
    ROUTE_DOWNLOAD,
    ROUTE_PEER,
    ROUTE_COUNT
};

struct step {
    int64_t call_id;
    int64_t begin_ns, return_ns; /* From the process's first call. */
    int64_t start_ns, done_ns;   /* On the GPU; both are NO_TIME if that is not known. */
    int64_t bytes;
    int64_t stack_id;
    int64_t check_ns;                             /* What the shim added after the call, to compare its bytes. */
    int64_t object_id, other_id;                  /* Its events, allocation, executable graph or kernel. */
    const struct reach *reach;                    /* NULL if it touches nothing. */
    int32_t site, thread, stream, context, event; /* Indexes; 0 is none. */
    int32_t queue;                                /* -1 if it is not known. */
    int16_t device, peer;                         /* Of a copy: its GPU, or its source and its target. */
    int32_t ordinal;                              /* Among its site's steps. */
    uint32_t marker;                              /* See markers.h; 0 if it marks no loop. */
    int32_t phase;                                /* Counts from 1 if it is in the steady state of one. */
    step_id previous;                             /* In its thread. */
    step_id follows;   /* The record that it waits for, its graph's last launch, or the allocation that it frees. */
    step_id asker;     /* Of a copy that is handed off: the user's call that needs it, or whose result it reads. */
    step_id companion; /* Pairs a copy with a wait for its stream that comes at once. */
    float room, load;  /* Its shares of the GPU's places for blocks, and of its throughput. */
    enum step_kind kind : 8;
    enum awaits awaits : 8;
    enum grade grade : 8;
    enum route route : 8;
    enum content_kind content : 8;
    bool is_content_confirmed;
    bool is_blocking; /* By its name. */
    bool is_pageable, is_staged, has_fast_link, is_first_launch, is_timed_record;
    bool begins_iteration;
    bool opens_range;     /* It is the first work in an NVTX range that is named like a step. */
    bool is_explicit;     /* The user's own line asks for this very call. */
    bool is_around_model; /* See stack_is_around_model. */
    bool is_mpi;
    bool is_callback; /* A host function starts. */
    bool loads_code;
    bool is_unknown; /* It may use more than its reach shows. */

    /* From data_deps.c. */
    bool needs_all;     /* It must stay behind all that it follows. */
    bool needed_by_all; /* All that follows it must stay behind it. */
    bool needs_after;   /* It uses memory that `after` does. */
    bool shares_uses;   /* A query or another thread holds dependencies of the host that may be this wait's too. */
    step_id after;      /* The newest unfinished work that it waits for, or is queued behind in its stream. */
    step_id across;     /* The same in other streams, by a device-wide wait or by the legacy stream's rule. */
    int32_t first_dep, dep_count;
};

#define NO_TIME INT64_MIN
#define LATEST_NS (INT64_C(1) << 56) /* Two years. Sums of a damaged trace's times must not overflow. */

/* Earlier work that a step must go on following. */
struct data_dep {
    step_id on;
    enum grade grade : 8;
    enum dep_kind {
        DEP_DATA,
        DEP_FREE,     /* The host frees what the work uses. */
        DEP_HOST_USE, /* The host may use what the work does. */
        DEP_FIRM      /* No event can stand in for the order as it is. */
    } kind : 8;
};

/* The line that most samples show in the host's long pauses before a site. */
struct stall {
    int64_t stack_id; /* 0 if they show none of the user's. */
    int32_t frame;    /* An index into that stack. */
    float share;      /* Of the samples; 0 if there are none. */
    enum thread_state state;
    bool is_input;     /* It waits for a data loader. */
    bool awaits_batch; /* See stack_awaits_batch. */
    bool compiles;     /* The line that leads to the site makes the code that the site loads. */
    bool has_own_line; /* That line does not also lead to the site. */
};

struct host_sample {
    int64_t time_ns, duration_ns, stack_id;
    int32_t thread;
    enum thread_state state;
};

/* The steps of one kind from one place. */
struct site_facts {
    int64_t stack_id, kernel_id;
    uint64_t place; /* The same in every process and trace. */
    int32_t count;
    int64_t count_elsewhere; /* In the stretches that this one stands for. */
    struct stall stall;
    float most_load;
    bool is_set_up; /* See stack_sets_up. */
    bool is_own;    /* A line of the user's leads to it, and it is no set-up. */
    bool is_python; /* Its line is. */
    bool is_mixed;  /* Its calls differ, as under a line that runs a whole model. */
    bool computes;  /* It launches other kernels than collectives. */
};

/* The steps of one site that have the same stack. See untimed.h. */
struct call_group {
    uint64_t key;
    int64_t count, steady_count;
    int64_t untimed_count; /* Between the spells, of those that these stand for. */
    double host_ns;        /* In the calls, and in the host code that leads up to them. */
    bool is_handed_over;   /* A timed stretch stands for them. */
};

struct stream_facts {
    int32_t context;
    enum stream_kind kind;
    bool has_work;
};

struct latency {
    int64_t ns;
    bool is_measured;
};

/* Those that the stretches of a process share, since not each of them has an example. */
struct latencies {
    struct latency follow;        /* From the end of work to the start of what follows it. */
    struct latency upload_follow; /* The same, where a small upload follows. */
};

struct program {
    struct model *model;
    const struct process_row *process;
    /* These are stb_ds arrays. All but `deps` and `samples` start with an unused item. */
    struct step *steps;
    struct site_facts *sites;
    struct stream_facts *streams;
    int64_t *context_ids, *context_devices;
    int64_t *thread_ids;
    struct data_dep *deps;
    struct host_sample *samples;    /* In order. */
    struct call_group *groups;      /* An stb_ds map; NULL without spells. */
    MAP_OF(struct reach *) reaches; /* Those of its steps, by a hash. */
    struct arena arena;
    int32_t event_count;
    step_id last_work; /* On a GPU. */

    struct latencies *latencies;
    int64_t shim_ns;         /* What the shim adds around a call. */
    int64_t queries;         /* To the driver, for each call that submits work, on average. */
    bool is_timed;           /* Nearly all its work has GPU times. */
    double weight;           /* For how many stretches of its length it stands; at least 1. */
    int64_t window;          /* Of the recording. */
    bool has_spells;         /* The process ran under --light, and for longer than one spell. */
    bool is_between_spells;  /* So it has no GPU times. */
    bool has_edges;          /* The process had work outside the stretch. */
    bool order_incomplete;   /* It lacks calls, or has order that the steps and dependencies do not hold. */
    bool rests_on_arguments; /* As in struct reach, for some step. */
    bool has_guessed_extents;
    bool shares_memory; /* With other processes, by MPI or IPC. */
    bool loads_eagerly;
    bool has_repeated_copies;
};

enum {
    STRETCH_STEPS = 128 * 1024,
    SPREAD_STREAMS = 8,
    SMALL_COPY_BYTES = 64 * 1024
};

/* Returns a copy that lasts as long as the program. Equal ones get the same. */
const struct reach *program_keep_reach(struct program *program, const struct reach *reach);
void program_free(struct program *program);

#define steps_each(step, program) \
    for (__typeof__(*(program)->steps) *(step) = (program)->steps + 1; \
         (step) < (program)->steps + arrlen((program)->steps); (step)++)

/* What a figure of the stretch comes to in all that it stands for, and `recurrence` times more; see untimed.h. */
static inline int64_t extrapolated(const struct program *program, int64_t figure, double recurrence)
{
    double product = (double)figure * (program->weight + recurrence);
    return product > -0x1p62 && product < 0x1p62 ? (int64_t)product : figure;
}

static inline int64_t weighed(const struct program *program, int64_t figure)
{
    return extrapolated(program, figure, 0);
}

static inline step_id id_of(const struct program *program, const struct step *step)
{
    return (step_id)(step - program->steps);
}

static inline bool step_is_in_stream(const struct step *step)
{
    return step->kind <= STEP_EVENT_WAIT;
}

static inline bool step_runs_on_gpu(const struct step *step)
{
    return step->kind <= STEP_GRAPH;
}

static inline bool step_is_collective(const struct step *step)
{
    return step->kind == STEP_KERNEL && step->reach && step->reach->is_collective;
}

static inline bool step_has_times(const struct step *step)
{
    return step->start_ns != NO_TIME;
}

/* Records and waits are no work, so that they alone never keep a stream busy. A timer reads a timed record. */
static inline bool step_is_work(const struct step *step)
{
    return step->kind <= STEP_STREAM_OP || step->is_timed_record || step->needed_by_all;
}

/* Who has seen work finish: 0 for nobody, a thread, or -1 if it was several threads or a query. */
static inline int32_t waiters_with(int32_t waiter, const struct step *wait)
{
    return wait->kind == STEP_POLL || (waiter && waiter != wait->thread) ? -1 : wait->thread;
}

/* The part of a pause before the step that its site's stall takes. Without samples, that is all of it. */
static inline int64_t stalled_ns(const struct program *program, const struct step *step, int64_t pause_ns)
{
    float share = program->sites[step->site].stall.share;
    return share > 0 ? (int64_t)((double)pause_ns * share) : pause_ns;
}

static inline bool site_can_spread(const struct site_facts *site)
{
    return !site->is_mixed && site->kernel_id && site->most_load <= 0.5F;
}
