/* Stores what kernels were seen to touch. Programs repeat themselves, so equal footprints are stored once. */
#include "base/hash.h"
#include "collect/ingest.h"

static int64_t intern_footprint(struct catalog *catalog, const struct extent *extents, size_t count)
{
    uint64_t key = hash_bytes(0, extents, count * sizeof *extents);
    int64_t id = recent_get(&catalog->footprints, key);
    if (id)
        return id;
    id = store_new_id(catalog->store, TABLE_footprint);
    store_put(catalog->store, footprint, &(struct footprint_row){id});
    for (const struct extent *extent = extents; extent < extents + count; extent++)
        store_put(catalog->store, extent,
                  &(struct extent_row){id, extent - extents, extent->access, (int64_t)extent->address,
                                       (int64_t)extent->width, extent->pitch, extent->height, extent->is_hull,
                                       extent->may_poll});
    recent_put(&catalog->footprints, key, id);
    return id;
}

void observation_received(struct process *process, const struct record *record)
{
    const struct observed_record *body = BODY(observed, record);
    int64_t call_id = recent_run_get(&process->call_of_ticket, body->ticket);
    size_t size;
    const struct extent *extents = record_tail(record, &size);
    if (call_id > 0)
        store_put(process->store, observation,
                  &(struct observation_row){call_id, (int64_t)body->node, body->item,
                                            intern_footprint(process->catalog, extents, size / sizeof *extents),
                                            body->flags});
}

void global_described(struct process *process, const struct thread *thread, const struct record *record)
{
    struct created_record global = {
        .handle = {BODY(global, record)->address, OBJECT_ALLOCATION},
        .bytes = BODY(global, record)->bytes,
        .variant = VARIANT_GLOBAL,
        .device = NO_DEVICE,
        .repeatable = true,
    };
    struct arena arena = {0};
    object_create(process, thread, &global, demangle(&arena, record_text(record, 0), false));
    arena_free(&arena);
}
