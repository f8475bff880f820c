/* queries.h - the figures that `stats` and `diff` have to agree on. */
#pragma once

/* Name, count, host time and GPU time. A name may come twice. */
#define KERNELS_SQL \
    "SELECT kernel, count(*), sum(host_ns), sum(gpu_ns) FROM launches WHERE result = 0 AND capture_id IS NULL " \
    "GROUP BY 1 UNION ALL " \
    "SELECT kernel, count(*), NULL, sum(duration_ns) FROM gpu_activities WHERE kind = 'kernel' AND graph_node " \
    "GROUP BY 1"

/* The driver's calls that did their work, as `c`, with their entry points as `a`. */
#define EFFECTIVE_CALLS_SQL \
    "FROM raw_calls c JOIN raw_apis a ON a.id = api_id WHERE result = 0 AND capture_id IS NULL AND layer = " \
    "'driver' "

#define IS_UNTIMED_SQL "NOT EXISTS (SELECT 1 FROM raw_activities WHERE call_id = c.id AND duration_ns >= 0)"

/* Launches, copies and memsets, and how many of them have no GPU time. */
#define UNTIMED_SQL \
    "SELECT count(*), total(" IS_UNTIMED_SQL ") " EFFECTIVE_CALLS_SQL \
    "AND action IN ('launch', 'graph_launch', 'copy', 'memset')"
