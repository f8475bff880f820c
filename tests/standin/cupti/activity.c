/* activity.c - observes the stand-in driver and runtime, and makes the records that the client has enabled. */
#include "records.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static _Atomic bool kind_enabled[CUPTI_ACTIVITY_KIND_COUNT];
static _Atomic uint64_t clock_offset;
static _Atomic bool has_traced_graphs, callback_enabled[MAX_CALL_ID];
static _Atomic CUpti_CallbackFunc subscriber_callback;

/* The driver calls inside a runtime call share its correlation id. */
static _Thread_local struct {
    unsigned depth;
    uint32_t correlation;
} outermost;

static _Thread_local CUpti_ActivityGraphTrace2 launched_graph;

static uint64_t read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

__attribute__((constructor)) static void choose_clock(void)
{
    const uint64_t wsl_offset = 12345678901; /* There it is another clock than the real time. */
    clock_offset = getenv("STANDIN_WSL") ? wsl_offset : read_clock(CLOCK_REALTIME) - read_clock(CLOCK_MONOTONIC);
}

/* Zero for a call that the headers do not know. */
static uint32_t id_of(const struct standin_call *call)
{
    if (call->runtime_cbid)
        return call->runtime_cbid;
    static _Thread_local struct known {
        const char *name;
        uint32_t id;
    } cache[61];
    struct known *known = &cache[(uintptr_t)call->name % (sizeof(cache) / sizeof(*cache))];
    if (known->name != call->name) {
        *known = (struct known){call->name, MAX_CALL_ID - 1};
        while (known->id && !(driver_call_names[known->id] && !strcmp(driver_call_names[known->id], call->name)))
            known->id--;
    }
    return known->id;
}

static void emit(const union record *record)
{
    if (kind_enabled[record->kind])
        record_queue(record);
}

static void call_back(const struct standin_call *call, CUpti_ApiCallbackSite site)
{
    CUpti_CallbackFunc callback = subscriber_callback;
    if (callback && !call->runtime_cbid && callback_enabled[id_of(call)])
        callback(NULL, CUPTI_CB_DOMAIN_DRIVER_API, id_of(call),
                 &(CUpti_CallbackData){site, call->name, .correlationId = outermost.correlation});
}

static void on_enter(struct standin_call *call)
{
    static _Atomic uint32_t last_correlation;
    if (outermost.depth++ == 0)
        outermost.correlation = ++last_correlation;
    call->start = standin_now();
    call_back(call, CUPTI_API_ENTER);
}

static void on_leave(const struct standin_call *call)
{
    if (launched_graph.kind)
        emit(&(union record){.graph = launched_graph});
    launched_graph.kind = 0;
    call_back(call, CUPTI_API_EXIT);
    CUpti_ActivityKind kind = call->runtime_cbid ? CUPTI_ACTIVITY_KIND_RUNTIME : CUPTI_ACTIVITY_KIND_DRIVER;
    if (kind_enabled[kind] && id_of(call))
        record_queue(&(union record){.call = {.kind = kind,
                                              .cbid = id_of(call),
                                              .start = call->start + clock_offset,
                                              .end = standin_now() + clock_offset,
                                              .processId = getpid(),
                                              .threadId = (uint32_t)pthread_self(),
                                              .correlationId = outermost.correlation,
                                              .returnValue = call->result}});
    if (--outermost.depth == 0)
        records_deliver();
}

static const uint8_t memory_kinds[] = {
    [STANDIN_PAGEABLE] = CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE,
    [STANDIN_PINNED] = CUPTI_ACTIVITY_MEMORY_KIND_PINNED,
    [STANDIN_DEVICE] = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE,
    [STANDIN_MANAGED] = CUPTI_ACTIVITY_MEMORY_KIND_MANAGED,
    [STANDIN_ARRAY] = CUPTI_ACTIVITY_MEMORY_KIND_ARRAY,
};

static uint8_t copy_kind(const struct standin_work *work)
{
    enum {
        H,
        D,
        A
    };
    static const int sides[] = {[STANDIN_DEVICE] = D, [STANDIN_MANAGED] = D, [STANDIN_ARRAY] = A};
#define KIND(from, to) [from][to] = CUPTI_ACTIVITY_MEMCPY_KIND_##from##TO##to
    static const uint8_t kinds[3][3] = {KIND(H, H), KIND(H, D), KIND(H, A), KIND(D, H), KIND(D, D),
                                        KIND(D, A), KIND(A, H), KIND(A, D), KIND(A, A)};
    int from = sides[work->from.memory], to = sides[work->to.memory];
    return from != H && to != H && work->from.device != work->to.device ? CUPTI_ACTIVITY_MEMCPY_KIND_PTOP
                                                                        : kinds[from][to];
}

#define COMMON_FIELDS(record_kind, channel) \
    .kind = CUPTI_ACTIVITY_KIND_##record_kind, .start = work->start + clock_offset, \
    .end = work->end + clock_offset, .deviceId = work->device, .contextId = work->context, \
    .streamId = work->stream, .correlationId = outermost.correlation, .graphNodeId = work->node, \
    .graphId = work->node >> 32, .channelID = work->queue, .channelType = CUPTI_CHANNEL_TYPE_##channel

#define COPY_FIELDS(record_kind) \
    COMMON_FIELDS(record_kind, ASYNC_MEMCPY), .copyKind = copy_kind(work), \
                                              .srcKind = memory_kinds[work->from.memory], \
                                              .dstKind = memory_kinds[work->to.memory], .bytes = work->bytes, \
                                              .flags = work->asynchronous ? CUPTI_ACTIVITY_FLAG_MEMCPY_ASYNC : 0

static void add_to_graph(const struct standin_work *work)
{
    uint64_t start = work->start + clock_offset, end = work->end + clock_offset;
    if (!launched_graph.kind)
        launched_graph =
            (CUpti_ActivityGraphTrace2){CUPTI_ACTIVITY_KIND_GRAPH_TRACE, outermost.correlation,   start, end,
                                        .deviceId = work->device,        .streamId = work->stream};
    launched_graph.start = start < launched_graph.start ? start : launched_graph.start;
    launched_graph.end = end > launched_graph.end ? end : launched_graph.end;
}

static void on_work(const struct standin_work *work)
{
    static int64_t last_grid;
    if (work->node && kind_enabled[CUPTI_ACTIVITY_KIND_GRAPH_TRACE])
        add_to_graph(work);
    else if (work->kind == STANDIN_KERNEL)
        emit(&(union record){.kernel = {COMMON_FIELDS(CONCURRENT_KERNEL, COMPUTE), .name = work->name,
                                        .gridId = ++last_grid, .gridX = work->grid[0], .gridY = work->grid[1],
                                        .gridZ = work->grid[2], .blockX = work->block[0], .blockY = work->block[1],
                                        .blockZ = work->block[2], .dynamicSharedMemory = work->shared_bytes,
                                        .registersPerThread = 16}});
    else if (work->kind == STANDIN_MEMSET)
        emit(&(union record){.memset = {COMMON_FIELDS(MEMSET, COMPUTE), .value = work->value, .bytes = work->bytes,
                                        .memoryKind = memory_kinds[work->to.memory],
                                        .flags = work->asynchronous ? CUPTI_ACTIVITY_FLAG_MEMSET_ASYNC : 0}});
    else if (copy_kind(work) == CUPTI_ACTIVITY_MEMCPY_KIND_PTOP)
        emit(&(union record){.peer_copy = {COPY_FIELDS(MEMCPY2), .srcDeviceId = work->from.device,
                                           .srcContextId = work->from.context, .dstDeviceId = work->to.device,
                                           .dstContextId = work->to.context}});
    else
        emit(&(union record){.copy = {COPY_FIELDS(MEMCPY), .copyCount = 1}});
}

static const struct standin_observer observer = {on_enter, on_work, on_leave};

static CUptiResult switch_kind(CUpti_ActivityKind kind, bool on)
{
    if (!record_size(kind))
        return CUPTI_ERROR_INVALID_KIND;
    kind_enabled[kind] = on;
    has_traced_graphs |= on && kind == CUPTI_ACTIVITY_KIND_GRAPH_TRACE;
    if (on)
        standin_observe(&observer);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind)
{
    return switch_kind(kind, true);
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind)
{
    return switch_kind(kind, false);
}

/* Records are written whole, so it does not matter whether buffers come zeroed. */
// NOLINTNEXTLINE(readability-non-const-parameter): CUPTI declares it so.
CUptiResult cuptiActivitySetAttribute(CUpti_ActivityAttribute attribute, size_t *size, void *value)
{
    bool is_known = attribute == CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER && size && *size == 1 && value;
    return is_known ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

/* The client's clock is read once, to learn its distance from CLOCK_MONOTONIC. */
CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc clock)
{
    if (!clock)
        return CUPTI_ERROR_INVALID_PARAMETER;
    clock_offset = clock() - read_clock(CLOCK_MONOTONIC);
    return CUPTI_SUCCESS;
}

#define GIVE(out, value) ((out) ? (*(out) = (value), CUPTI_SUCCESS) : CUPTI_ERROR_INVALID_PARAMETER)

CUptiResult cuptiGetTimestamp(uint64_t *now)
{
    return GIVE(now, standin_now() + clock_offset);
}

CUptiResult cuptiGetVersion(uint32_t *version)
{
    return GIVE(version, CUPTI_API_VERSION);
}

CUptiResult cuptiGetGraphNodeId(CUgraphNode node, uint64_t *out)
{
    uint64_t id = standin_node_id(node);
    return id ? GIVE(out, id) : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char **name)
{
    const char *const *names = domain == CUPTI_CB_DOMAIN_DRIVER_API    ? driver_call_names
                               : domain == CUPTI_CB_DOMAIN_RUNTIME_API ? runtime_call_names
                                                                       : NULL;
    return names && id < MAX_CALL_ID && names[id] ? GIVE(name, names[id]) : CUPTI_ERROR_INVALID_PARAMETER;
}

/* Only the driver's calls have callbacks, and those get no data of the subscriber's. */
CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc callback, void *data)
{
    (void)data;
    if (!subscriber || !callback)
        return CUPTI_ERROR_INVALID_PARAMETER;
    if (!atomic_compare_exchange_strong(&subscriber_callback, &(CUpti_CallbackFunc){NULL}, callback))
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    return GIVE(subscriber, (CUpti_SubscriberHandle)&subscriber_callback);
}

static bool is_subscribed(CUpti_SubscriberHandle subscriber)
{
    return subscriber == (CUpti_SubscriberHandle)&subscriber_callback && subscriber_callback;
}

CUptiResult cuptiEnableCallback(uint32_t on, CUpti_SubscriberHandle subscriber, CUpti_CallbackDomain domain,
                                CUpti_CallbackId id)
{
    if (!is_subscribed(subscriber) || domain != CUPTI_CB_DOMAIN_DRIVER_API || !id || id >= MAX_CALL_ID)
        return CUPTI_ERROR_INVALID_PARAMETER;
    callback_enabled[id] = on;
    if (on)
        standin_observe(&observer);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle subscriber)
{
    if (!is_subscribed(subscriber))
        return CUPTI_ERROR_INVALID_PARAMETER;
    for (CUpti_CallbackId id = 0; id < MAX_CALL_ID; id++)
        callback_enabled[id] = false;
    subscriber_callback = NULL;
    return CUPTI_SUCCESS;
}

/* On a GPU, a graph that was traced as a whole faults once CUPTI is gone. */
static void fault_in_graph(const struct standin_work *work)
{
    if (work->node)
        abort();
}

CUptiResult cuptiFinalize(void)
{
    static const struct standin_observer after_graphs = {on_enter, fault_in_graph, on_leave};
    standin_observe(has_traced_graphs ? &after_graphs : NULL);
    for (CUpti_ActivityKind kind = 0; kind < CUPTI_ACTIVITY_KIND_COUNT; kind++)
        switch_kind(kind, false);
    records_detach_client();
    cuptiUnsubscribe((CUpti_SubscriberHandle)&subscriber_callback);
    return CUPTI_SUCCESS;
}
