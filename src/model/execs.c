/* The nodes of each executable graph, as instantiations, updates and patches leave them. */
#include "model/state.h"

static void replace_nodes(struct model *model, int64_t exec_id, const struct node_row *nodes, size_t count)
{
    struct node_row *old = hmget(model->execs, exec_id), *new = NULL;
    for (size_t i = 0; i < count; i++) {
        arrput(new, nodes[i]);
        /* An update keeps the topology, and later patches still name the nodes of the original graph. */
        if (arrlenu(old) == count)
            new[i].handle = old[i].handle;
    }
    arrfree(old);
    hmput(model->execs, exec_id, new);
}

/* A child graph's nodes follow its own node, in the exec as in the patch. */
static void patch_nodes(struct model *model, const struct call *call, const struct node_row *patch, size_t count)
{
    struct node_row *nodes = hmget(model->execs, call->row.object_id);
    for (size_t at = 0; count && at + count <= arrlenu(nodes); at++) {
        if (nodes[at].handle != patch->handle)
            continue;
        for (size_t i = 0; i < count; i++) {
            nodes[at + i].work_id = patch[i].work_id;
            nodes[at + i].object_id = patch[i].object_id;
            nodes[at + i].origin_call_id = call->row.id;
        }
        return;
    }
}

/* A disabled node keeps its edges and does nothing. */
static void enable_node(struct model *model, const struct call *call, const struct node_row *named)
{
    struct node_row *nodes = hmget(model->execs, call->row.object_id);
    arr_each(node, nodes) {
        size_t count;
        const struct node_row *stored =
            node->handle == named->handle ? store_list(model->store, node, node->call_id, &count) : NULL;
        if (stored && (size_t)(node - nodes) < count)
            node->type = call->row.value ? stored[node - nodes].type : NODE_EMPTY;
    }
}

void execs_apply(struct model *model, const struct call *call)
{
    enum action action = call->api->action;
    if (!call_took_effect(call))
        return;
    if (action == ACTION_DESTROY && hmget(model->execs, call->row.object_id))
        replace_nodes(model, call->row.object_id, NULL, 0);
    if (action < ACTION_GRAPH_INSTANTIATE || action > ACTION_GRAPH_ENABLE)
        return;
    size_t count;
    const struct node_row *nodes = store_list(model->store, node, call->row.id, &count);
    if (action == ACTION_GRAPH_PATCH)
        patch_nodes(model, call, nodes, count);
    else if (action == ACTION_GRAPH_ENABLE)
        enable_node(model, call, nodes);
    else
        replace_nodes(model, action == ACTION_GRAPH_UPDATE ? call->row.object_id : call->row.created_id, nodes,
                      count);
}

const struct node_row *model_exec_nodes(struct model *model, int64_t exec_id)
{
    return hmget(model->execs, exec_id);
}
