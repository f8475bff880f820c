/* totals.h - counts and sums over a whole trace. */
#pragma once

#include "trace/store.h"

/* A figure is NO_VALUE where nothing was measured. */
struct total {
    const char *name; /* May be NULL. */
    int64_t count, host_ns, gpu_ns, bytes;
};

static inline int64_t add_measured(int64_t sum, int64_t more)
{
    if (sum == NO_VALUE || more == NO_VALUE)
        return sum == NO_VALUE ? more : sum;
    return add_saturated(sum, more);
}

/* Cursors over struct total, whose reader adds up those of one name. To group them, SQLite would hold all the calls
 * in memory. */
struct cursor *totals_by_kernel(struct store *store);
/* Whether graphs were timed as a whole. Their kernels then share one total. */
bool has_whole_graphs(struct store *store);
/* A library call's time leaves out that of the calls inside it. */
struct cursor *totals_by_entry_point(struct store *store);
struct cursor *totals_by_copy_class(struct store *store);

struct stack_total {
    int64_t key; /* The stack's id. */
    int64_t count, host_ns, gpu_ns;
};
/* An stb_ds map, of the driver's calls. */
struct stack_total *totals_by_stack(struct store *store);

/* Calls `take` for each range. Its GPU time includes that of the ranges inside it. */
void totals_of_ranges(struct store *store, void (*take)(const struct total *total, void *data), void *data);

/* The rest count the driver calls that succeeded outside a capture. */
int64_t count_syncs(struct store *store);
int64_t count_blocking_copies(struct store *store);
int64_t count_pageable_bytes(struct store *store);

struct timing_coverage {
    int64_t calls, untimed; /* `untimed` of them have no GPU time. */
};
/* Of kernels and graphs. */
struct timing_coverage count_launches(struct store *store);
/* Launches, copies and memsets. */
struct timing_coverage count_submissions(struct store *store);
