#include "shim/driver/capture.h"

#include "shim/driver/driver.h"
#include "shim/driver/facts.h"

enum {
    MOST_BEGUN = 64
};

/* Captures begun and not yet ended, and one more for good once some may begin without our knowing. While it is
 * 0, no operation needs to ask whether it was captured. */
static atomic_int open_captures;
static atomic_bool some_begin_unseen;
/* The keys of the open captures that were counted. One that finds no room stays counted. */
static _Atomic uint64_t begun[MOST_BEGUN];
/* Their streams. A capture that is spoiled no longer tells its key. */
static _Atomic uint64_t begun_on[MOST_BEGUN];
static THREAD_LOCAL uint64_t ending_key;

struct capture {
    CUstreamCaptureStatus status;
    cuuint64_t id;
    const CUgraphNode *tips; /* The nodes that the stream's next node would follow. */
    size_t tip_count;
};

static struct capture ask_capture(uint64_t handle)
{
    CUstream stream = (CUstream)handle;
    struct capture got = {CU_STREAM_CAPTURE_STATUS_NONE};
    const CUgraphEdgeData *edges;
    if (handle <= STREAM_LEGACY ||
        !(driver.capture_info
              ? ask(capture_info, stream, &got.status, &got.id, NULL, &got.tips, &edges, &got.tip_count)
              : ask(old_capture_info, stream, &got.status, &got.id, NULL, &got.tips, &got.tip_count)))
        got.status = CU_STREAM_CAPTURE_STATUS_NONE;
    if (got.status != CU_STREAM_CAPTURE_STATUS_ACTIVE || !got.tips)
        got.tip_count = 0;
    return got;
}

/* 0 if the stream has no capture that is going well. */
static uint64_t key_of(const struct capture *capture)
{
    return capture->status == CU_STREAM_CAPTURE_STATUS_ACTIVE ? capture->id + 1 : 0;
}

/* Each thread has a default stream of its own under the same handle. */
static uint64_t identity_of(uint64_t stream)
{
    return stream == STREAM_PER_THREAD ? (uintptr_t)&ending_key : stream;
}

static bool add_key(uint64_t key, uint64_t stream)
{
    for (size_t i = 0; i < MOST_BEGUN; i++) {
        if (atomic_compare_exchange_strong(&begun[i], &(uint64_t){0}, key)) {
            if (key)
                begun_on[i] = identity_of(stream);
            return true;
        }
    }
    return false;
}

/* Stops counting the capture for which `values`, one of the two arrays, holds `value`. */
static bool drop_capture(_Atomic uint64_t *values, uint64_t value)
{
    for (size_t i = 0; i < MOST_BEGUN; i++) {
        if (values[i] == value) {
            begun_on[i] = 0;
            open_captures -= !!atomic_exchange(&begun[i], 0);
            return true;
        }
    }
    return false;
}

bool captures_may_be_open(void)
{
    return atomic_load_explicit(&open_captures, memory_order_relaxed) > 0;
}

bool stream_may_be_capturing(uint64_t stream)
{
    return captures_may_be_open() && ask_capture(stream).status != CU_STREAM_CAPTURE_STATUS_NONE;
}

static void state_capture(const struct capture *capture)
{
    /* The node that the call made is now the only tip. */
    if (capture->status != CU_STREAM_CAPTURE_STATUS_NONE)
        state_fact(RECORD_CAPTURED, &(struct captured_record){
                                        capture->id, capture->tip_count == 1 ? (uintptr_t)capture->tips[0] : 0});
}

void capture_note_operation(uint64_t stream)
{
    if (!captures_may_be_open())
        return;
    struct capture capture = ask_capture(stream);
    state_capture(&capture);
}

static void expect_unseen_captures(void)
{
    if (!atomic_exchange(&some_begin_unseen, true))
        open_captures++;
}

void capture_note_unknown_call(const char *name)
{
    if (!some_begin_unseen && strstr(name, "Capture"))
        expect_unseen_captures();
}

void capture_begun(uint64_t stream)
{
    open_captures++;
    struct capture capture = ask_capture(stream);
    if (!add_key(key_of(&capture), stream))
        expect_unseen_captures();
    state_capture(&capture);
}

void capture_ending(uint64_t stream)
{
    struct capture capture = ask_capture(stream);
    ending_key = key_of(&capture);
    for (size_t i = 0; i < capture.tip_count; i++)
        state_fact(RECORD_SINK, &(struct alias_record){.handle = (uintptr_t)capture.tips[i]});
}

void capture_failed(uint64_t stream)
{
    if (stream > STREAM_LEGACY && ask_capture(stream).status == CU_STREAM_CAPTURE_STATUS_NONE)
        drop_capture(begun_on, identity_of(stream));
}

void capture_ended(const CUgraph *graph)
{
    if (ending_key && !drop_capture(begun, ending_key) && !some_begin_unseen) {
        emit_gap(GAP_UNDECODED, 1,
                 "a capture began by a call that was not recorded, so its work may seem to have run");
        expect_unseen_captures();
    }
    if (graph && *graph)
        state_fact(RECORD_CREATED, &(struct created_record){.handle = {(uintptr_t)*graph, OBJECT_GRAPH},
                                                            .device = NO_DEVICE,
                                                            .repeatable = true});
}
