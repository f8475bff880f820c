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
    return select_totals(
        store,
        "SELECT kernel, 1, host_ns, gpu_ns, NULL FROM launches "
        "WHERE result = 0 AND capture_id IS NULL AND %s UNION ALL "
        "SELECT CASE kind WHEN 'graph' THEN '(whole graphs)' ELSE kernel END, 1, NULL, duration_ns, NULL "
        "FROM gpu_activities WHERE kind = 'graph' OR kind = 'kernel' AND graph_node",
        inside_window(store, "call_id"));
}

bool has_whole_graphs(struct store *store)
{
    return sql_number(store, "SELECT 1 FROM gpu_activities WHERE kind = 'graph'");
}

struct stack_total *totals_by_stack(struct store *store)
{
    struct stack_total *sums = NULL;
    struct cursor *calls = sql_select(
        store, struct stack_total, "nnoo",
        "SELECT stack_id, 1, duration_ns, (SELECT sum(duration_ns) FROM raw_activities WHERE call_id = c.id) "
        "FROM raw_calls c WHERE api_id IN (SELECT id FROM raw_apis WHERE layer = 'driver') AND %s",
        inside_window(store, "c.id"));
    cursor_each(struct stack_total, call, calls) {
        struct stack_total *sum = hmgetp_null(sums, call.key);
        if (sum)
            *sum = (struct stack_total){call.key, sum->count + 1, add_measured(sum->host_ns, call.host_ns),
                                        add_measured(sum->gpu_ns, call.gpu_ns)};
        else
            hmputs(sums, call);
    }
    return sums;
}

/* The calls that are only counted have no times, so no window can claim them. */
struct cursor *totals_by_entry_point(struct store *store)
{
    const char *name = "coalesce(c.runtime_api || ' > ', '') || c.api", *is_inside = inside_window(store, "c.id");
    return select_totals(store,
                         "SELECT %s, 1, duration_ns, NULL, NULL FROM calls c WHERE %s UNION ALL "
                         "SELECT %s, 0, -i.duration_ns, NULL, NULL FROM raw_calls i "
                         "CROSS JOIN raw_apis a ON a.id = i.api_id CROSS JOIN calls c ON c.id = i.parent_id "
                         "WHERE i.parent_id AND a.layer <> 'runtime' AND c.duration_ns NOT NULL AND %s UNION ALL "
                         "SELECT api, count, NULL, NULL, NULL FROM call_counts WHERE %d",
                         name, is_inside, name, is_inside, !time_window_is_set(trace_window(store)));
}

struct cursor *totals_by_copy_class(struct store *store)
{
    return select_totals(store,
                         "SELECT source_class || ' to ' || "
                         "CASE WHEN source_device <> target_device THEN 'peer ' ELSE '' END || target_class, "
                         "1, host_ns, gpu_ns, bytes FROM copies WHERE result = 0 AND capture_id IS NULL AND %s",
                         inside_window(store, "call_id"));
}

static void add_to_range(struct number_entry **gpu_ns, int64_t range_id, int64_t more_ns)
{
    int64_t sum = add_saturated(hmget(*gpu_ns, range_id), more_ns);
    hmput(*gpu_ns, range_id, sum);
}

/* A range comes after its parent, so from the newest back, each has its children's sum when its turn comes. */
void totals_of_ranges(struct store *store, void (*take)(const struct total *total, void *data), void *data)
{
    struct range_work {
        int64_t range_id, gpu_ns;
    };
    struct range_total {
        int64_t id, parent_id, is_mark;
        struct total total;
    };
    struct number_entry *gpu_ns = NULL;
    struct cursor *works = sql_select(
        store, struct range_work, "nn",
        "SELECT range_id, g.duration_ns FROM raw_calls c CROSS JOIN raw_activities g ON g.call_id = c.id "
        "WHERE range_id AND g.duration_ns NOT NULL");
    cursor_each(struct range_work, work, works)
        add_to_range(&gpu_ns, work.range_id, work.gpu_ns);
    struct cursor *ranges = sql_select(store, struct range_total, "nnntoooo",
                                       "SELECT id, parent_id, kind = 'mark', coalesce(domain || ': ', '') || name, "
                                       "1, end_ns - start_ns, NULL, NULL "
                                       "FROM raw_ranges ORDER BY id DESC");
    cursor_each(struct range_total, range, ranges) {
        if (hmgeti(gpu_ns, range.id) >= 0) {
            range.total.gpu_ns = hmget(gpu_ns, range.id);
            (void)hmdel(gpu_ns, range.id);
            if (range.parent_id && range.parent_id < range.id)
                add_to_range(&gpu_ns, range.parent_id, range.total.gpu_ns);
        }
        if (!range.is_mark)
            take(&range.total, data);
    }
    hmfree(gpu_ns);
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
