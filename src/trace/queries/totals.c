#include "trace/queries/totals.h"

#include "base/memory.h"
#include "trace/queries/narrowing.h"
#include "trace/sql.h"

#define select_totals(store, ...) sql_select(store, struct total, "toooo", __VA_ARGS__)

#define FROM_EFFECTIVE_CALLS \
    "FROM raw_calls c JOIN raw_apis a ON a.id = api_id " \
    "WHERE result = 0 AND capture_id IS NULL AND layer = 'driver' "

struct cursor *totals_by_kernel(struct store *store)
{
    return select_totals(store,
                         "SELECT kernel, count(*), sum(host_ns), sum(gpu_ns), NULL FROM launches "
                         "WHERE result = 0 AND capture_id IS NULL AND %s GROUP BY 1 UNION ALL "
                         "SELECT kernel, count(*), NULL, sum(duration_ns), NULL FROM gpu_activities "
                         "WHERE kind = 'kernel' AND graph_node GROUP BY 1 UNION ALL "
                         "SELECT '(whole graphs)', count(*), NULL, sum(duration_ns), NULL FROM gpu_activities "
                         "WHERE kind = 'graph' GROUP BY 1",
                         inside_window(store, "call_id"));
}

bool has_whole_graphs(struct store *store)
{
    return sql_number(store, "SELECT 1 FROM gpu_activities WHERE kind = 'graph'");
}

struct cursor *totals_by_stack(struct store *store)
{
    return sql_select(
        store, struct stack_total, "nnoo",
        "SELECT stack_id, count(*), sum(duration_ns), "
        "    sum((SELECT sum(duration_ns) FROM raw_activities WHERE call_id = c.id)) "
        "FROM raw_calls c WHERE api_id IN (SELECT id FROM raw_apis WHERE layer = 'driver') AND %s GROUP BY 1",
        inside_window(store, "c.id"));
}

/* The calls that are only counted have no times, so no window can claim them. */
struct cursor *totals_by_entry_point(struct store *store)
{
    return select_totals(store,
                         "SELECT coalesce(runtime_api || ' > ', '') || api, count(*), "
                         "sum(duration_ns - coalesce(inner_ns, 0)), NULL, NULL FROM calls LEFT JOIN ("
                         "    SELECT parent_id, sum(duration_ns) AS inner_ns FROM raw_calls c "
                         "    JOIN raw_apis a ON a.id = api_id WHERE parent_id AND layer <> 'runtime' GROUP BY 1"
                         ") ON parent_id = id WHERE %s GROUP BY 1 UNION ALL "
                         "SELECT api, sum(count), NULL, NULL, NULL FROM call_counts WHERE %d GROUP BY 1",
                         inside_window(store, "calls.id"), !time_window_is_set(trace_window(store)));
}

struct cursor *totals_by_copy_class(struct store *store)
{
    return select_totals(store,
                         "SELECT source_class || ' to ' || "
                         "CASE WHEN source_device <> target_device THEN 'peer ' ELSE '' END || target_class, "
                         "count(*), sum(host_ns), sum(gpu_ns), sum(bytes) "
                         "FROM copies WHERE result = 0 AND capture_id IS NULL AND %s GROUP BY 1",
                         inside_window(store, "call_id"));
}

/* A range comes after its parent, so from the newest back, each has its children's sum when its turn comes. */
void totals_of_ranges(struct store *store, void (*take)(const struct total *total, void *data), void *data)
{
    struct range_total {
        int64_t id, parent_id, is_mark;
        struct total total;
    };
    struct number_entry *inner_ns = NULL;
    struct cursor *ranges = sql_select(
        store, struct range_total, "nnntoooo",
        "SELECT id, parent_id, kind = 'mark', coalesce(domain || ': ', '') || name, 1, end_ns - start_ns, ns, NULL "
        "FROM raw_ranges LEFT JOIN (SELECT range_id, sum(g.duration_ns) AS ns FROM raw_activities g "
        "    JOIN raw_calls c ON c.id = g.call_id WHERE range_id GROUP BY 1) ON range_id = id ORDER BY id DESC");
    cursor_each(struct range_total, range, ranges) {
        int64_t *gpu_ns = &range.total.gpu_ns;
        if (hmgeti(inner_ns, range.id) >= 0) {
            *gpu_ns = add_saturated(*gpu_ns == NO_VALUE ? 0 : *gpu_ns, hmget(inner_ns, range.id));
            (void)hmdel(inner_ns, range.id);
        }
        if (*gpu_ns != NO_VALUE && range.parent_id && range.parent_id < range.id) {
            int64_t sum = add_saturated(hmget(inner_ns, range.parent_id), *gpu_ns);
            hmput(inner_ns, range.parent_id, sum);
        }
        if (!range.is_mark)
            take(&range.total, data);
    }
    hmfree(inner_ns);
}

int64_t count_syncs(struct store *store)
{
    return sql_number(store, "SELECT count(*) " FROM_EFFECTIVE_CALLS
                             "AND action IN ('stream_sync', 'event_sync', 'context_sync') "
                             "AND a.name NOT LIKE 'cuaudit%%'");
}

int64_t count_blocking_copies(struct store *store)
{
    return sql_number(store, "SELECT count(*) " FROM_EFFECTIVE_CALLS "AND action = 'copy' AND NOT asynchronous");
}

int64_t count_pageable_bytes(struct store *store)
{
    return sql_number(store, "SELECT total(bytes) FROM copies WHERE result = 0 AND capture_id IS NULL "
                             "AND 'pageable' IN (source_class, target_class)");
}

static struct timing_coverage count_actions(struct store *store, const char *actions)
{
    struct timing_coverage coverage = {0};
    cursor_first(
        sql_select(store, struct timing_coverage, "nn",
                   "SELECT count(*), total(NOT EXISTS "
                   "(SELECT 1 FROM raw_activities WHERE call_id = c.id AND duration_ns >= 0)) " FROM_EFFECTIVE_CALLS
                   "AND action IN (%s) AND %s",
                   actions, inside_window(store, "c.id")),
        &coverage);
    return coverage;
}

struct timing_coverage count_launches(struct store *store)
{
    return count_actions(store, "'launch', 'graph_launch'");
}

struct timing_coverage count_submissions(struct store *store)
{
    return count_actions(store, "'launch', 'graph_launch', 'copy', 'memset'");
}
