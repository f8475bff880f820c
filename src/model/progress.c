/* What each stream is known to have finished, by the guaranteed rules alone. A wait covers the work whose calls had
 * returned when it began, and counts from its own return. */
#include "model/state.h"

enum {
    NON_BLOCKING_FLAG = 1,
    SMALL_UPLOAD_BYTES = 64 * 1024
};

static struct stream_state *stream_state(struct model *model, int64_t id)
{
    struct stream_state *stream = hmget(model->streams, id);
    if (stream)
        return stream;
    const struct object_row *row = model_object(model, id);
    stream = arena_alloc(&model->arena, sizeof *stream);
    *stream = (struct stream_state){
        .id = id,
        .context_id = row->context_id,
        .legacy = row->variant == VARIANT_LEGACY,
        .blocking = row->variant == VARIANT_PER_THREAD ||
                    (row->variant == VARIANT_CREATED && !(row->flags & NON_BLOCKING_FLAG)),
    };
    hmput(model->streams, id, stream);
    if (stream->legacy)
        STATE_AT(model, contexts, row->context_id)->legacy = stream;
    return stream;
}

static struct stream_state **busy_streams(struct model *model, int64_t process_id)
{
    struct process_state *process = process_state(model, process_id);
    ptrdiff_t kept = 0;
    arr_each(item, process->busy_streams) {
        struct stream_state *stream = *item;
        stream->listed = stream->tick > hmget(model->finished, stream->id);
        if (stream->listed) {
            process->busy_streams[kept++] = stream;
        } else {
            clock_free(&stream->follows);
            hmfree(stream->launches);
        }
    }
    arrtruncate(process->busy_streams, kept);
    return process->busy_streams;
}

/* Adds what the default-stream rules put before the stream's next operation. */
static void join_implicit(struct model *model, struct clock *clock, const struct stream_state *stream)
{
    struct context_state *context = STATE_AT(model, contexts, stream->context_id);
    if (stream->blocking && context->legacy)
        clock_join(clock, &context->legacy->follows, &model->finished);
    arr_each(other, stream->legacy ? context->ahead_of_legacy : NULL)
        clock_join(clock, &(*other)->follows, &model->finished);
}

static void note_default_order(struct model *model, struct stream_state *stream)
{
    struct context_state *context = STATE_AT(model, contexts, stream->context_id);
    if (stream->legacy) {
        arr_each(other, context->ahead_of_legacy)
            (*other)->ahead_of_legacy = false;
        arrclear(context->ahead_of_legacy);
    } else if (stream->blocking && !stream->ahead_of_legacy) {
        stream->ahead_of_legacy = true;
        arrput(context->ahead_of_legacy, stream);
    }
}

static void join_stream(struct model *model, struct clock *clock, const struct call *call)
{
    struct stream_state *stream = stream_state(model, call->row.stream_id);
    clock_join(clock, &stream->follows, &model->finished);
    if (stream->legacy)
        join_implicit(model, clock, stream);
}

static void join_context(struct model *model, struct clock *clock, const struct call *call)
{
    int64_t context_id = call->row.object_id ? call->row.object_id : call->row.context_id;
    struct stream_state **streams = busy_streams(model, call->process->id);
    arr_each(stream, streams)
        if ((*stream)->context_id == context_id || context_family(model, (*stream)->context_id) == context_id)
            clock_join(clock, &(*stream)->follows, &model->finished);
}

static void join_event(struct model *model, struct clock *clock, int64_t event_id)
{
    struct clock snapshot = hmget(model->events, event_id);
    clock_join(clock, &snapshot, &model->finished);
}

static bool on_host(enum memory_class class)
{
    return class == MEMORY_PAGEABLE || class == MEMORY_PINNED;
}

/* Whether the stream's earlier work has finished when this copy or memset returns. */
static bool drains_stream(struct model *model, const struct call *call)
{
    if (call->api->action == ACTION_MEMSET) {
        const struct memset_row *set = store_get(model->store, memset, call->row.work_id);
        return !call->api->asynchronous && (set->class == MEMORY_PINNED || set->sync_memops);
    }
    if (call->api->asynchronous)
        return false;
    const struct copy_row *copy = store_get(model->store, copy, call->row.work_id);
    int64_t bytes = copy_bytes(copy);
    return bytes && (copy->sync_memops || on_host(copy->target_class) || copy->source_class == MEMORY_PINNED ||
                     (copy->source_class == MEMORY_PAGEABLE && bytes > SMALL_UPLOAD_BYTES));
}

void progress_begin(struct model *model, struct open_call *open)
{
    const struct call *call = &open->call;
    if (!call_took_effect(call))
        return;
    switch (call->api->action) {
    case ACTION_COPY:
    case ACTION_MEMSET:
        if (drains_stream(model, call)) {
            join_stream(model, &open->seen, call);
            join_implicit(model, &open->seen, stream_state(model, call->row.stream_id));
        }
        break;
    case ACTION_EVENT_RECORD:
        join_stream(model, &open->seen, call);
        join_implicit(model, &open->seen, stream_state(model, call->row.stream_id));
        break;
    case ACTION_STREAM_SYNC:
    case ACTION_STREAM_QUERY:
        join_stream(model, &open->seen, call);
        break;
    case ACTION_CONTEXT_SYNC:
    case ACTION_CONTEXT_RECORD:
        join_context(model, &open->seen, call);
        break;
    case ACTION_STREAM_WAIT:
    case ACTION_EVENT_SYNC:
    case ACTION_EVENT_QUERY:
        join_event(model, &open->seen, call->row.object_id);
        break;
    default:
        break;
    }
}

static struct stream_state *enqueue(struct model *model, const struct call *call)
{
    struct stream_state *stream = stream_state(model, call->row.stream_id);
    join_implicit(model, &stream->follows, stream);
    note_default_order(model, stream);
    clock_advance(&stream->follows, stream->id, ++stream->tick);
    if (!stream->listed)
        arrput(process_state(model, call->process->id)->busy_streams, stream);
    stream->listed = true;
    return stream;
}

static void set_event(struct model *model, int64_t event_id, const struct clock *snapshot)
{
    struct clock clock = hmget(model->events, event_id);
    arrclear(clock.entries);
    clock_join(&clock, snapshot, &model->finished);
    hmput(model->events, event_id, clock);
}

static void forget_event(struct model *model, int64_t event_id)
{
    struct clock clock = hmget(model->events, event_id);
    clock_free(&clock);
    (void)hmdel(model->events, event_id);
}

static void note_launch(struct model *model, struct stream_state *stream, const struct call *call)
{
    bool is_graph = call->api->action == ACTION_GRAPH_LAUNCH;
    int64_t what = is_graph ? call->row.object_id : store_get(model->store, launch, call->row.work_id)->kernel_id;
    hmput(stream->launches, (uint64_t)call->row.stack_id << 32 ^ what,
          ((struct suspect){call->row.id, stream->id, stream->tick}));
}

void progress_end(struct model *model, const struct open_call *open)
{
    const struct call *call = &open->call;
    if (!call_took_effect(call))
        return;
    enum action action = call->api->action;
    struct stream_state *stream = action_enqueues(action) ? enqueue(model, call) : NULL;
    if (stream && action == ACTION_STREAM_WAIT) {
        clock_join(&stream->follows, &open->seen, &model->finished);
    } else if (action == ACTION_EVENT_RECORD || action == ACTION_CONTEXT_RECORD) {
        set_event(model, action == ACTION_EVENT_RECORD ? call->row.object_id : call->row.other_id, &open->seen);
    } else if (stream && (action == ACTION_LAUNCH || action == ACTION_GRAPH_LAUNCH)) {
        note_launch(model, stream, call);
    } else if (action == ACTION_DESTROY) {
        forget_event(model, call->row.object_id);
    } else {
        arr_each(entry, open->seen.entries)
            if (entry->tick > hmget(model->finished, entry->stream_id))
                hmput(model->finished, entry->stream_id, entry->tick);
    }
}

static int newest_first(const void *left, const void *right)
{
    const struct suspect *a = left, *b = right;
    return (a->call_id < b->call_id) - (a->call_id > b->call_id);
}

struct suspect *progress_unfinished_launches(struct model *model, int64_t process_id)
{
    struct suspect *suspects = NULL;
    struct stream_state **streams = busy_streams(model, process_id);
    arr_each(item, streams) {
        const struct stream_state *stream = *item;
        for (ptrdiff_t i = 0; i < hmlen(stream->launches); i++)
            if (stream->launches[i].value.tick > hmget(model->finished, stream->id))
                arrput(suspects, stream->launches[i].value);
    }
    if (suspects)
        qsort(suspects, arrlenu(suspects), sizeof *suspects, newest_first);
    return suspects;
}

void progress_free(struct model *model)
{
    for (ptrdiff_t i = 0; i < hmlen(model->streams); i++) {
        clock_free(&model->streams[i].value->follows);
        hmfree(model->streams[i].value->launches);
    }
    for (ptrdiff_t i = 0; i < hmlen(model->events); i++)
        clock_free(&model->events[i].value);
    hmfree(model->streams);
    hmfree(model->events);
    hmfree(model->finished);
    for (ptrdiff_t i = 0; i < hmlen(model->contexts); i++)
        arrfree(model->contexts[i].value->ahead_of_legacy);
    hmfree(model->contexts);
}
