#include "effects/evidence.h"

#include "base/hash.h"
#include "base/map.h"

#define SOURCE_ADDRESS(name) &source_##name,
static const struct source *const sources[] = {SOURCES(SOURCE_ADDRESS)};

enum {
    SOURCE_COUNT = COUNT_OF(sources)
};

struct evidence {
    struct model *model;
    void *states[SOURCE_COUNT];
    struct effects refined[SOURCE_COUNT]; /* Of the operation at hand. */
    MAP_OF(struct effects *) works;
    MAP_OF(struct reach *) graphs;
    MAP_OF(struct reach *) allocations;
    struct arena arena, cached; /* The second holds what those maps do. */
};

struct evidence *evidence_create(struct model *model)
{
    struct evidence *evidence = xcalloc(1, sizeof *evidence);
    evidence->model = model;
    for (size_t i = 0; i < SOURCE_COUNT; i++)
        evidence->states[i] = arena_alloc(&evidence->arena, sources[i]->state_bytes);
    return evidence;
}

static void effects_free(struct effects *effects)
{
    arrfree(effects->touches);
    arrfree(effects->reach.spans);
}

static void drop_cached(struct evidence *evidence)
{
    map_each(effects, evidence->works)
        effects_free(effects);
    map_each(reach, evidence->graphs)
        arrfree(reach->spans);
    map_each(reach, evidence->allocations)
        arrfree(reach->spans);
    hmfree(evidence->works);
    hmfree(evidence->graphs);
    hmfree(evidence->allocations);
    arena_free(&evidence->cached);
}

void evidence_forget(struct evidence *evidence)
{
    if (hmlen(evidence->works) + hmlen(evidence->graphs) + hmlen(evidence->allocations) >
        store_cache_limit(model_store(evidence->model)))
        drop_cached(evidence);
}

void evidence_free(struct evidence *evidence)
{
    for (size_t i = 0; i < SOURCE_COUNT; i++) {
        if (sources[i]->free)
            sources[i]->free(evidence->states[i]);
        effects_free(&evidence->refined[i]);
    }
    drop_cached(evidence);
    arena_free(&evidence->arena);
    free(evidence);
}

void evidence_note_call(struct evidence *evidence, const struct call *call)
{
    for (size_t i = 0; i < SOURCE_COUNT; i++)
        if (sources[i]->on_call)
            sources[i]->on_call(evidence->model, evidence->states[i], call);
}

/* `origin` is the call that asked for the work, or that put it into a graph. */
static struct work work_inside(struct evidence *evidence, int64_t work_id, const struct call_row *origin)
{
    if (!origin->parent_id)
        return (struct work){work_id};
    const struct call_row *library = model_library_call(evidence->model, origin->parent_id);
    if (!library->work_id)
        return (struct work){work_id};
    if (store_get(model_store(evidence->model), operand, library->work_id)->function)
        return (struct work){work_id, library->work_id, .stream_id = origin->stream_id};
    return (struct work){work_id, library->work_id, library->stream_id != origin->stream_id};
}

static struct work work_of_node(struct evidence *evidence, const struct node_row *node)
{
    return work_inside(evidence, node->work_id,
                       store_get(model_store(evidence->model), call, node->origin_call_id));
}

struct work work_of_call(struct evidence *evidence, const struct call_row *call)
{
    return work_inside(evidence, call->work_id, call);
}

struct work work_of_operation(struct evidence *evidence, const struct operation *op)
{
    if (!op->node)
        return work_of_call(evidence, &op->call->row);
    return op->parent_id ? work_of_node(evidence, op->node) : (struct work){op->work_id};
}

static int64_t key_of(struct work work)
{
    int64_t call = work.is_on_side_stream ? -work.library_work_id : work.library_work_id;
    return call ? (int64_t)hash_number(hash_number(work.id, call), work.stream_id) : work.id;
}

const struct effects *effects_of_work(struct evidence *evidence, struct work work)
{
    struct effects *effects = hmget(evidence->works, key_of(work));
    if (effects)
        return effects;
    effects = map_state(&evidence->cached, evidence->works, key_of(work));
    for (size_t i = 0; i < SOURCE_COUNT; i++)
        if (sources[i]->describe && sources[i]->describe(evidence->model, evidence->states[i], work, effects))
            return effects;
    effects->reach.is_unknown = true;
    return effects;
}

static const struct effects *refine(struct evidence *evidence, const struct operation *op,
                                    const struct effects *known, bool is_for_advice)
{
    /* Advice needs only the spans, and hazards only the touches. */
    struct effects needed = *known;
    needed.touches = is_for_advice ? NULL : known->touches;
    needed.reach.spans = is_for_advice ? known->reach.spans : NULL;
    const struct effects *best = NULL;
    for (size_t i = 0; i < SOURCE_COUNT; i++) {
        struct effects *better = &evidence->refined[i];
        if (!sources[i]->refine || (is_for_advice && !sources[i]->refines_reach))
            continue;
        arrclear(better->touches);
        arrclear(better->reach.spans);
        *better = (struct effects){better->touches, {better->reach.spans}};
        if (sources[i]->refine(evidence->model, evidence->states[i], op, best ? best : &needed, better))
            best = better;
    }
    return best ? best : known;
}

const struct effects *effects_of_operation(struct evidence *evidence, const struct operation *op)
{
    return refine(evidence, op, effects_of_work(evidence, work_of_operation(evidence, op)), false);
}

const struct reach *reach_of_call(struct evidence *evidence, const struct call *call)
{
    struct operation op = operation_of_call(call);
    const struct effects *known = effects_of_work(evidence, work_of_operation(evidence, &op));
    return &refine(evidence, &op, known, true)->reach;
}

const struct reach *reach_of_graph(struct evidence *evidence, const struct node_row *nodes)
{
    uint64_t key = 1;
    arr_each(node, nodes)
        key = hash_number(hash_number(key, key_of(work_of_node(evidence, node))), node->type);
    struct reach *reach = hmget(evidence->graphs, (int64_t)key);
    if (reach)
        return reach;
    reach = map_state(&evidence->cached, evidence->graphs, (int64_t)key);
    reach->is_unknown = !arrlen(nodes);
    arr_each(node, nodes) {
        if (node_uses_memory(node))
            reach_merge(reach, &effects_of_work(evidence, work_of_node(evidence, node))->reach);
        else
            reach->is_unknown |= node->type != NODE_EMPTY && node->type != NODE_CHILD;
    }
    return reach;
}

const struct reach *reach_of_allocation(struct evidence *evidence, int64_t allocation_id)
{
    const struct object_row *allocation = model_object(evidence->model, allocation_id);
    struct reach *reach = map_state(&evidence->cached, evidence->allocations, allocation_id);
    if (!reach->spans)
        arrput(reach->spans,
               ((struct reach_span){reach_space_of(allocation), allocation->handle,
                                    (uint64_t)allocation->handle + allocation->bytes, DIRECTION_WRITE}));
    return reach;
}
