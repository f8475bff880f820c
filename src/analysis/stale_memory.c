#include "analysis/stale_memory.h"

#include "base/statistics.h"
#include "effects/evidence.h"
#include "trace/frameworks.h"
#include "trace/queries/calls.h"

struct search {
    struct stale_memory *stale;
    struct model *model;
    struct call origin;
    struct stale_use *found;
};

struct capture_span {
    int64_t begin_ns, end_ns;
};

struct pool_search {
    struct stale_memory *stale;
    struct capture_span *captures; /* In order. */
};

static void mark_if_captured(const struct tensor *tensor, void *data)
{
    const struct pool_search *search = data;
    ptrdiff_t begun = 0;
    for (ptrdiff_t end = arrlen(search->captures); begun < end;) {
        ptrdiff_t middle = (begun + end) / 2;
        if (search->captures[middle].begin_ns <= tensor->allocated_ns)
            begun = middle + 1;
        else
            end = middle;
    }
    if (begun && tensor->allocated_ns <= search->captures[begun - 1].end_ns)
        hmput(search->stale->is_private, tensor->allocation_id, true);
}

/* Captures that overlap make one span. */
static struct capture_span *read_captures(struct store *store, int64_t process_id)
{
    struct capture_span *spans = NULL;
    int64_t open = 0;
    cursor_each(struct capture_edge, edge, capture_edges(store, process_id)) {
        if (edge.begins && !open++)
            arrput(spans, ((struct capture_span){edge.time_ns, INT64_MAX}));
        else if (!edge.begins && open && !--open)
            arrlast(spans).end_ns = edge.time_ns;
    }
    return spans;
}

/* What is allocated during a capture comes from a pool that the allocator keeps for the graph. */
static bool is_in_private_pool(struct search *search, const struct tensor *tensor)
{
    int64_t process_id = search->origin.process->id;
    if (!hmget(search->stale->knows_pools, process_id)) {
        struct pool_search pools = {search->stale, read_captures(model_store(search->model), process_id)};
        tensors_each(model_tensors(search->model), process_id, mark_if_captured, &pools);
        arrfree(pools.captures);
        hmput(search->stale->knows_pools, process_id, true);
    }
    return hmget(search->stale->is_private, tensor->allocation_id);
}

static void check_host_memory(struct search *search, struct stale_use use)
{
    size_t count;
    const struct host_buffer_row *ends =
        store_list(model_store(search->model), host_buffer, search->origin.process->id, &count);
    for (const struct host_buffer_row *end = ends; end < ends + count; end++) {
        if ((uint64_t)end->address != use.address || end->ended_ns < search->origin.row.start_ns)
            continue;
        use.kind = end->kind == BUFFER_ON_STACK ? STALE_LOCAL : STALE_HEAP;
        use.ended_ns = end->ended_ns;
        use.freeing_stack_id = end->stack_id;
        arrput(search->found, use);
        return;
    }
}

/* Virtual memory is mapped again on purpose, and a graph's own allocations live again at each launch. */
static bool ends_for_good(enum variant variant)
{
    return variant == VARIANT_DEVICE || variant == VARIANT_PITCHED || variant == VARIANT_PINNED ||
           variant == VARIANT_MANAGED || variant == VARIANT_POOL;
}

static void check_address(struct search *search, struct stale_use use)
{
    const struct object_row *allocation = model_object(search->model, use.allocation_id);
    use.tensor = tensor_at(model_tensors(search->model), search->origin.process->id, use.address,
                           search->origin.row.start_ns);
    if (use.tensor.end && use.tensor.freed_ns != INT64_MAX && !is_in_private_pool(search, &use.tensor)) {
        use.kind = STALE_TENSOR;
        use.ended_ns = use.tensor.freed_ns;
        arrput(search->found, use);
    } else if (!use.tensor.end && allocation->destroyed_call_id > search->origin.row.id &&
               ends_for_good(allocation->variant)) {
        use.kind = STALE_ALLOCATION;
        use.ended_ns = model_call(search->model, allocation->destroyed_call_id).row.start_ns;
        arrput(search->found, use);
    }
}

/* A transfer's touches do not name their allocations. */
static int64_t allocation_of(struct store *store, int64_t work_id, const struct touch *touch)
{
    const struct copy_row *copy = store_get(store, copy, work_id);
    if (touch->source != FROM_TRANSFER)
        return touch->allocation_id;
    if (!copy->work_id)
        return store_get(store, memset, work_id)->allocation_id;
    return touch->direction == DIRECTION_READ ? copy->source_object_id : copy->target_object_id;
}

/* The call that was captured has the memory as it was then. */
static void check_node(struct search *search, struct evidence *evidence, const struct node_row *node)
{
    search->origin = model_call(search->model, node->origin_call_id);
    struct call_row row = search->origin.row;
    row.work_id = row.capture_id && row.work_id ? row.work_id : node->work_id;
    if (!row.id || !node_uses_memory(node) || stack_is_compilers(model_stack(search->model, row.stack_id)))
        return;
    const struct effects *effects = effects_of_work(evidence, work_of_call(evidence, &row));
    const struct copy_row *copy = store_get(model_store(search->model), copy, row.work_id);
    struct side host = {.origin_id = row.id, row.stack_id, .work_id = row.work_id, .certainty = MUST_TOUCH};
    host.direction = copy->source_class == MEMORY_PAGEABLE ? DIRECTION_READ : DIRECTION_WRITE;
    if (copy->work_id && (copy->source_class == MEMORY_PAGEABLE || copy->target_class == MEMORY_PAGEABLE))
        check_host_memory(search, (struct stale_use){.node = host,
                                                     host.direction == DIRECTION_READ ? copy->source_address
                                                                                      : copy->target_address});
    arr_each(touch, effects->touches) {
        struct side side = {.origin_id = row.id,
                            row.stack_id,
                            .work_id = row.work_id,
                            touch->direction,
                            touch->certainty,
                            .name = touch->name,
                            .has_contract = effects->has_contract};
        if (touch->certainty != MAY_BE_STALE && !touch->array_id)
            check_address(search, (struct stale_use){.node = side,
                                                     touch->box.start,
                                                     .allocation_id = allocation_of(model_store(search->model),
                                                                                    row.work_id, touch)});
    }
}

static int latest_first(const void *left, const void *right)
{
    const struct stale_use *a = left, *b = right;
    return a->ended_ns != b->ended_ns ? compare_numbers(&b->ended_ns, &a->ended_ns)
                                      : compare_numbers(&b->node.origin_id, &a->node.origin_id);
}

static struct stale_use *find_in_exec(struct stale_memory *stale, struct analysis *analysis, int64_t exec_id)
{
    struct search search = {stale, analysis_model(analysis)};
    const struct node_row *nodes = analysis_exec_nodes(analysis, exec_id);
    arr_each(node, nodes)
        check_node(&search, analysis_evidence(analysis), node);
    if (search.found)
        qsort(search.found, arrlenu(search.found), sizeof *search.found, latest_first);
    return search.found;
}

static void forget_exec(struct stale_memory *stale, int64_t exec_id)
{
    struct stale_use *uses = hmget(stale->of_exec, exec_id);
    arrfree(uses);
    (void)hmdel(stale->of_exec, exec_id);
}

struct stale_use *stale_memory_note_call(struct stale_memory *stale, struct analysis *analysis,
                                         const struct call *call)
{
    enum action action = call->api->action;
    int64_t exec_id = call->row.object_id;
    if (action == ACTION_GRAPH_UPDATE || action == ACTION_GRAPH_PATCH || action == ACTION_GRAPH_ENABLE ||
        action == ACTION_DESTROY)
        forget_exec(stale, exec_id);
    if (action != ACTION_GRAPH_LAUNCH || !call_took_effect(call))
        return NULL;
    if (hmgeti(stale->of_exec, exec_id) < 0) {
        struct stale_use *found = find_in_exec(stale, analysis, exec_id);
        hmput(stale->of_exec, exec_id, found);
    }
    struct stale_use *coming = hmget(stale->of_exec, exec_id), *due = NULL;
    while (arrlen(coming) && arrlast(coming).ended_ns <= call->row.start_ns)
        arrput(due, arrpop(coming));
    return due;
}

void stale_memory_free(struct stale_memory *stale)
{
    for (ptrdiff_t i = 0; i < hmlen(stale->of_exec); i++)
        arrfree(stale->of_exec[i].value);
    hmfree(stale->of_exec);
    hmfree(stale->is_private);
    hmfree(stale->knows_pools);
}
