/* contexts.c - primary, created and green contexts, each thread's stack of them, and peer access. */
#include <cudaProfiler.h>

#include "driver.h"

static struct table contexts = {.noun = "context", .object_size = sizeof(struct context)};
static struct context *primaries[MAX_DEVICES];
static _Thread_local CUcontext stack[64];
static _Thread_local size_t depth;

/* A green context has a handle of its own, distinct from the CUcontext that it converts to. */
struct green {
    struct context *context;
};

static void green_destroy(void *object);
static struct table greens = {
    .noun = "green context", .object_size = sizeof(struct green), .destroy = green_destroy};
static struct table descriptors = {.noun = "resource descriptor"};

static CUcontext current(void)
{
    return depth ? stack[depth - 1] : NULL;
}

CUresult context_resolve(CUcontext handle, struct context **out)
{
    handle = handle ?: current();
    REQUIRE(handle, INVALID_CONTEXT, "The thread has no current context");
    *out = table_find(&contexts, handle);
    REQUIRE(*out && (*out)->id, CONTEXT_IS_DESTROYED, "The context is unknown, or was destroyed or reset");
    return CUDA_SUCCESS;
}

static struct context *context_new(CUdevice device)
{
    struct context *context = table_new(&contexts, NULL);
    context->device = device;
    context->root = context;
    return context;
}

static void activate(struct context *context)
{
    static uint32_t last_id;
    context->id = ++last_id;
    context->legacy = default_stream_new(context);
    if (standin_tool)
        standin_tool->on_context(context, true);
}

static void deactivate(struct context *context)
{
    if (standin_tool)
        standin_tool->on_context(context, false);
    tables_drop(context);
    regions_drop(context);
    *context = (struct context){.device = context->device, .root = context->root, .retains = context->retains};
}

static void destroy(struct context *context)
{
    deactivate(context);
    table_free(&contexts, context);
}

static CUresult primary_of(CUdevice device, struct context **out)
{
    TRY(device_check(device));
    if (!primaries[device])
        primaries[device] = context_new(device);
    *out = primaries[device];
    return CUDA_SUCCESS;
}

static CUresult retain(CUdevice device, struct context **out)
{
    TRY(device_admit(device));
    TRY(primary_of(device, out));
    if (!(*out)->id)
        activate(*out);
    (*out)->retains++;
    return CUDA_SUCCESS;
}

static CUresult release(CUdevice device)
{
    struct context *context;
    TRY(primary_of(device, &context));
    REQUIRE(context->retains, INVALID_CONTEXT, "The primary context of device %d is not retained", device);
    if (--context->retains == 0)
        deactivate(context);
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *out, CUdevice device)
{
    ENTER(NEEDS_HEALTH);
    REQUIRE_ARGUMENT(out);
    struct context *context;
    TRY(retain(device, &context));
    return GIVE(out, (CUcontext)context);
}

ENTRY(cuDevicePrimaryCtxRelease_v2, NEEDS_INIT, (CUdevice device), release(device));

CUresult cuDevicePrimaryCtxReset_v2(CUdevice device)
{
    ENTER(NEEDS_INIT);
    struct context *context;
    TRY(primary_of(device, &context));
    deactivate(context);
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned *flags, int *active)
{
    ENTER(NEEDS_INIT);
    struct context *context;
    TRY(primary_of(device, &context));
    TRY(GIVE(flags, context->flags));
    return GIVE(active, context->id != 0);
}

static CUresult push(CUcontext handle)
{
    REQUIRE_ARGUMENT(handle);
    REQUIRE(table_find(&contexts, handle), CONTEXT_IS_DESTROYED, "The context is unknown or was destroyed");
    REQUIRE(depth < COUNT(stack), OUT_OF_MEMORY, "The thread's context stack is full");
    stack[depth++] = handle;
    return CUDA_SUCCESS;
}

static CUresult create(CUcontext *out, unsigned flags, CUdevice device)
{
    TRY(device_admit(device));
    REQUIRE_ARGUMENT(out && depth < COUNT(stack));
    struct context *context = context_new(device);
    context->flags = flags;
    activate(context);
    *out = (CUcontext)context;
    return push(*out);
}

ENTRY(cuCtxCreate_v2, NEEDS_HEALTH, (CUcontext * out, unsigned flags, CUdevice device), create(out, flags, device));
ENTRY(cuCtxCreate_v4, NEEDS_HEALTH,
      (CUcontext * out, CUctxCreateParams *affinity UNUSED, unsigned flags, CUdevice device),
      create(out, flags, device));
ENTRY(cuCtxPushCurrent_v2, NEEDS_INIT, (CUcontext handle), push(handle));
ENTRY(cuCtxGetCurrent, NEEDS_INIT, (CUcontext * out), GIVE(out, current()));
ENTRY(cuCtxGetFlags, NEEDS_CONTEXT, (unsigned *flags), GIVE(flags, call.context->flags));

CUresult cuCtxDestroy_v2(CUcontext handle)
{
    ENTER(NEEDS_INIT);
    REQUIRE_ARGUMENT(handle);
    struct context *context;
    TRY(context_resolve(handle, &context));
    REQUIRE(context->root != primaries[context->device], INVALID_CONTEXT, "The context is a primary or green one");
    if (current() == handle)
        depth--;
    destroy(context);
    return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent_v2(CUcontext *out)
{
    ENTER(NEEDS_INIT);
    REQUIRE(depth, INVALID_CONTEXT, "The thread has no current context");
    GIVE_IF_ASKED(out, current());
    depth--;
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext handle)
{
    ENTER(NEEDS_INIT);
    REQUIRE(!handle || table_find(&contexts, handle), CONTEXT_IS_DESTROYED,
            "The context is unknown or was destroyed");
    if (depth)
        depth--;
    return handle ? push(handle) : CUDA_SUCCESS;
}

static CUresult get_device(CUdevice *device, CUcontext handle)
{
    struct context *context;
    TRY(context_resolve(handle, &context));
    return GIVE(device, context->device);
}

ENTRY(cuCtxGetDevice, NEEDS_INIT, (CUdevice * device), get_device(device, NULL));
ENTRY(cuCtxGetDevice_v2, NEEDS_INIT, (CUdevice * device, CUcontext handle), get_device(device, handle));

CUresult cuCtxGetId(CUcontext handle, unsigned long long *id)
{
    ENTER(NEEDS_INIT);
    struct context *context;
    TRY(context_resolve(handle, &context));
    return GIVE(id, context->id);
}

CUresult cuCtxGetStreamPriorityRange(int *lowest, int *highest)
{
    ENTER(NEEDS_CONTEXT);
    GIVE_IF_ASKED(lowest, 0);
    GIVE_IF_ASKED(highest, HIGHEST_PRIORITY);
    return CUDA_SUCCESS;
}

static CUresult synchronize(CUcontext handle)
{
    struct context *context;
    TRY(context_resolve(handle, &context));
    TRY(capture_check_context(context));
    return host_wait(context->done);
}

ENTRY(cuCtxSynchronize, NEEDS_HEALTH, (void), synchronize(NULL));
ENTRY(cuCtxSynchronize_v2, NEEDS_HEALTH, (CUcontext handle), synchronize(handle));

static CUresult record_event(CUcontext handle, CUevent event_handle)
{
    struct context *context;
    TRY(context_resolve(handle, &context));
    FIND(event, event, events, event_handle);
    REQUIRE(event->context == context->root, INVALID_HANDLE, "The event belongs to another context");
    TRY(capture_check_context(context));
    event_stamp(event, later(context->done, standin_now()));
    return CUDA_SUCCESS;
}

static CUresult wait_event(CUcontext handle, CUevent event_handle)
{
    struct context *context;
    TRY(context_resolve(handle, &context));
    FIND(event, event, events, event_handle);
    TRY(capture_forbid(event->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
                       "A context cannot wait for an event"));
    TRY(capture_check_context(context));
    context->held_until = later(context->held_until, event->done);
    return CUDA_SUCCESS;
}

ENTRY(cuCtxRecordEvent, NEEDS_HEALTH, (CUcontext handle, CUevent event), record_event(handle, event));
ENTRY(cuCtxWaitEvent, NEEDS_HEALTH, (CUcontext handle, CUevent event), wait_event(handle, event));

static CUresult set_peer_access(CUcontext handle, unsigned flags, bool enable)
{
    REQUIRE_ARGUMENT(handle && flags == 0);
    struct context *context = this_call->context->root, *peer;
    TRY(context_resolve(handle, &peer));
    uint32_t bit = 1u << peer->device;
    if (enable) {
        REQUIRE(device_can_reach(context->device, peer->device), PEER_ACCESS_UNSUPPORTED,
                "Device %d cannot be a peer of device %d", peer->device, context->device);
        REQUIRE(!(context->peers & bit), PEER_ACCESS_ALREADY_ENABLED, "Access to device %d is on", peer->device);
        REQUIRE(__builtin_popcount(context->peers) < settings.peer_limit, TOO_MANY_PEERS,
                "Device %d has all its peers", context->device);
    } else {
        REQUIRE(context->peers & bit, PEER_ACCESS_NOT_ENABLED, "Access to device %d is off", peer->device);
    }
    context->peers ^= bit;
    return CUDA_SUCCESS;
}

ENTRY(cuCtxEnablePeerAccess, NEEDS_CONTEXT, (CUcontext peer, unsigned flags), set_peer_access(peer, flags, true));
ENTRY(cuCtxDisablePeerAccess, NEEDS_CONTEXT, (CUcontext peer), set_peer_access(peer, 0, false));

CUresult cuDeviceGetDevResource(CUdevice device, CUdevResource *resource, CUdevResourceType type)
{
    ENTER(NEEDS_INIT);
    TRY(device_check(device));
    REQUIRE_ARGUMENT(type == CU_DEV_RESOURCE_TYPE_SM);
    return GIVE(resource, ((CUdevResource){.type = type, .sm.smCount = MULTIPROCESSORS}));
}

CUresult cuDevResourceGenerateDesc(CUdevResourceDesc *out, CUdevResource *resources, unsigned count)
{
    ENTER(NEEDS_INIT);
    REQUIRE_ARGUMENT(resources && count > 0 && resources->type == CU_DEV_RESOURCE_TYPE_SM);
    return GIVE(out, table_new(&descriptors, NULL));
}

CUresult cuGreenCtxCreate(CUgreenCtx *out, CUdevResourceDesc descriptor, CUdevice device, unsigned flags)
{
    ENTER(NEEDS_HEALTH);
    REQUIRE_ARGUMENT(out && table_find(&descriptors, descriptor) && flags == CU_GREEN_CTX_DEFAULT_STREAM);
    struct context *primary;
    TRY(retain(device, &primary));
    struct green *green = table_new(&greens, primary);
    green->context = context_new(device);
    green->context->root = primary;
    activate(green->context);
    return GIVE(out, (CUgreenCtx)green);
}

static void green_destroy(void *object)
{
    destroy(((struct green *)object)->context);
}

CUresult cuGreenCtxDestroy(CUgreenCtx handle)
{
    ENTER(NEEDS_INIT);
    FIND(green, green, greens, handle);
    CUdevice device = green->context->device;
    if (current() == (CUcontext)green->context)
        depth--;
    table_free(&greens, green);
    return release(device);
}

CUresult cuCtxFromGreenCtx(CUcontext *out, CUgreenCtx handle)
{
    ENTER(NEEDS_HEALTH);
    FIND(green, green, greens, handle);
    return GIVE(out, (CUcontext)green->context);
}

CUresult cuGreenCtxStreamCreate(CUstream *out, CUgreenCtx handle, unsigned flags, int priority)
{
    ENTER(NEEDS_HEALTH);
    FIND(green, green, greens, handle);
    REQUIRE_ARGUMENT(flags == CU_STREAM_NON_BLOCKING);
    return GIVE(out, (CUstream)stream_new(green->context, flags, priority));
}

CUresult cuGreenCtxRecordEvent(CUgreenCtx handle, CUevent event)
{
    ENTER(NEEDS_HEALTH);
    FIND(green, green, greens, handle);
    return record_event((CUcontext)green->context, event);
}

CUresult cuGreenCtxWaitEvent(CUgreenCtx handle, CUevent event)
{
    ENTER(NEEDS_HEALTH);
    FIND(green, green, greens, handle);
    return wait_event((CUcontext)green->context, event);
}

static CUresult get_stream_contexts(CUstream handle, CUcontext *out, CUgreenCtx *green_out)
{
    struct stream *stream;
    TRY(stream_resolve(handle, &stream));
    struct green *green = table_next(&greens, NULL);
    while (green && green->context != stream->context)
        green = table_next(&greens, green);
    GIVE_IF_ASKED(green_out, (CUgreenCtx)green);
    return GIVE(out, (CUcontext)stream->context->root);
}

WITH_PTSZ(cuStreamGetCtx_v2, (CUstream stream, CUcontext *out, CUgreenCtx *green),
          get_stream_contexts(stream, out, green));

ENTRY(cuProfilerStart, NEEDS_CONTEXT, (void), CUDA_SUCCESS);
ENTRY(cuProfilerStop, NEEDS_CONTEXT, (void), CUDA_SUCCESS);
