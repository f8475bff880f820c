/* changes.h - the changes that advice can make to a program's steps, and the order that results. */
#pragma once

#include "advice/program.h"

/* A plan holds a set of these for each step. */
enum change {
    CHANGE_NO_WAIT = 1 << 0,   /* The wait is taken out, or the copy made asynchronous. */
    CHANGE_NARROW = 1 << 1,    /* A device-wide wait covers only the stream that its thread last used. */
    CHANGE_MOVE = 1 << 2,      /* To a non-blocking stream that its site has to itself. */
    CHANGE_SPREAD = 1 << 3,    /* To SPREAD_STREAMS of those, in turn. */
    CHANGE_POSTPONE = 1 << 4,  /* The buffer is kept, so the free, or the allocation, is gone. */
    CHANGE_FAST = 1 << 5,      /* The copy is pinned, or direct. */
    CHANGE_MERGE = 1 << 6,     /* The call is part of another of its run. */
    CHANGE_OWN_QUEUE = 1 << 7, /* No other stream shares its hardware queue. */
    CHANGE_PRELOAD = 1 << 8,   /* Its kernel was loaded earlier. */
    CHANGE_GRAPH = 1 << 9,     /* It is part of a graph, which an earlier call launches. */
    CHANGE_SKIP = 1 << 10,     /* The copy is not made, since its bytes stay on the GPU. */
    CHANGE_NO_STALL = 1 << 11, /* The host code that samples blame for the pause before it is gone. */
    CHANGES_OF_STREAM = CHANGE_MOVE | CHANGE_SPREAD,
    CHANGES_OF_ORDER = CHANGE_NO_WAIT | CHANGE_NARROW | CHANGES_OF_STREAM | CHANGE_POSTPONE
};
typedef uint16_t changes;

/* `to`, or the host in it, waits for `from` to be done. */
struct link {
    step_id from, to;
    bool holds_host;
    bool is_repair; /* The changes lose an order that data needs, and the advice has to put it back. */
};

static inline bool step_is_gone(const struct step *step, changes changed)
{
    return changed & (CHANGE_MERGE | CHANGE_POSTPONE | CHANGE_SKIP) ||
           (changed & CHANGE_NO_WAIT && !step_runs_on_gpu(step));
}
