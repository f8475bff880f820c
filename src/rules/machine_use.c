/* How much of the machine the run used: its pinned memory, and its copies against the probe's. */
#include "base/hash.h"
#include "base/statistics.h"
#include "model/curves.h"
#include "rules/rule.h"

/* On the wall clock, which the traces of a host share. Memory that was never freed goes with its process. */
static const char pinned_sql[] =
    "SELECT p.host, a.bytes, made.start_ns - p.start_ns + p.wall_ns, "
    "coalesce(coalesce(freed.start_ns, p.end_ns + 1) - p.start_ns + p.wall_ns, 9000000000000000000), "
    "(SELECT CAST(value AS INTEGER) FROM inventory WHERE process_id = p.id AND name = 'host_memory_bytes') "
    "FROM allocations a JOIN processes p ON p.id = a.process_id JOIN raw_calls made ON made.id = a.created_call_id "
    "LEFT JOIN raw_calls freed ON freed.id = a.destroyed_call_id WHERE a.variant IN ('pinned', 'registered') AND "
    "a.bytes > 0";

/* A pageable copy's time on the GPU includes its staging. Batches have one time for all their copies. */
static const char copies_sql[] =
    "SELECT t.process_id, source_class, target_class, source_device, target_device, y.bytes, count(*), "
    "total(gpu_ns) "
    "FROM copies y JOIN raw_calls c ON c.id = y.call_id JOIN raw_threads t ON t.id = c.thread_id "
    "WHERE gpu_ns > 0 AND y.bytes > 0 AND NOT EXISTS (SELECT 1 FROM raw_copies WHERE work_id = c.work_id AND item) "
    "GROUP BY 1, 2, 3, 4, 5, 6";

static void note_pinned(const struct cell *cells, void *data)
{
    struct audit *audit = data;
    int64_t host = (int64_t)hash_text(0, cells[0].text), bytes = cells[1].number;
    arrput(audit->pinnings, ((struct pinning){host, cells[2].number, bytes, cells[4].number}));
    arrput(audit->pinnings, ((struct pinning){host, cells[3].number, -bytes}));
}

/* Of changes at one instant, the frees come first. */
static int by_host_and_time(const void *left, const void *right)
{
    const struct pinning *a = left, *b = right;
    return a->host != b->host         ? compare_numbers(&a->host, &b->host)
           : a->wall_ns != b->wall_ns ? compare_numbers(&a->wall_ns, &b->wall_ns)
                                      : compare_numbers(&a->bytes, &b->bytes);
}

void find_peak_pinned(struct audit *audit)
{
    if (audit->pinnings)
        qsort(audit->pinnings, arrlenu(audit->pinnings), sizeof *audit->pinnings, by_host_and_time);
    int64_t level = 0;
    arr_each(change, audit->pinnings) {
        level = add_saturated(level, change->bytes);
        if (level > audit->peak_pinned_bytes) {
            audit->peak_pinned_bytes = level;
            audit->host_memory_bytes = greater(0, change->host_memory_bytes);
        }
    }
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
    store_query(store, pinned_sql, note_pinned, audit);
    if (!audit->host_memory_bytes)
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
