#include "trace/queries/copies.h"

#include "trace/sql.h"

struct cursor *timed_copies(struct store *store)
{
    return sql_select(
        store, struct timed_copy, "ottoooo",
        "SELECT t.process_id, source_class, target_class, source_device, target_device, y.bytes, gpu_ns "
        "FROM copies y JOIN raw_calls c ON c.id = y.call_id JOIN raw_threads t ON t.id = c.thread_id "
        "WHERE gpu_ns > 0 AND y.bytes > 0 "
        "AND NOT EXISTS (SELECT 1 FROM raw_copies WHERE work_id = c.work_id AND item)");
}
