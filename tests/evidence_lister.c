/* Prints a line of JSON for each launch in a trace: what is known of it, and where --exact saw otherwise. The
 * kernels of a graph count once, as they are captured. */
#include <inttypes.h>
#include <stdio.h>

#include "analysis/analysis.h"
#include "base/statistics.h"
#include "effects/evidence.h"
#include "model/tensors.h"
#include "witness/launches.h"

struct lister {
    struct model *model;
    struct analysis *analysis;
    struct launches launches;
    /* Of the launch at hand. */
    const struct call *call;
    const struct effects *effects;
    struct sample *sample;
    const struct extent_row *extents;
    size_t extent_count;
};

static struct tensor tensor_holding(const struct lister *lister, uint64_t address)
{
    return tensor_at(model_tensors(lister->model), lister->call->process->id, address, lister->call->row.start_ns);
}

/* All that the touch stands for: an operand's bytes, or a pointer's tensor, or else its allocation. */
static struct box range_of(const struct lister *lister, const struct touch *touch)
{
    struct tensor tensor = tensor_holding(lister, touch->box.start);
    const struct object_row *allocation = model_object(lister->model, touch->allocation_id);
    if (touch->bounds_start)
        return (struct box){touch->box.start, touch->likely_end};
    if (touch->box.end - touch->box.start > 1)
        return touch->box;
    return tensor.end ? (struct box){tensor.start, tensor.end}
                      : (struct box){allocation->handle, (uint64_t)allocation->handle + allocation->bytes};
}

static bool has_span_in(const struct sample *sample, struct box range, bool must_be_certain)
{
    for (enum direction direction = DIRECTION_READ; direction <= DIRECTION_ATOMIC; direction++) {
        const struct thread_span *span =
            sample_next_span(sample, (struct access_filter){direction, must_be_certain}, range.start);
        if (span && span->start < range.end)
            return true;
    }
    return false;
}

/* A pointer that no thread comes near is no operand of this launch. */
static bool lacks_witness(const struct lister *lister, const struct touch *touch)
{
    const struct sample *sample = lister->sample;
    struct box range = range_of(lister, touch);
    bool may_be_used = sample->is_cut_short || has_span_in(sample, range, false);
    arr_each(gap, sample->gaps)
        may_be_used |= directions_step_uses(sample->launch.kernel->directions, gap->step, touch->pointer);
    return may_be_used && !has_span_in(sample, range, true);
}

static bool is_witnessed(struct lister *lister)
{
    const struct effects *effects = lister->effects;
    if (effects->has_contract || !lister->sample || effects->limits || effects->may_poll)
        return effects->has_contract && !effects->limits;
    int64_t budget = 4 << 20;
    for (enum coverage_of_threads coverage = RAN_CORNERS; coverage <= RAN_LEADERS; coverage++) {
        sample_extend(lister->sample, coverage, &budget);
        bool has_all = true;
        arr_each(touch, effects->touches)
            has_all &= touch->pointer->variable || !lacks_witness(lister, touch);
        if (has_all)
            return true;
    }
    return false;
}

static bool was_seen(const struct lister *lister, enum direction direction, uint64_t byte)
{
    for (const struct extent_row *seen = lister->extents; seen < lister->extents + lister->extent_count; seen++) {
        uint64_t offset = byte - (uint64_t)seen->address, row = seen->height > 1 ? offset / seen->pitch : 0;
        if (direction_of_access(seen->access) == direction && row < (uint64_t)seen->height &&
            offset - row * seen->pitch < (uint64_t)seen->width)
            return true;
    }
    return false;
}

static bool is_constant(const struct lister *lister, uint64_t byte)
{
    arr_each(touch, lister->effects->touches)
        if (touch->pointer->variable && touch->pointer->variable->kind == SYMBOL_CONSTANT &&
            byte >= touch->box.start && byte < touch->likely_end)
            return true;
    return false;
}

static void count_witnesses(struct lister *lister, int64_t *checked, int64_t *unseen)
{
    sample_extend(lister->sample, RAN_CORNERS, &(int64_t){4 << 20});
    for (enum direction direction = DIRECTION_READ; direction <= DIRECTION_ATOMIC; direction++) {
        const struct thread_span *spans = sample_spans(lister->sample, (struct access_filter){direction, true});
        arr_each(span, spans) {
            /* No patch sees constant memory, and a variable whose address is not known has a made-up one. */
            if (is_constant(lister, span->start) || span->start >> 56)
                continue;
            ++*checked;
            *unseen += !was_seen(lister, direction, span->start) || !was_seen(lister, direction, span->end - 1);
        }
    }
}

static bool may_write(const struct lister *lister, uint64_t byte)
{
    bool is_given = false;
    arr_each(touch, lister->effects->touches) {
        struct box range = range_of(lister, touch);
        if (byte >= range.start && byte < range.end && touch->direction != DIRECTION_READ)
            return true;
        is_given |= touch->allocation_id && byte >= range.start && byte < range.end;
    }
    /* A library may also write its workspace and its own memory. */
    arr_each(span, lister->effects->has_contract ? lister->effects->reach.spans : NULL)
        if (byte >= span->start && byte < span->end && span->direction != DIRECTION_READ)
            return true;
    return lister->effects->has_contract && !is_given && !tensor_holding(lister, byte).end;
}

static int64_t count_denied_writes(const struct lister *lister)
{
    int64_t denied = 0;
    if (lister->effects->limits)
        return 0;
    for (const struct extent_row *seen = lister->extents; seen < lister->extents + lister->extent_count; seen++) {
        uint64_t last = (uint64_t)seen->address + (seen->height - 1) * seen->pitch + seen->width - 1;
        denied += seen->access != ACCESS_READ && !seen->is_hull &&
                  !(may_write(lister, seen->address) && may_write(lister, last));
    }
    return denied;
}

static void list_launch(const struct call *call, void *data)
{
    struct lister *lister = data;
    struct store *store = model_store(lister->model);
    struct evidence *evidence = analysis_evidence(lister->analysis);
    if (call->api->action != ACTION_LAUNCH || call->api->layer != LAYER_DRIVER || call->row.result)
        return;
    const struct observation_row *observation = store_get(store, observation, call->row.id);
    const struct kernel_row *kernel =
        store_get(store, kernel, store_get(store, launch, call->row.work_id)->kernel_id);
    lister->call = call;
    lister->effects = effects_of_work(evidence, work_of_call(evidence, &call->row));
    lister->sample = lister->effects->has_contract ? NULL : launches_sample(&lister->launches, call->row.work_id);
    lister->extents = store_list(store, extent, observation->footprint_id, &lister->extent_count);
    bool witnessed = is_witnessed(lister);
    int64_t checked = 0, unseen = 0;
    if (observation->call_id && !observation->flags && lister->sample)
        count_witnesses(lister, &checked, &unseen);
    printf("{\"call\": %" PRId64 ", \"kernel\": %" PRId64
           ", \"directed\": %d, \"witnessed\": %d, \"checked\": %" PRId64 ", \"unseen\": %" PRId64
           ", \"denied\": %" PRId64 "}\n",
           call->row.id, kernel->id, !lister->effects->reach.rests_on_arguments, witnessed, checked, unseen,
           count_denied_writes(lister));
}

int main(int argc, char **argv)
{
    struct store *store = argc == 2 ? store_open_to_read(argv[1]) : NULL;
    if (!store || store_error(store))
        return 2;
    struct model *model = model_create(store, &(struct model_options){0});
    struct lister lister = {model, analysis_create(model), {model}};
    analysis_run(lister.analysis, &(struct analysis_visitor){list_launch, .data = &lister});
    launches_free(&lister.launches);
    analysis_free(lister.analysis);
    model_free(model);
    store_close(store);
    return 0;
}
