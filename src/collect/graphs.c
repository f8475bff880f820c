/* Stores the nodes and edges that a call read back from the driver. */
#include "collect/ingest.h"

static const void *next_node(const struct record *node, const void *end)
{
    facts_each(fact, (const char *)node + node->size, end)
        if (fact->type == RECORD_NODE)
            return fact;
    return end;
}

void graph_store(struct process *process, int64_t call_id, const void *begin, const void *end)
{
    struct number_entry *positions = NULL; /* From a node's handle to its position + 1. */
    int64_t nodes = 0, edges = 0;
    facts_each(fact, begin, end) {
        if (fact->type == RECORD_NODE) {
            const struct node_record *node = BODY(node, fact);
            struct node_row row = {
                .call_id = call_id,
                .position = nodes++,
                .handle = (int64_t)node->handle,
                .parent_position = hmget(positions, node->parent) - 1,
                .type = node->type,
                .work_id = work_from_facts(process, fact, next_node(fact, end)),
                .object_id = object_find(process, node->object).id,
                .origin_call_id = hmget(process->node_origins, node->handle),
                .profiler_id = (int64_t)node->profiler_id,
            };
            store_put(process->store, node, &row);
            hmput(positions, node->handle, nodes);
        } else if (fact->type == RECORD_EDGE) {
            const struct edge_record *edge = BODY(edge, fact);
            int64_t from = hmget(positions, edge->from) - 1, to = hmget(positions, edge->to) - 1;
            store_put(process->store, edge,
                      &(struct edge_row){call_id, edges++, from, to, edge->type, edge->from_port, edge->to_port});
        }
    }
    hmfree(positions);
}
