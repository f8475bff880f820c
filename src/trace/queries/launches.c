#include "trace/queries/launches.h"

#include <inttypes.h>

#include "trace/sql.h"

bool has_launch_with_unread_arguments(struct store *store)
{
    /* The first spares most traces a scan of the calls. */
    return sql_number(store, "SELECT 1 FROM raw_launches WHERE flags & %d LIMIT 1", LAUNCH_ARGUMENTS_UNREAD) &&
           sql_number(store,
                      "SELECT 1 FROM raw_calls WHERE result = 0 AND work_id IN "
                      "(SELECT work_id FROM raw_launches WHERE flags & %d) LIMIT 1",
                      LAUNCH_ARGUMENTS_UNREAD);
}

int64_t count_launches_between(struct store *store, int64_t process_id, int64_t from_ns, int64_t to_ns, int most)
{
    return sql_number(store,
                      "SELECT count(*) FROM (SELECT 1 FROM calls WHERE start_ns BETWEEN %" PRId64 " AND %" PRId64
                      " AND process_id = %" PRId64 " AND action IN ('launch', 'graph_launch') LIMIT %d)",
                      from_ns, to_ns, process_id, most);
}

struct cursor *pointers_into_allocations(struct store *store)
{
    return sql_scan(store, TABLE_pointer, "WHERE allocation_id");
}

bool has_observations(struct store *store)
{
    return sql_number(store, "SELECT 1 FROM raw_observations LIMIT 1");
}

struct cursor *unfinished_observations(struct store *store)
{
    return sql_scan(store, TABLE_observation, "WHERE flags & %d ORDER BY call_id", OBSERVED_UNFINISHED);
}
