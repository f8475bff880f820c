/* events.c - events: recording, waiting, timing and sharing. */
#include "driver.h"

#include <unistd.h>

static void event_destroy(void *object)
{
    list_clear(&((struct event *)object)->frontier);
}

struct table events = {.noun = "event", .object_size = sizeof(struct event), .destroy = event_destroy};

static CUresult create(CUevent *out, unsigned flags)
{
    REQUIRE_ARGUMENT(out && flags <= (CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING | CU_EVENT_INTERPROCESS));
    REQUIRE(!(flags & CU_EVENT_INTERPROCESS) || flags & CU_EVENT_DISABLE_TIMING, INVALID_VALUE,
            "An interprocess event cannot have timing");
    struct event *event = table_new(&events, this_call->context->root);
    event->context = this_call->context->root;
    event->flags = flags;
    return GIVE(out, (CUevent)event);
}

ENTRY(cuEventCreate, NEEDS_CONTEXT, (CUevent * out, unsigned flags), create(out, flags));

CUresult cuEventDestroy_v2(CUevent handle)
{
    ENTER(NEEDS_HEALTH);
    FIND(event, event, events, handle);
    table_free(&events, event);
    return CUDA_SUCCESS;
}

void event_stamp(struct event *event, uint64_t done)
{
    event->recorded = true;
    event->done = done;
    event->capture = NULL;
}

CUresult event_record(CUevent handle, CUstream stream_handle, unsigned flags)
{
    struct stream *stream;
    TRY(stream_use(stream_handle, &stream));
    FIND(event, event, events, handle);
    REQUIRE(event->context == stream->context->root, INVALID_HANDLE, "The event and the stream differ in context");
    REQUIRE_ARGUMENT(flags <= CU_EVENT_RECORD_EXTERNAL);
    REQUIRE(!flags || stream->capture, ILLEGAL_STATE, "An external record needs a capturing stream");
    if (stream->capture && !flags) {
        event->capture = stream->capture;
        event->recorded = false;
        event->done = 0;
        list_clear(&event->frontier);
        list_merge(&event->frontier, &stream->frontier);
    } else {
        work_submit(&(struct work){.type = CU_GRAPH_NODE_TYPE_EVENT_RECORD, .event = handle}, stream);
    }
    return CUDA_SUCCESS;
}

WITH_PTSZ(cuEventRecord, (CUevent event, CUstream stream), event_record(event, stream, 0));
WITH_PTSZ(cuEventRecordWithFlags, (CUevent event, CUstream stream, unsigned flags),
          event_record(event, stream, flags));

static CUresult wait_event(CUstream stream_handle, CUevent handle, unsigned flags)
{
    struct stream *stream;
    TRY(stream_use(stream_handle, &stream));
    FIND(event, event, events, handle);
    REQUIRE_ARGUMENT(flags <= CU_EVENT_WAIT_EXTERNAL);
    REQUIRE(!flags || stream->capture, ILLEGAL_STATE, "An external wait needs a capturing stream");
    if (!flags && (stream->capture || event->capture))
        return capture_wait(stream, event);
    work_submit(&(struct work){.type = CU_GRAPH_NODE_TYPE_WAIT_EVENT, .event = handle}, stream);
    return CUDA_SUCCESS;
}

WITH_PTSZ(cuStreamWaitEvent, (CUstream stream, CUevent event, unsigned flags), wait_event(stream, event, flags));

static CUresult observe(CUevent handle, CUresult (*wait_or_query)(uint64_t))
{
    FIND(event, event, events, handle);
    TRY(capture_forbid(event->capture, CUDA_ERROR_CAPTURED_EVENT, "The host cannot wait for an event"));
    TRY(capture_check_unsafe_call());
    return wait_or_query(event->done);
}

ENTRY(cuEventSynchronize, NEEDS_HEALTH, (CUevent event), observe(event, host_wait));
ENTRY(cuEventQuery, NEEDS_HEALTH, (CUevent event), observe(event, host_query));

static CUresult elapsed(float *milliseconds, CUevent start_handle, CUevent end_handle)
{
    FIND(event, start, events, start_handle);
    FIND(event, end, events, end_handle);
    TRY(capture_forbid(start->capture ?: end->capture, CUDA_ERROR_CAPTURED_EVENT, "An event cannot be timed"));
    REQUIRE(start->recorded && end->recorded, INVALID_HANDLE, "One of the events was never recorded");
    REQUIRE(!((start->flags | end->flags) & CU_EVENT_DISABLE_TIMING), INVALID_HANDLE,
            "One of the events has no timing");
    REQUIRE(start->context == end->context, INVALID_HANDLE, "The events differ in context");
    TRY(host_query(later(start->done, end->done)));
    return GIVE(milliseconds, (int64_t)(end->done - start->done) / 1e6);
}

ENTRY(cuEventElapsedTime, NEEDS_HEALTH, (float *ms, CUevent start, CUevent end), elapsed(ms, start, end));
ENTRY(cuEventElapsedTime_v2, NEEDS_HEALTH, (float *ms, CUevent start, CUevent end), elapsed(ms, start, end));

union shared_event {
    CUipcEventHandle handle;
    struct {
        pid_t process;
        CUevent event;
    };
};

CUresult cuIpcGetEventHandle(CUipcEventHandle *out, CUevent handle)
{
    ENTER(NEEDS_HEALTH);
    FIND(event, event, events, handle);
    REQUIRE(event->flags & CU_EVENT_INTERPROCESS, INVALID_HANDLE, "The event was not created for sharing");
    union shared_event shared = {0};
    shared.process = getpid();
    shared.event = handle;
    return GIVE(out, shared.handle);
}

/* The importer gets a fresh event: processes share no state. */
CUresult cuIpcOpenEventHandle(CUevent *out, CUipcEventHandle handle)
{
    ENTER(NEEDS_CONTEXT);
    union shared_event shared = {handle};
    REQUIRE(shared.event, INVALID_HANDLE, "No process exported this event");
    REQUIRE(shared.process != getpid(), INVALID_CONTEXT, "The exporter cannot open its own event");
    return create(out, CU_EVENT_INTERPROCESS | CU_EVENT_DISABLE_TIMING);
}
