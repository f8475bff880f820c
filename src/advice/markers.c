#include "advice/markers.h"

#include <ctype.h>

#include "base/hash.h"

/* The outermost around the call that is named like a step, or a row of NULLs. */
static const struct range_row *step_range_of(struct store *store, int64_t range_id)
{
    enum {
        MOST_LEVELS = 16
    };
    const struct range_row *found = store_get(store, range, 0);
    for (int level = 0; range_id && level < MOST_LEVELS; level++) {
        const struct range_row *range = store_get(store, range, range_id);
        const char *name = or_empty(range->name);
        /* Not an operator, such as aten::_fused_step. */
        if (!strstr(name, "::") && (strcasestr(name, "step") || strcasestr(name, "iter")))
            found = range;
        range_id = range->parent_id;
    }
    return found;
}

/* One call of a library may loop by itself, as cuDNN does over the groups of a convolution. A call that never
 * returned may have been left by an exception. */
static bool repeats_in_library_call(struct markers *markers, struct store *store, const struct call_row *call,
                                    uint64_t key)
{
    int64_t outermost_id = 0;
    while (call->parent_id > 0 && call->parent_id < call->id) {
        call = store_get(store, call, call->parent_id);
        outermost_id = call->result == NO_VALUE ? outermost_id : call->id;
    }
    if (!outermost_id)
        return false;
    uint64_t hash = hash_number(key, outermost_id);
    uint64_t *recent = &markers->recent_in_libraries[hash % COUNT_OF(markers->recent_in_libraries)];
    bool repeats = *recent == hash;
    *recent = hash;
    return repeats;
}

void markers_mark(struct markers *markers, struct model *model, const struct call *call, struct step *step)
{
    if (!step_runs_on_gpu(step))
        return;
    uint64_t key =
        hash_number(hash_number(call->row.stack_id, step->kind), step->kind == STEP_KERNEL ? step->object_id : 0);
    if (repeats_in_library_call(markers, model_store(model), &call->row, key))
        return;
    if (call->row.range_id != markers->range_id) {
        const struct range_row *range = step_range_of(model_store(model), call->row.range_id);
        step->opens_range = range->id > markers->step_range_id;
        if (step->opens_range) {
            key = hash_without(0, range->name, isdigit);
            markers->step_range_id = range->id;
        }
    }
    markers->range_id = call->row.range_id;
    step->marker = (uint32_t)key | 1;
}
