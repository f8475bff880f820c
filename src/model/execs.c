/* The nodes of each executable graph, as instantiations, updates and patches leave them. */
#include "model/state.h"

/* Keeps the node's handle, by which later patches name it, and whether it is enabled. */
static void change_work(struct node_row *node, const struct node_row *to, int64_t origin_call_id)
{
    node->work_id = to->work_id;
    node->object_id = to->object_id;
    node->origin_call_id = origin_call_id;
}

/* A child graph's nodes follow its own node, in the exec as in the patch. */
static void patch_nodes(struct exec_state *exec, const struct call *call, const struct node_row *patch,
                        size_t count)
{
    for (size_t at = 0; count && at + count <= arrlenu(exec->nodes); at++) {
        if (exec->nodes[at].handle != patch->handle)
            continue;
        /* A disabled node keeps its edges and does nothing. */
        if (call->api->action == ACTION_GRAPH_ENABLE)
            exec->nodes[at].type = call->row.value ? exec->shape[at].type : NODE_EMPTY;
        for (size_t i = 0; i < count && call->api->action == ACTION_GRAPH_PATCH; i++)
            change_work(&exec->nodes[at + i], &patch[i], call->row.id);
        return;
    }
}

void execs_apply(struct model *model, const struct call *call)
{
    enum action action = call->api->action;
    struct exec_state *destroyed = action == ACTION_DESTROY ? hmget(model->execs, call->row.object_id) : NULL;
    if (destroyed && call_took_effect(call))
        exec_forget(destroyed);
    if (!call_took_effect(call) || action < ACTION_GRAPH_INSTANTIATE || action > ACTION_GRAPH_ENABLE)
        return;
    size_t count;
    const struct node_row *nodes = store_list(model->store, node, call->row.id, &count);
    struct exec_state *exec =
        STATE_AT(model, execs, action == ACTION_GRAPH_INSTANTIATE ? call->row.created_id : call->row.object_id);
    if (action == ACTION_GRAPH_INSTANTIATE) {
        exec_forget(exec);
        exec->shape = nodes;
        for (size_t i = 0; i < count; i++)
            arrput(exec->nodes, nodes[i]);
    } else if (action == ACTION_GRAPH_UPDATE) { /* It keeps the topology. */
        for (size_t i = 0; count == arrlenu(exec->nodes) && i < count; i++)
            change_work(&exec->nodes[i], &nodes[i], nodes[i].origin_call_id);
    } else {
        patch_nodes(exec, call, nodes, count);
    }
}

const struct node_row *model_exec_nodes(struct model *model, int64_t exec_id)
{
    return STATE_AT(model, execs, exec_id)->nodes;
}
