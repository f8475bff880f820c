#include "model/curves.h"

#include <inttypes.h>

#include "base/hash.h"
#include "model/state.h"

/* A curve that ends before this size shows a latency, and no bandwidth. */
enum {
    LEAST_REACH_BYTES = 512 * 1024
};

static void add_point(const struct cell *cells, void *data)
{
    struct curve *curve = data;
    arrput(curve->points, ((struct curve_point){cells[0].number, cells[1].number}));
}

/* Ordinals differ between processes, so devices go by their UUIDs. A peer curve is its latency and its bandwidth.
 */
static void read_curve(struct model *model, struct curve_key key, struct curve *curve)
{
    const char *uuid = "(SELECT uuid FROM devices WHERE process_id = %" PRId64 " AND ordinal = %" PRId64 ")";
    struct arena arena = {0};
    const char *peers = key.test != TEST_PEER ? ""
                                              : arena_format(&arena, "AND peer_access AND peer_uuid = %s",
                                                             arena_format(&arena, uuid, key.process_id, key.peer));
    const char *sql = arena_format(
        &arena,
        "WITH usable AS (SELECT * FROM measurements WHERE NOT is_simulated AND result = 'measured' AND method <> "
        "'kernel' "
        "AND bytes > 0 AND median_ns > 0 AND test IN ('%s', '%s') AND memory = '%s' AND uuid = %s %s) "
        "SELECT bytes, min(median_ns) FROM usable WHERE probe_id = (SELECT max(probe_id) FROM usable) GROUP BY 1 "
        "ORDER BY 1",
        word_name(&probe_test_words, key.test),
        key.test == TEST_PEER ? word_name(&probe_test_words, TEST_PEER_LATENCY) : "",
        word_name(&probe_memory_words, key.memory), arena_format(&arena, uuid, key.process_id, key.device), peers);
    store_query(model->store, sql, add_point, curve);
    arena_free(&arena);
}

int64_t model_probed_ns(struct model *model, struct curve_key key, int64_t bytes)
{
    if (!store_get(model->store, probe, 1)->id)
        return 0;
    const int64_t identity[] = {key.process_id, key.device, key.peer, key.test, key.memory};
    struct curve *curve = STATE_AT(model, curves, (int64_t)hash_bytes(0, identity, sizeof identity));
    if (!curve->is_read)
        read_curve(model, key, curve);
    curve->is_read = true;
    if (!arrlen(curve->points) || arrlast(curve->points).bytes < LEAST_REACH_BYTES)
        return 0;
    const struct curve_point *above = curve->points;
    while (above < &arrlast(curve->points) && above->bytes < bytes)
        above++;
    double ns = (double)above->ns;
    if (bytes > above->bytes)
        ns *= (double)bytes / (double)above->bytes;
    else if (above > curve->points && above->bytes > above[-1].bytes)
        ns -= ((double)above->ns - (double)above[-1].ns) * (double)(above->bytes - bytes) /
              ((double)above->bytes - (double)above[-1].bytes);
    return ns < 1 ? 1 : ns < 1e18 ? (int64_t)ns : (int64_t)1e18;
}

void curves_free(struct model *model)
{
    states_each(curve, model->curves)
        arrfree(curve->points);
    hmfree(model->curves);
}
