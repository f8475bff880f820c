/* nodes.c - adding each type of node to a graph, and reading and replacing its parameters. */
#include "driver.h"

static CUresult check_position(CUgraph handle, const CUgraphNode *dependencies, size_t count)
{
    FIND(graph, graph, graphs, handle);
    REQUIRE_ARGUMENT(dependencies || count == 0);
    for (size_t i = 0; i < count; i++) {
        FIND(node, dependency, nodes, dependencies[i]);
        REQUIRE(dependency->graph == graph, INVALID_VALUE, "A dependency belongs to another graph");
    }
    return CUDA_SUCCESS;
}

/* `prepare` fills in `work` from the parameters that follow the common ones. */
#define ADD_NODE(name, prepare, ...) \
    CUresult name(CUgraphNode *out, CUgraph graph, const CUgraphNode *dependencies, size_t count, ##__VA_ARGS__) \
    { \
        ENTER(NEEDS_HEALTH); \
        REQUIRE_ARGUMENT(out); \
        TRY(check_position(graph, dependencies, count)); \
        struct work work = {.type = CU_GRAPH_NODE_TYPE_EMPTY}; \
        TRY(prepare); \
        *out = (CUgraphNode)graph_add((struct graph *)graph, &work, \
                                      &(struct list){(void **)dependencies, count, count}); \
        return CUDA_SUCCESS; \
    } \
    __typeof__(name)(name)

#define IN_CONTEXT(handle, prepare, parameters) \
    ({ \
        struct context *context; \
        context_resolve(handle, &context) ?: prepare(parameters, context, &work); \
    })

CUresult kernel_node_prepare(const CUDA_KERNEL_NODE_PARAMS *launch, struct work *out)
{
    REQUIRE_ARGUMENT(launch);
    struct context *context;
    TRY(context_resolve(launch->func ? NULL : launch->ctx, &context));
    return kernel_prepare(launch, context, out);
}

/* The first version of the parameters is a prefix of the second. */
static CUresult old_kernel_prepare(const CUDA_KERNEL_NODE_PARAMS_v1 *old, struct work *out)
{
    REQUIRE_ARGUMENT(old);
    return kernel_node_prepare(memcpy(&(CUDA_KERNEL_NODE_PARAMS){0}, old, sizeof(*old)), out);
}

static CUresult host_prepare(const CUDA_HOST_NODE_PARAMS *host, struct work *out)
{
    REQUIRE_ARGUMENT(host && host->fn);
    *out = (struct work){.type = CU_GRAPH_NODE_TYPE_HOST, .host = *host};
    return CUDA_SUCCESS;
}

static CUresult child_prepare(CUgraph handle, struct work *out)
{
    FIND(graph, child, graphs, handle);
    TRY(graph_check_copyable(child));
    *out = (struct work){.type = CU_GRAPH_NODE_TYPE_GRAPH, .child = graph_clone(child)};
    return CUDA_SUCCESS;
}

static CUresult event_prepare(CUgraphNodeType type, CUevent handle, struct work *out)
{
    FIND(event, event, events, handle);
    *out = (struct work){.type = type, .event = handle};
    return CUDA_SUCCESS;
}

static CUresult free_prepare(CUdeviceptr address, struct work *out)
{
    const struct region *region = region_near(address);
    REQUIRE(region && region->base == address && region->graph_owned, INVALID_VALUE,
            "A graph can free only what a graph allocated");
    *out = (struct work){.type = CU_GRAPH_NODE_TYPE_MEM_FREE, .freed = address};
    return CUDA_SUCCESS;
}

ADD_NODE(cuGraphAddEmptyNode, CUDA_SUCCESS);
ADD_NODE(cuGraphAddKernelNode, old_kernel_prepare(launch, &work), const CUDA_KERNEL_NODE_PARAMS_v1 *launch);
ADD_NODE(cuGraphAddKernelNode_v2, kernel_node_prepare(launch, &work), const CUDA_KERNEL_NODE_PARAMS *launch);
ADD_NODE(cuGraphAddMemcpyNode, IN_CONTEXT(owner, copy_prepare, copy), const CUDA_MEMCPY3D *copy, CUcontext owner);
ADD_NODE(cuGraphAddMemsetNode, IN_CONTEXT(owner, memset_prepare, set), const CUDA_MEMSET_NODE_PARAMS *set,
         CUcontext owner);
ADD_NODE(cuGraphAddHostNode, host_prepare(host, &work), const CUDA_HOST_NODE_PARAMS *host);
ADD_NODE(cuGraphAddChildGraphNode, child_prepare(child, &work), CUgraph child);
ADD_NODE(cuGraphAddEventRecordNode, event_prepare(CU_GRAPH_NODE_TYPE_EVENT_RECORD, event, &work), CUevent event);
ADD_NODE(cuGraphAddEventWaitNode, event_prepare(CU_GRAPH_NODE_TYPE_WAIT_EVENT, event, &work), CUevent event);
ADD_NODE(cuGraphAddMemAllocNode, alloc_prepare(alloc, &work), CUDA_MEM_ALLOC_NODE_PARAMS *alloc);
ADD_NODE(cuGraphAddMemFreeNode, free_prepare(address, &work), CUdeviceptr address);

CUresult cuGraphNodeGetType(CUgraphNode handle, CUgraphNodeType *type)
{
    ENTER(NEEDS_HEALTH);
    FIND(node, node, nodes, handle);
    return GIVE(type, node->work.type);
}

/* Each parameter block starts its member of the work's union. */
static CUresult get_parameters(CUgraphNode handle, CUgraphNodeType type, void *out, size_t size)
{
    FIND(node, node, nodes, handle);
    REQUIRE_ARGUMENT(out && node->work.type == type);
    memcpy(out, (const char *)&node->work + offsetof(struct work, kernel), size);
    return CUDA_SUCCESS;
}

#define NODE_GETTER(name, type, parameters) \
    ENTRY(name, NEEDS_HEALTH, (CUgraphNode node, __typeof__(parameters) *out), \
          get_parameters(node, CU_GRAPH_NODE_TYPE_##type, out, sizeof(*out)))

NODE_GETTER(cuGraphKernelNodeGetParams, KERNEL, CUDA_KERNEL_NODE_PARAMS_v1);
NODE_GETTER(cuGraphKernelNodeGetParams_v2, KERNEL, CUDA_KERNEL_NODE_PARAMS);
NODE_GETTER(cuGraphMemcpyNodeGetParams, MEMCPY, CUDA_MEMCPY3D);
NODE_GETTER(cuGraphMemsetNodeGetParams, MEMSET, CUDA_MEMSET_NODE_PARAMS);
NODE_GETTER(cuGraphHostNodeGetParams, HOST, CUDA_HOST_NODE_PARAMS);
NODE_GETTER(cuGraphChildGraphNodeGetGraph, GRAPH, CUgraph);
NODE_GETTER(cuGraphEventRecordNodeGetEvent, EVENT_RECORD, CUevent);
NODE_GETTER(cuGraphEventWaitNodeGetEvent, WAIT_EVENT, CUevent);
NODE_GETTER(cuGraphMemAllocNodeGetParams, MEM_ALLOC, CUDA_MEM_ALLOC_NODE_PARAMS);
NODE_GETTER(cuGraphMemFreeNodeGetParams, MEM_FREE, CUdeviceptr);
NODE_GETTER(cuGraphBatchMemOpNodeGetParams, BATCH_MEM_OP, CUDA_BATCH_MEM_OP_NODE_PARAMS);

CUresult node_replace(struct node *node, struct work *work)
{
    if (node->work.type != work->type) {
        work_release(work);
        return REFUSE(INVALID_VALUE, "The node is of another type");
    }
    work_release(&node->work);
    node->work = *work;
    return CUDA_SUCCESS;
}

CUresult cuGraphKernelNodeSetParams_v2(CUgraphNode handle, const CUDA_KERNEL_NODE_PARAMS *launch)
{
    ENTER(NEEDS_HEALTH);
    FIND(node, node, nodes, handle);
    struct work work;
    TRY(kernel_node_prepare(launch, &work));
    return node_replace(node, &work);
}
