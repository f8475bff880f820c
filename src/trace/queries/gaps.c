#include "trace/queries/gaps.h"

#include <inttypes.h>

#include "trace/sql.h"

struct cursor *all_gaps(struct store *store)
{
    return sql_scan(store, TABLE_gap, "ORDER BY id");
}

bool has_lost_calls(struct store *store)
{
    return sql_number(store, "SELECT 1 FROM raw_gaps WHERE kind = 'calls_lost'");
}

bool process_has_gaps(struct store *store, int64_t process_id)
{
    return sql_number(store,
                      "SELECT 1 FROM raw_gaps WHERE process_id = %" PRId64 " AND kind NOT IN ('timed', 'untimed')",
                      process_id);
}

bool process_has_lost_or_undecoded_calls(struct store *store, int64_t process_id)
{
    return sql_number(
        store, "SELECT 1 FROM raw_gaps WHERE process_id = %" PRId64 " AND kind IN ('calls_lost', 'undecoded')",
        process_id);
}

bool window_never_opened(struct store *store, int64_t process_id)
{
    /* In a trimmed trace, the calls before the pause may have been deleted. */
    return sql_number(store,
                      "SELECT 1 FROM raw_gaps g WHERE process_id = %" PRId64 " AND kind = 'paused' "
                      "AND NOT EXISTS (SELECT 1 FROM raw_gaps WHERE process_id = g.process_id "
                      "                AND kind IN ('resumed', 'trimmed')) "
                      "AND NOT EXISTS (SELECT 1 FROM calls WHERE process_id = g.process_id "
                      "                AND layer = 'driver' AND start_ns < g.time_ns)",
                      process_id);
}

struct cursor *gaps_left_on_purpose(struct store *store)
{
    return sql_scan(store, TABLE_gap,
                    "WHERE kind IN ('paused', 'resumed', 'trimmed', 'waits_left_out') ORDER BY time_ns, id");
}

struct cursor *edges_of_spells(struct store *store)
{
    return sql_scan(store, TABLE_gap, "WHERE kind IN ('timed', 'untimed') ORDER BY time_ns, id");
}
