/* How much of the machine the run used: its pinned memory, and its copies against the probe's. */
#include "base/statistics.h"
#include "model/curves.h"
#include "rules/rule.h"

/* Memory that was never freed goes with its process. Of changes at one instant, the frees come first. */
static const char peak_pinned_sql[] =
    "WITH pinned AS (SELECT p.host, a.bytes, made.start_ns AS since, coalesce(freed.start_ns, p.end_ns + 1, 9e18) "
    "AS until "
    "    FROM allocations a JOIN processes p ON p.id = a.process_id JOIN raw_calls made ON made.id = "
    "a.created_call_id "
    "    LEFT JOIN raw_calls freed ON freed.id = a.destroyed_call_id WHERE a.variant IN ('pinned', 'registered')), "
    "changes AS (SELECT host, since AS at, bytes FROM pinned UNION ALL SELECT host, until, -bytes FROM pinned), "
    "levels AS (SELECT host, total(bytes) OVER (PARTITION BY host ORDER BY at, bytes) AS level FROM changes) "
    "SELECT max(level), (SELECT max(CAST(value AS INTEGER)) FROM inventory i JOIN processes p ON p.id = "
    "i.process_id "
    "    WHERE name = 'host_memory_bytes' AND p.host = levels.host) FROM levels GROUP BY host";

/* A pageable copy's time on the GPU includes its staging. Batches have one time for all their copies. */
static const char copies_sql[] =
    "SELECT t.process_id, source_class, target_class, source_device, target_device, y.bytes, count(*), "
    "total(gpu_ns) "
    "FROM copies y JOIN raw_calls c ON c.id = y.call_id JOIN raw_threads t ON t.id = c.thread_id "
    "WHERE gpu_ns > 0 AND y.bytes > 0 AND NOT EXISTS (SELECT 1 FROM raw_copies WHERE work_id = c.work_id AND item) "
    "GROUP BY 1, 2, 3, 4, 5, 6";

static void note_peak(const struct cell *cells, void *data)
{
    struct audit *audit = data;
    if (cells[0].number <= audit->peak_pinned_bytes)
        return;
    audit->peak_pinned_bytes = cells[0].number;
    audit->host_memory_bytes = greater(0, cells[1].number);
}

static bool is_on_host(const char *class)
{
    return !strcmp(class, "pageable") || !strcmp(class, "pinned");
}

static struct copy_class *class_named(struct audit *audit, const char *source, bool is_peer, const char *target)
{
    const char *name = say(audit, "%s to %s%s", source, is_peer ? "peer " : "", target);
    arr_each(class, audit->copy_classes)
        if (!strcmp(class->name, name))
            return class;
    arrput(audit->copy_classes, (struct copy_class){name});
    return &arrlast(audit->copy_classes);
}

static void add_copies(const struct cell *cells, void *data)
{
    struct audit *audit = data;
    const char *source = or_empty(cells[1].text), *target = or_empty(cells[2].text);
    bool from_gpu = !strcmp(source, "device"), to_gpu = !strcmp(target, "device");
    struct curve_key key = {cells[0].number, from_gpu ? cells[3].number : cells[4].number, NO_DEVICE, TEST_LOCAL,
                            IN_DEVICE};
    if (from_gpu && to_gpu && cells[3].number != cells[4].number) {
        key.test = TEST_PEER;
        key.peer = cells[4].number;
    } else if (from_gpu ? is_on_host(target) : to_gpu && is_on_host(source)) {
        key.test = to_gpu ? TEST_UPLOAD : TEST_DOWNLOAD;
        key.memory = IN_PINNED;
    } else if (!from_gpu || !to_gpu) {
        return;
    }
    int64_t bytes = cells[5].number, count = cells[6].number;
    int64_t best_ns = model_probed_ns(audit->model, key, bytes),
            largest_ns = model_probed_ns(audit->model, key, INT32_MAX);
    if (!best_ns)
        return;
    struct copy_class *class = class_named(audit, source, key.test == TEST_PEER, target);
    class->count += count;
    class->bytes = add_saturated(class->bytes, multiply_saturated(bytes, count));
    class->gpu_ns = add_saturated(class->gpu_ns, cells[7].number);
    class->best_ns = add_saturated(class->best_ns, multiply_saturated(best_ns, count));
    class->peak_bytes_per_ns = (double)INT32_MAX / (double)largest_ns;
}

void find_machine_use(struct audit *audit)
{
    struct store *store = model_store(audit->model);
    store_query(store, peak_pinned_sql, note_peak, audit);
    if (!audit->peak_pinned_bytes && !audit->host_memory_bytes)
        audit->host_memory_bytes =
            store_number(store, "SELECT CAST(value AS INTEGER) FROM inventory WHERE name = 'host_memory_bytes'");
    if (store_number(store, "SELECT 1 FROM raw_probes WHERE is_simulated"))
        audit_add_blind_spot(
            audit, "a probe ran on the stand-in driver and measured nothing, so its figures are not used");
    if (store_number(store, "SELECT 1 FROM measurements WHERE result = 'corrupted' AND NOT is_simulated"))
        audit_add_blind_spot(
            audit, "the probe found that this machine corrupts data, which no rule sees; run cuaudit probe");
    if (store_number(store, "SELECT 1 FROM raw_probes"))
        store_query(store, copies_sql, add_copies, audit);
}
