/* state.h - the model's own state, shared by its files. */
#pragma once

#include "model/clock.h"
#include "model/model.h"

struct stream_state {
    int64_t id, context_id, tick; /* `tick` counts its operations. */
    bool legacy, blocking, listed, ahead_of_legacy;
    struct clock follows;
    struct { /* The latest launch from each stack. */
        uint64_t key;
        struct suspect value;
    } * launches;
};

struct context_state {
    struct stream_state *legacy;
    struct stream_state **ahead_of_legacy; /* Blocking streams with work since its last operation. */
};

/* A call that has begun and not yet returned. */
struct open_call {
    struct call call;
    struct clock seen; /* What it waits for: the work that was there when it began. */
};

struct process_state {
    struct open_call *open_calls;
    struct stream_state **busy_streams; /* Those with work that is not known to have finished, and a few more. */
    struct grant_row *grants;
    int64_t last_work_call_id;
    bool faulted, has_static_runtime;
};

struct unlogged {
    struct runtime_record_row record; /* Its result is cleared if a logged call turns out to be the same failure. */
    int64_t call_before_id;
};

struct thread_state {
    struct unlogged *unlogged; /* CUPTI's failed runtime calls, oldest first. */
    ptrdiff_t next_unlogged;
    int64_t last_call_id;
    ptrdiff_t *refusals; /* The failures of its latest launches, all of one kernel from one place. */
    uint64_t retry_place;
    struct call held; /* A failure that a static runtime may be about to mend and retry. */
};

#define POINTER_MAP(type) \
    struct { \
        uint64_t key; \
        type *value; /* NOLINT(bugprone-macro-parentheses): it is a type. */ \
    } *

/* The state that one of the model's pointer maps has for `id`; zeroed at first. */
#define STATE_AT(model, map, id) \
    ({ \
        __typeof__((model)->map->value) state_ = hmget((model)->map, id); \
        if (!state_) { \
            state_ = arena_alloc(&(model)->arena, sizeof *state_); \
            hmput((model)->map, id, state_); \
        } \
        state_; \
    })

struct model {
    struct store *store;
    struct model_options options;
    struct arena arena;
    POINTER_MAP(struct stack) stacks;
    POINTER_MAP(struct process_state) processes;

    POINTER_MAP(struct stream_state) streams; /* progress.c */
    struct number_entry *finished; /* From a stream to the last tick that the host knows it has passed. */
    POINTER_MAP(struct context_state) contexts;
    struct {
        uint64_t key;
        struct clock value;
    } * events;

    struct number_entry *peer_access;   /* access.c */
    POINTER_MAP(struct node_row) execs; /* execs.c */

    struct failure *failures; /* failures.c */
    struct number_entry *failure_groups;
    struct fault *faults;
    POINTER_MAP(struct thread_state) threads;
};

/* model.c */
struct process_state *process_state(struct model *model, int64_t process_id);
struct call describe_call(struct model *model, const struct call_row *row);
/* A green context's primary context, and any other context itself. */
int64_t context_family(struct model *model, int64_t context_id);

/* progress.c */
void progress_begin(struct model *model, struct open_call *open);
void progress_end(struct model *model, const struct open_call *open);
struct suspect *progress_unfinished_launches(struct model *model, int64_t process_id);
void progress_free(struct model *model);

/* access.c */
void access_apply(struct model *model, const struct call *call);

/* execs.c */
void execs_apply(struct model *model, const struct call *call);

/* failures.c */
void failures_begin(struct model *model);
void failures_apply(struct model *model, const struct call *call);
void failures_end(struct model *model);
