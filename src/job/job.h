/* job.h - what is kept of each trace so that ranks can be compared: their messages, in order, and where their time
 * went. It outlives the traces. All arrays are stb_ds arrays, and all plain numbers that name an item are indexes.
 */
#pragma once

#include "findings/site.h"

/* A stack. Equal ones of different ranks are one place. */
struct place {
    uint64_t key;      /* Of all of it. */
    uint64_t line_key; /* Of the line to blame. */
    uint64_t path_key; /* Of all the user's lines in it. */
    const char *test;  /* May be NULL. */
    struct site site;
};

/* What a rank asked for, and where. */
struct shape {
    int64_t count, bytes; /* -1 if they differ from rank to rank by design, or are not known. */
    int32_t place, root;
    enum message_kind kind;
    enum data_type type;
    enum reduction reduction;
    uint32_t is_blocking; /* MPI matches a collective that blocks only with others that do. */
};

struct turn {
    uint32_t sequence, shape;
    float waited_ns; /* In it, with no other work on the GPU. Negative if that is not known. */
};

struct turn_mark {
    int64_t call_id; /* That of its kernel, if it has one. */
    int64_t end_ns;  /* On the wall clock; 0 unless all ranks leave it together. */
};

enum {
    ALL_PEERS = -1
};

/* One rank's collectives in a communicator, or its sends to one peer, or its receives from one. */
struct track {
    int32_t peer; /* ALL_PEERS for the collectives. */
    bool is_send;
    bool is_counted;           /* No call of it came after the last turn. */
    int64_t first_ns, last_ns; /* When its first and last turns began, on the wall clock. */
    int64_t untimed_ns;        /* Of the time between those, what --light saw no waits in. */
    struct turn *turns;
    struct turn_mark *marks; /* Of the turns, only for a timeline. */
};

/* One rank of one communicator. */
struct member {
    int64_t communicator, rank, size;
    int64_t first_sequence; /* Its earlier collectives came before the recording. */
    int32_t process;
    enum transport transport;
    struct track *tracks;
};

/* Time that a process spent at one line. */
struct pastime {
    int64_t time_ns;
    int32_t place;
    enum pastime_kind {
        PASTIME_HOST,
        PASTIME_GPU,
        PASTIME_EXCHANGE, /* In NCCL or MPI. */
        PASTIME_KIND_COUNT
    } kind;
};

struct job_process {
    int64_t trace, rank;       /* The launcher's, or -1. */
    int64_t start_ns, seen_ns; /* On the wall clock: its first call, and when it was last known to be alive. */
    enum ending ending;
    bool has_succeeded;  /* It exited with status 0. */
    bool has_aborted;    /* One of NCCL's communicators, which ends what is pending there. */
    bool is_whole;       /* No window left any of its calls out. */
    bool has_many_ranks; /* Of one communicator. */
    int32_t whereabouts; /* The place at which it is, or ended. */
    bool is_in_call;     /* There. */
    int64_t total_ns[PASTIME_KIND_COUNT];
    struct pastime *pastimes; /* The longest. */
    int64_t id;               /* These two are only for a timeline. */
    uint64_t host;
};

/* A zeroed one is empty. */
struct job {
    struct job_process *processes;
    struct member *members;
    struct place *places;
    struct shape *shapes;
    struct number_entry *index_of_place, *index_of_shape; /* Plus one. */
};

/* -1 if the job does not have it. */
int32_t job_find_place(struct job *job, uint64_t key);
/* These two return its index. The first takes over the site's stack. */
int32_t job_add_place(struct job *job, struct place place);
uint32_t job_add_shape(struct job *job, struct shape shape);
/* Moves all of `part` into `job`. Its traces are numbered after `traces` others. */
void job_merge(struct job *job, struct job *part, int64_t traces);
void job_free(struct job *job);

/* NULL if it has none. */
struct track *member_track(const struct member *member, int64_t peer, bool is_send);
/* The number by which the user knows it. */
int64_t member_rank(const struct job *job, const struct member *member);
