#include "order/graphs.h"

#include "order/graph_pairs.h"
#include "order/graph_plan.h"

/* A point of the plan, during a launch. */
struct visit {
    struct position at;
    struct stamp stamp;
    int64_t followers_done;
};

struct exec {
    struct node_row *shape, *nodes; /* As instantiated, and as updated; stb_ds arrays. */
    bool meets_outside;
    bool has_lost_handles;  /* An update could not be paired with it, so its nodes are now that graph's. */
    bool has_lost_changes;  /* So some change to a single node is missing. */
    struct graph_plan plan; /* From its first launch on. */
    struct visit *visits;
    struct position last_launch;
};

static struct exec *exec_at(struct graphs *graphs, int64_t id)
{
    return map_state(&graphs->arena, graphs->execs, id);
}

static void forget(struct store *store, struct exec *exec)
{
    store_reserve_cache(store, -arrlen(exec->nodes));
    for (int64_t i = 0; i < exec->plan.point_count; i++)
        clock_free(&exec->visits[i].at.clock);
    free(exec->visits);
    graph_plan_free(&exec->plan);
    arrfree(exec->shape);
    arrfree(exec->nodes);
    clock_free(&exec->last_launch.clock);
    *exec = (struct exec){0};
}

void graphs_free(struct graphs *graphs)
{
    map_each(exec, graphs->execs)
        forget(model_store(graphs->model), exec);
    hmfree(graphs->execs);
    arena_free(&graphs->arena);
}

/* Changes */

/* Keeps the node's handle, by which later patches name it, and whether it is enabled. */
static void change_work(struct node_row *node, const struct node_row *to, int64_t origin_call_id)
{
    node->work_id = to->work_id;
    node->object_id = to->object_id;
    node->origin_call_id = origin_call_id;
}

/* Returns false, and changes nothing, if the two cannot be paired. With `origin_id` 0, each node keeps the origin
 * that it has in `new`. */
static bool change_paired(struct store *store, struct exec *exec, int64_t root, struct graph_part new,
                          int64_t origin_id)
{
    struct node_pair *pairs = NULL;
    bool is_paired =
        graph_pair_nodes(store, (struct graph_part){exec->shape, arrlen(exec->nodes), root}, new, &pairs);
    arr_each(pair, is_paired ? pairs : NULL) {
        const struct node_row *to = &new.nodes[pair->new];
        change_work(&exec->nodes[pair->old], to, origin_id ? origin_id : to->origin_call_id);
    }
    arrfree(pairs);
    return is_paired;
}

/* The patch of a child graph has that graph's nodes after its own. */
static void patch_node(struct store *store, struct exec *exec, const struct call *call,
                       const struct node_row *patch, size_t count)
{
    ptrdiff_t at = 0;
    while (at < arrlen(exec->nodes) && exec->nodes[at].handle != patch->handle)
        at++;
    if (at == arrlen(exec->nodes)) {
        exec->has_lost_changes |= exec->has_lost_handles;
    } else if (call->api->action == ACTION_GRAPH_ENABLE) { /* A disabled node keeps its edges and does nothing. */
        exec->nodes[at].type = call->row.value ? exec->shape[at].type : NODE_EMPTY;
    } else {
        change_work(&exec->nodes[at], patch, call->row.id);
        if (count > 1 &&
            !change_paired(store, exec, at, (struct graph_part){patch, (int64_t)count, 0}, call->row.id))
            exec->has_lost_changes = true;
    }
}

static void instantiate(struct store *store, struct exec *exec, const struct node_row *nodes, size_t count)
{
    forget(store, exec);
    store_reserve_cache(store, (int64_t)count);
    for (size_t i = 0; i < count; i++) {
        arrput(exec->shape, nodes[i]);
        arrput(exec->nodes, nodes[i]);
        exec->meets_outside |= node_meets_outside(&nodes[i]);
    }
}

/* The driver has found the shapes equal. If we cannot, the new graph still says what runs, and in which order. */
static void update(struct store *store, struct exec *exec, const struct node_row *nodes, size_t count)
{
    if (change_paired(store, exec, WHOLE_GRAPH, (struct graph_part){nodes, (int64_t)count, WHOLE_GRAPH}, 0))
        return;
    bool has_lost_changes = exec->has_lost_changes;
    for (ptrdiff_t i = 0; i < arrlen(exec->nodes); i++)
        has_lost_changes |= exec->nodes[i].type != exec->shape[i].type;
    struct position last_launch = exec->last_launch;
    exec->last_launch = (struct position){0};
    instantiate(store, exec, nodes, count);
    exec->last_launch = last_launch;
    exec->has_lost_handles = true;
    exec->has_lost_changes = has_lost_changes;
}

void graphs_apply(struct graphs *graphs, const struct call *call)
{
    enum action action = call->api->action;
    struct exec *destroyed = action == ACTION_DESTROY ? hmget(graphs->execs, call->row.object_id) : NULL;
    if (destroyed)
        forget(model_store(graphs->model), destroyed);
    if (action < ACTION_GRAPH_INSTANTIATE || action > ACTION_GRAPH_ENABLE)
        return;
    size_t count;
    const struct node_row *nodes = store_list(model_store(graphs->model), node, call->row.id, &count);
    struct exec *exec =
        exec_at(graphs, action == ACTION_GRAPH_INSTANTIATE ? call->row.created_id : call->row.object_id);
    if (action == ACTION_GRAPH_INSTANTIATE)
        instantiate(model_store(graphs->model), exec, nodes, count);
    else if (action == ACTION_GRAPH_UPDATE)
        update(model_store(graphs->model), exec, nodes, count);
    else if (count)
        patch_node(model_store(graphs->model), exec, call, nodes, count);
}

const struct node_row *graphs_nodes(struct graphs *graphs, int64_t exec_id)
{
    return exec_at(graphs, exec_id)->nodes;
}

/* Launches */

static void wait_for_event(struct graphs *graphs, struct position *at, int64_t event_id)
{
    struct snapshot record = {0};
    events_snapshot(graphs->events, &record, event_id, at->vertex.call_id);
    order_follow_snapshot(graphs->order, at, &record, EDGE_EVENT);
    snapshot_free(&record);
}

static void run_node(struct graphs *graphs, struct operation *op, struct position *at)
{
    const struct node_row *node = op->node;
    const struct call_row *origin = store_get(model_store(graphs->model), call, node->origin_call_id);
    op->work_id = node->work_id;
    if (origin->id) {
        op->origin_id = origin->id;
        op->stack_id = origin->stack_id;
        op->parent_id = origin->parent_id;
    }
    switch (node->type) {
    case NODE_EVENT_RECORD:
        order_mark(graphs->order, events_record(graphs->events, node->object_id), &at->clock, at->vertex);
        break;
    case NODE_EVENT_WAIT:
        wait_for_event(graphs, at, node->object_id);
        break;
    case NODE_MEMORY_OP:
        values_apply(graphs->values, op, at, NULL);
        break;
    case NODE_HOST: /* At a time that the trace does not have. */
        operation_may_signal_host(op);
        op->doubts->limits |= LIMIT_HOST_NODES;
        break;
    case NODE_SEMAPHORE:
        operation_follows_unseen(op);
        op->doubts->limits |= LIMIT_INTEROP;
        break;
    case NODE_CONDITIONAL:
    case NODE_OTHER:
        op->doubts->limits |= LIMIT_GRAPH_BODIES;
        break;
    default:
        break;
    }
    values_place(graphs->values, op);
    graphs->visitor->on_operation(op, graphs->visitor->data);
}

static void run_point(struct graphs *graphs, struct exec *exec, int64_t index, const struct operation *launch,
                      const struct position *start)
{
    const struct graph_point *point = &exec->plan.points[index];
    struct position *at = &exec->visits[index].at;
    clock_free(&at->clock);
    at->vertex = (struct vertex){launch->call->row.id, exec->meets_outside ? index + 1 : 0};
    if (!point->follows)
        order_follow(graphs->order, at, start, EDGE_NODE);
    arr_each(before, point->follows)
        order_follow(graphs->order, at, &exec->visits[*before].at, EDGE_NODE);

    struct operation op = *launch;
    op.clock = &at->clock;
    op.stamp = exec->visits[index].stamp = (struct stamp){point->chain, ++graphs->last_tick};
    if (point->overlaps)
        op.overlapped = exec->visits[point->overlaps - 1].stamp;
    clock_advance_to_new(op.clock, op.stamp, op.stamp.tick);
    if (index < arrlen(exec->nodes)) {
        op.node = &exec->nodes[index];
        run_node(graphs, &op, at);
    }
    /* A wide graph would otherwise hold a clock of every branch in every branch. */
    exec->visits[index].followers_done = 0;
    arr_each(before, point->follows)
        if (++exec->visits[*before].followers_done == arrlen(exec->plan.points[*before].leads_to))
            clock_free(&exec->visits[*before].at.clock);
}

static void run_points(struct graphs *graphs, struct exec *exec, const struct operation *launch,
                       struct position *at)
{
    struct snapshot ends = {0};
    arr_each(index, exec->visits ? exec->plan.order : NULL) {
        run_point(graphs, exec, *index, launch, at);
        if (!exec->plan.points[*index].leads_to) {
            snapshot_add(graphs->order, &ends, &exec->visits[*index].at, 0);
            clock_free(&exec->visits[*index].at.clock);
        }
    }
    if (exec->meets_outside)
        order_step(graphs->order, at, (struct vertex){launch->call->row.id, PHASE_END}, EDGE_NODE);
    order_follow_snapshot(graphs->order, at, &ends, EDGE_NODE);
    snapshot_free(&ends);
}

void graphs_launch(struct graphs *graphs, const struct operation *launch, struct position *at)
{
    struct exec *exec = exec_at(graphs, launch->call->row.object_id);
    order_follow(graphs->order, at, &exec->last_launch, EDGE_RELAUNCH);
    if (!exec->visits && arrlen(exec->nodes)) {
        exec->plan =
            graph_plan_make(model_store(graphs->model), exec->shape, arrlen(exec->nodes), &graphs->last_chain);
        exec->visits = xcalloc(exec->plan.point_count, sizeof *exec->visits);
    }
    launch->doubts->limits |= exec->plan.limits;
    if (exec->has_lost_changes) {
        launch->doubts->limits |= LIMIT_GRAPH_UPDATES;
        operation_follows_unseen(launch);
    }
    if (launch->call->api->action == ACTION_GRAPH_LAUNCH)
        run_points(graphs, exec, launch, at);
    order_mark(graphs->order, &exec->last_launch, &at->clock, at->vertex);
}
