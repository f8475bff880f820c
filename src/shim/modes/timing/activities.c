#include "shim/modes/timing/activities.h"

#include <stdio.h>

#include "shim/core/session.h"
#include "shim/modes/timing/buffers.h"

/* How far CUPTI's clock is ahead of ours. It is CLOCK_REALTIME on most systems, but not on WSL. Giving it ours
 * would also change it for a profiler that the program starts. The quickest of a few readings is the truest. */
static int64_t clock_offset(void)
{
    int64_t offset = clock_ns(CLOCK_REALTIME) - now_ns(), quickest = INT64_MAX;
    for (int reading = 0; reading < 3; reading++) {
        uint64_t theirs;
        int64_t before = now_ns();
        bool was_read = cupti.cuptiGetTimestamp(&theirs) == CUPTI_SUCCESS;
        int64_t taken = now_ns() - before;
        if (was_read && taken < quickest) {
            quickest = taken;
            offset = (int64_t)theirs - (before + taken / 2);
        }
    }
    return offset;
}

static int64_t to_monotonic(uint64_t time, int64_t offset)
{
    return time ? (int64_t)time - offset : 0;
}

/* The kernel, copy and memset records name these fields alike. */
#define ACTIVITY_OF(record, activity_kind) \
    (struct activity_record) \
    { \
        to_monotonic((record)->start, offset), to_monotonic((record)->end, offset), (record)->graphNodeId, \
            activity_kind, (record)->correlationId, (record)->deviceId, (record)->streamId, (record)->channelID \
    }

/* The records of one buffer share a reading of the clock. */
static void emit_work(const struct activity_record *record)
{
    emit_at(RECORD_ACTIVITY, record, sizeof *record, this_thread.stamp_ns);
}

static void emit_runtime_call(const CUpti_ActivityAPI *call, int64_t offset)
{
    const char *name = NULL;
    cupti.cuptiGetCallbackName(CUPTI_CB_DOMAIN_RUNTIME_API, call->cbid, &name);
    /* CUPTI appends the release that introduced the call: cudaMalloc_v3020. */
    char bare[sizeof((struct spool_api){0}).name];
    const char *release = name ? strrchr(name, '_') : NULL;
    snprintf(bare, sizeof bare, "%.*s", release && release[1] == 'v' ? (int)(release - name) : INT_MAX,
             or_empty(name));

    int api = api_find(bare);
    int result = api >= 0 && (apis[api].flags & API_RETURNS_STATUS) ? (int)call->returnValue : 0;
    struct runtime_record record = {to_monotonic(call->start, offset), to_monotonic(call->end, offset),
                                    call->threadId, result};
    emit_texts(RECORD_RUNTIME, &record, bare, error_name(LAYER_RUNTIME, result));
}

/* The record names no hardware queue. Each stream passes for one, so that none seems to hold up another. */
static void emit_graph(const CUpti_ActivityGraphTrace2 *graph, int64_t offset)
{
    enum {
        FIRST_SPARE_QUEUE = 1 << 20
    };
    emit_work(&(struct activity_record){to_monotonic(graph->start, offset), to_monotonic(graph->end, offset), 0,
                                        ACTIVITY_GRAPH, graph->correlationId, graph->deviceId, graph->streamId,
                                        FIRST_SPARE_QUEUE + graph->streamId});
}

static void emit_activity(const CUpti_Activity *any, int64_t offset)
{
    const CUpti_ActivityKernel9 *kernel = (const void *)any;
    switch (any->kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL: {
        struct activity_record record = ACTIVITY_OF(kernel, ACTIVITY_KERNEL);
        if (kernel->graphNodeId)
            emit_texts(RECORD_ACTIVITY, &record, kernel->name);
        else
            emit_work(&record);
        break;
    }
    case CUPTI_ACTIVITY_KIND_MEMCPY:
        emit_work(&ACTIVITY_OF((const CUpti_ActivityMemcpy5 *)any, ACTIVITY_COPY));
        break;
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
        emit_work(&ACTIVITY_OF((const CUpti_ActivityMemcpyPtoP4 *)any, ACTIVITY_COPY));
        break;
    case CUPTI_ACTIVITY_KIND_MEMSET:
        emit_work(&ACTIVITY_OF((const CUpti_ActivityMemset4 *)any, ACTIVITY_MEMSET));
        break;
    case CUPTI_ACTIVITY_KIND_GRAPH_TRACE:
        emit_graph((const void *)any, offset);
        break;
    case CUPTI_ACTIVITY_KIND_RUNTIME:
        emit_runtime_call((const void *)any, offset);
        break;
    default:
        break;
    }
}

void CUPTIAPI activities_lend_buffer(uint8_t **buffer, size_t *size, size_t *most_records)
{
    *buffer = buffer_take();
    *size = *buffer ? BUFFER_BYTES : 0;
    *most_records = 0;
}

/* Runs on CUPTI's thread, or on whichever thread flushes. */
void CUPTIAPI activities_take_buffer(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size, size_t used)
{
    (void)size;
    bool was_busy = this_thread.busy;
    if (session_is_recording() && (this_thread.started || thread_start())) {
        this_thread.busy = true;
        int64_t offset = clock_offset();
        this_thread.stamp_ns = now_ns();
        for (CUpti_Activity *record = NULL;
             cupti.cuptiActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS;)
            emit_activity(record, offset);
        size_t dropped = 0;
        if (cupti.cuptiActivityGetNumDroppedRecords(context, stream, &dropped) == CUPTI_SUCCESS && dropped)
            emit_gap(GAP_TIMING_LOST, dropped, "CUPTI dropped records");
    }
    this_thread.busy = was_busy;
    buffer_give_back(buffer);
}
