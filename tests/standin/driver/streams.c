/* streams.c - streams, and the order between the legacy stream and the blocking ones. */
#include "driver.h"

static void stream_destroy(void *stream)
{
    capture_abandon(stream);
}

static struct table streams = {.noun = "stream", .object_size = sizeof(struct stream), .destroy = stream_destroy};
static struct table default_streams = {.object_size = sizeof(struct stream), .destroy = stream_destroy};

static struct stream *initialize(struct stream *stream, struct context *context)
{
    static uint32_t last_id;
    stream->id = ++last_id;
    stream->context = context;
    stream->context_id = context->id;
    stream->queue = context->next_queue++ % settings.queues;
    return stream;
}

struct stream *default_stream_new(struct context *context)
{
    return initialize(table_new(&default_streams, context), context);
}

struct stream *stream_new(struct context *context, unsigned flags, int priority)
{
    /* The streams created in a green context outlive it, and then report that it is gone. */
    struct stream *stream = initialize(table_new(&streams, context->root), context);
    stream->flags = flags;
    stream->priority = priority > 0 ? 0 : priority < HIGHEST_PRIORITY ? HIGHEST_PRIORITY : priority;
    return stream;
}

static struct stream *per_thread_stream(struct context *context)
{
    for (struct stream *stream = context->per_thread; stream; stream = stream->next_per_thread)
        if (stream->thread == thread_serial())
            return stream;
    struct stream *stream = default_stream_new(context);
    stream->thread = thread_serial();
    stream->next_per_thread = context->per_thread;
    context->per_thread = stream;
    return stream;
}

CUresult stream_resolve(CUstream handle, struct stream **out)
{
    if (!handle)
        handle = this_call->needs & PER_THREAD_STREAM ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
    if (handle == CU_STREAM_LEGACY || handle == CU_STREAM_PER_THREAD) {
        struct context *context;
        TRY(context_resolve(NULL, &context));
        *out = handle == CU_STREAM_LEGACY ? context->legacy : per_thread_stream(context);
        return CUDA_SUCCESS;
    }
    FIND(stream, stream, streams, handle);
    REQUIRE(stream->context_id == stream->context->id, CONTEXT_IS_DESTROYED, "The stream's green context is gone");
    *out = stream;
    return CUDA_SUCCESS;
}

CUresult stream_use(CUstream handle, struct stream **out)
{
    TRY(stream_resolve(handle, out));
    return capture_check_stream(*out);
}

static uint64_t stream_done(const struct stream *stream)
{
    return stream_is_legacy(stream) ? stream->context->blocking_done : stream->done;
}

uint64_t stream_ready(const struct stream *stream)
{
    const struct context *context = stream->context;
    uint64_t ready =
        later(later(standin_now(), stream_done(stream)), later(context->held_until, context->root->held_until));
    return stream->flags & CU_STREAM_NON_BLOCKING ? ready : later(ready, context->legacy->done);
}

void stream_advance(struct stream *stream, uint64_t end)
{
    struct context *context = stream->context;
    stream->done = later(stream->done, end);
    context->done = later(context->done, end);
    context->root->done = later(context->root->done, end);
    if (!(stream->flags & CU_STREAM_NON_BLOCKING))
        context->blocking_done = later(context->blocking_done, end);
}

static CUresult create(CUstream *out, unsigned flags, int priority)
{
    REQUIRE_ARGUMENT(flags <= CU_STREAM_NON_BLOCKING);
    return GIVE(out, (CUstream)stream_new(this_call->context, flags, priority));
}

ENTRY(cuStreamCreate, NEEDS_CONTEXT, (CUstream * out, unsigned flags), create(out, flags, 0));
ENTRY(cuStreamCreateWithPriority, NEEDS_CONTEXT, (CUstream * out, unsigned flags, int priority),
      create(out, flags, priority));

CUresult cuStreamDestroy_v2(CUstream handle)
{
    ENTER(NEEDS_HEALTH);
    FIND(stream, stream, streams, handle);
    table_free(&streams, stream);
    return CUDA_SUCCESS;
}

#define STREAM_GETTER(name, type, value) \
    WITH_PTSZ(name, (CUstream handle, __typeof__(type) *out), ({ \
                  struct stream *stream; \
                  stream_resolve(handle, &stream) ?: GIVE(out, value); \
              }))

STREAM_GETTER(cuStreamGetCtx, CUcontext, (CUcontext)stream->context);
STREAM_GETTER(cuStreamGetDevice, CUdevice, stream->context->device);
STREAM_GETTER(cuStreamGetFlags, unsigned, stream->flags);
STREAM_GETTER(cuStreamGetId, unsigned long long, stream->id);
STREAM_GETTER(cuStreamGetPriority, int, stream->priority);

static CUresult observe(CUstream handle, CUresult (*wait_or_query)(uint64_t))
{
    struct stream *stream;
    TRY(stream_use(handle, &stream));
    TRY(capture_forbid(stream->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
                       "The host cannot wait for a stream"));
    TRY(capture_check_unsafe_call());
    return wait_or_query(stream_done(stream));
}

WITH_PTSZ(cuStreamSynchronize, (CUstream stream), observe(stream, host_wait));
WITH_PTSZ(cuStreamQuery, (CUstream stream), observe(stream, host_query));
