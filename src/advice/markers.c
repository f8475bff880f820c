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

/* 0 if the call is in none. */
static int64_t outermost_library_call(struct store *store, const struct call_row *call)
{
    const struct call_row *outermost = call;
    while (outermost->parent_id > 0 && outermost->parent_id < outermost->id)
        outermost = store_get(store, call, outermost->parent_id);
    return outermost == call ? 0 : outermost->id;
}

void markers_mark(struct markers *markers, struct model *model, const struct call *call, struct step *step)
{
    if (!step_runs_on_gpu(step))
        return;
    /* One call of a library may loop by itself, as cuDNN does over the groups of a convolution. */
    int64_t library_call_id = outermost_library_call(model_store(model), &call->row);
    if (library_call_id && library_call_id == markers->library_call_id)
        return;
    markers->library_call_id = library_call_id;
    uint64_t key =
        hash_number(hash_number(call->row.stack_id, step->kind), step->kind == STEP_KERNEL ? step->object_id : 0);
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
