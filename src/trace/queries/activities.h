/* activities.h - what the GPU ran, and what it cost to record. */
#pragma once

#include "trace/store.h"

struct activity_time {
    int64_t call_id, process_id, start_ns, duration_ns, queue;
};
/* A cursor over struct activity_time: those of these calls that have times, in the order of the calls. */
struct cursor *timed_activities(struct store *store, int64_t first_call_id, int64_t last_call_id);

/* What the shim added to one call. */
struct overhead_sample {
    int64_t process_id, duration_ns;
};
struct cursor *overhead_samples(struct store *store);

/* The queries that a process made to the driver, which were only counted. */
struct query_count {
    int64_t process_id, count;
};
struct cursor *driver_query_counts(struct store *store);
