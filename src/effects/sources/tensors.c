/* The tensors that were alive when the work was asked for. A pointer into one likely reaches to its end, may go
 * back to its start, and stays inside it.
 *
 * A tensor may be freed while its work is still queued, so only the time of the call matters. For a graph's node
 * that is the time of its capture. */
#include "model/tensors.h"
#include "effects/sources.h"

struct lookup {
    struct model *model;
    const struct operation *op;
    int64_t time_ns;
};

static struct tensor tensor_holding(const struct lookup *lookup, uint64_t address)
{
    return tensor_at(model_tensors(lookup->model), lookup->op->call->process->id, address, lookup->time_ns);
}

/* Whether an address that no tensor holds is in a block that the allocator had not handed out. */
static bool is_in_cache(const struct lookup *lookup, int64_t allocation_id)
{
    /* The trace may lack the tensors of a capture that came before its window. */
    return tensors_lie_in(model_tensors(lookup->model), allocation_id) &&
           !(lookup->op->node && model_has_windows(lookup->model, lookup->op->call->process->id));
}

static void add_touch(const struct lookup *lookup, struct touch touch, struct effects *better)
{
    bool is_pointer = touch.certainty <= MAY_TOUCH && touch.box.end - touch.box.start == 1 && !touch.bounds_start;
    struct tensor tensor = is_pointer ? tensor_holding(lookup, touch.box.start) : (struct tensor){0};
    if (!tensor.end && touch.certainty == MAY_BE_STALE && is_in_cache(lookup, touch.allocation_id))
        return;
    if (tensor.end && touch.pointer) {
        touch.likely_end = tensor.end;
        touch.bounds_start = tensor.start;
    } else if (tensor.end && touch.name && touch.direction != DIRECTION_UNKNOWN) {
        touch.box = box_make(touch.box.start, tensor.end - touch.box.start, 1, 1, 0, 0);
    }
    arrput(better->touches, touch);
}

static void add_span(const struct lookup *lookup, struct reach_span span, struct effects *better)
{
    struct tensor tensor =
        span.is_guess || span.end == UINT64_MAX ? tensor_holding(lookup, span.start) : (struct tensor){0};
    if (tensor.end)
        span = (struct reach_span){span.space, tensor.start, tensor.end, span.direction};
    if (tensor.end || !span.may_be_stale || !is_in_cache(lookup, span.space))
        arrput(better->reach.spans, span);
}

static bool refine(struct model *model, void *state, const struct operation *op, const struct effects *known,
                   struct effects *better)
{
    (void)state;
    if (!known->reach.has_kernel || !tensors_were_followed(model_tensors(model), op->call->process->id))
        return false;
    struct lookup lookup = {model, op,
                            op->node ? model_call(model, op->origin_id).row.start_ns : op->call->row.start_ns};
    effects_take_over(better, known);
    arr_each(touch, known->touches)
        add_touch(&lookup, *touch, better);
    arr_each(span, known->reach.spans)
        add_span(&lookup, *span, better);
    return true;
}

const struct source source_tensors = {.refine = refine, .refines_reach = true};
