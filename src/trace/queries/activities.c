#include "trace/queries/activities.h"

#include <inttypes.h>

#include "trace/sql.h"

struct cursor *timed_activities(struct store *store, int64_t first_call_id, int64_t last_call_id)
{
    return sql_select(store, struct activity_time, "nnnnn",
                      "SELECT call_id, process_id, start_ns, duration_ns, queue FROM raw_activities "
                      "WHERE call_id BETWEEN %" PRId64 " AND %" PRId64
                      " AND start_ns AND duration_ns >= 0 ORDER BY call_id",
                      first_call_id, last_call_id);
}

struct cursor *overhead_samples(struct store *store)
{
    return sql_select(
        store, struct overhead_sample, "nn",
        "SELECT t.process_id, o.duration_ns FROM raw_overheads o JOIN raw_calls c ON c.id = o.call_id "
        "JOIN raw_threads t ON t.id = c.thread_id");
}

struct cursor *driver_query_counts(struct store *store)
{
    return sql_select(
        store, struct query_count, "nn",
        "SELECT n.process_id, CAST(total(n.count) AS INTEGER) FROM raw_call_counts n "
        "JOIN raw_apis a ON a.id = n.api_id WHERE a.layer = 'driver' AND a.action = 'query' GROUP BY 1");
}
