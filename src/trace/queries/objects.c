#include "trace/queries/objects.h"

#include <inttypes.h>

#include "trace/sql.h"

struct cursor *pinned_allocations(struct store *store)
{
    return sql_select(
        store, struct pinned_allocation, "toooo",
        "SELECT p.host, a.bytes, made.start_ns - p.start_ns + p.wall_ns, "
        "    coalesce(coalesce(freed.start_ns, p.end_ns + 1) - p.start_ns + p.wall_ns, 9000000000000000000), "
        "    (SELECT CAST(value AS INTEGER) FROM inventory "
        "     WHERE process_id = p.id AND name = 'host_memory_bytes') "
        "FROM allocations a JOIN processes p ON p.id = a.process_id "
        "JOIN raw_calls made ON made.id = a.created_call_id "
        "LEFT JOIN raw_calls freed ON freed.id = a.destroyed_call_id "
        "WHERE a.variant IN ('pinned', 'registered') AND a.bytes > 0");
}

struct cursor *objects_never_released(struct store *store)
{
    return sql_scan(store, TABLE_object,
                    "WHERE id IS NOT (SELECT object_id FROM raw_calls c WHERE c.id = destroyed_call_id)");
}

bool has_module_loaded_after(struct store *store, int64_t process_id, int64_t call_id)
{
    return sql_number(store,
                      "SELECT 1 FROM raw_objects WHERE kind = 'module' AND process_id = %" PRId64
                      " AND created_call_id > %" PRId64,
                      process_id, call_id);
}

struct cursor *held_allocations(struct store *store)
{
    return sql_select(store, struct held_allocation, "nnnnnnnnnn",
                      "SELECT a.id, a.process_id, a.device, a.address, a.bytes, made.start_ns, "
                      "    coalesce(freed.start_ns, 9223372036854775807), made.stack_id, a.variant = 'pinned', "
                      "    a.variant = 'managed' "
                      "FROM allocations a JOIN raw_calls made ON made.id = a.created_call_id "
                      "LEFT JOIN raw_calls freed ON freed.id = a.destroyed_call_id "
                      "WHERE a.variant IN ('device', 'pitched', 'managed', 'pool', 'mapped', 'pinned') "
                      "    AND a.bytes > 0 AND made.capture_id IS NULL");
}

int64_t call_that_allocated_again(struct store *store, const struct object_row *freed, int64_t address,
                                  int64_t later_call_id)
{
    return sql_number(store,
                      "SELECT created_call_id FROM allocations WHERE id > %1$" PRId64 " AND process_id = %2$" PRId64
                      " AND %3$" PRId64 " - address BETWEEN 0 AND bytes - 1 AND created_call_id < %4$" PRId64
                      " AND coalesce(destroyed_call_id > %4$" PRId64 ", 1)",
                      freed->id, freed->process_id, address, later_call_id);
}

struct cursor *streams_made_by_calls(struct store *store)
{
    return sql_select(store, int64_t, "n", "SELECT id FROM streams WHERE created_call_id ORDER BY id");
}

struct cursor *uses_of_created_streams(struct store *store)
{
    return sql_select(
        store, struct stream_use, "nn",
        "SELECT stream_id, id FROM raw_calls "
        "WHERE stream_id IN (SELECT id FROM streams WHERE variant = 'created') AND work_id ORDER BY id");
}

struct cursor *globals_latest_first(struct store *store)
{
    return sql_scan(store, TABLE_object, "WHERE variant = 'global' ORDER BY created_call_id DESC");
}

struct cursor *shared_handles(struct store *store)
{
    return sql_select(store, struct shared_handle, "ntt",
                      "SELECT s.object_id, s.token, p.host FROM shares s JOIN calls c ON c.id = s.call_id "
                      "JOIN processes p ON p.id = c.process_id WHERE c.result = 0 ORDER BY c.start_ns");
}
