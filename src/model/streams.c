/* The order that streams and events make. */
#include "model/state.h"

enum {
    NON_BLOCKING_FLAG = 1,
    INTERPROCESS_FLAG = 4
};

struct stream_state *legacy_stream(struct model *model, int64_t context_id)
{
    struct stream_state *stream = STATE_AT(model, streams, context_id);
    stream->lane = stream->context_id = context_id;
    stream->legacy = true;
    return stream;
}

struct stream_state *stream_state(struct model *model, int64_t id)
{
    const struct object_row *row = model_object(model, id);
    if (row->variant == VARIANT_LEGACY)
        return legacy_stream(model, row->context_id);
    struct stream_state *stream = STATE_AT(model, streams, id);
    stream->lane = id;
    stream->context_id = row->context_id;
    stream->blocking = row->variant == VARIANT_PER_THREAD ||
                       (row->variant == VARIANT_CREATED && !(row->flags & NON_BLOCKING_FLAG));
    stream->unseen = row->variant == VARIANT_UNSEEN;
    return stream;
}

struct stream_state **busy_streams(struct process_state *process, enum grade grade)
{
    ptrdiff_t kept = 0;
    arr_each(item, process->busy_streams[grade]) {
        struct stream_state *stream = *item;
        stream->listed[grade] = !clock_has_finished(&stream->follows, &process->horizon, grade);
        if (stream->listed[grade]) {
            process->busy_streams[grade][kept++] = stream;
        } else if (grade == GUARANTEED) {
            clock_free(&stream->follows);
            hmfree(stream->launches);
        }
    }
    arrtruncate(process->busy_streams[grade], kept);
    return process->busy_streams[grade];
}

void join_stream(struct model *model, struct process_state *process, struct clock *clock,
                 const struct stream_state *stream, int64_t via)
{
    struct context_state *context = STATE_AT(model, contexts, stream->context_id);
    int64_t family = context_family(model, stream->context_id);
    clock_join(clock, &stream->follows, &process->horizon, 0);
    clock_join(clock, &context->waits_for, &process->horizon, 0);
    if (family != stream->context_id)
        clock_join(clock, &STATE_AT(model, contexts, family)->waits_for, &process->horizon, 0);
    if (stream->blocking)
        clock_join(clock, &legacy_stream(model, stream->context_id)->follows, &process->horizon, via);
    arr_each(other, stream->legacy ? context->ahead_of_legacy : NULL)
        clock_gather(clock, &(*other)->follows, &process->horizon, via);
}

void join_context(struct model *model, struct process_state *process, struct clock *clock, int64_t context_id,
                  enum grade grade)
{
    struct stream_state **streams = busy_streams(process, grade);
    arr_each(stream, streams)
        if (!context_id || (*stream)->unseen || (*stream)->context_id == context_id ||
            context_family(model, (*stream)->context_id) == context_id)
            clock_gather(clock, &(*stream)->follows, &process->horizon, 0);
}

void stream_enter(struct model *model, struct process_state *process, struct stream_state *stream, int64_t call_id)
{
    struct context_state *context = STATE_AT(model, contexts, stream->context_id);
    join_stream(model, process, &stream->follows, stream, call_id);
    if (stream->legacy) {
        arr_each(other, context->ahead_of_legacy)
            (*other)->ahead_of_legacy = false;
        arrclear(context->ahead_of_legacy);
    } else if (stream->blocking && !stream->ahead_of_legacy) {
        stream->ahead_of_legacy = true;
        arrput(context->ahead_of_legacy, stream);
    }
    for (enum grade grade = 0; grade < GRADE_COUNT; grade++) {
        if (!stream->listed[grade])
            arrput(process->busy_streams[grade], stream);
        stream->listed[grade] = true;
    }
    /* Nothing shows whether such a stream blocks on the legacy one. */
    if (stream->unseen)
        stream->follows.unseen = call_id;
}

struct stamp stream_tick(struct stream_state *stream)
{
    struct stamp stamp = {stream->lane, ++stream->tick};
    clock_advance(&stream->follows, stamp);
    return stamp;
}

static int64_t linked_event(struct model *model, int64_t event_id)
{
    return model->sharing ? sharing_original(model->sharing, event_id) : 0;
}

void event_set(struct model *model, struct process_state *process, int64_t event_id, const struct clock *snapshot)
{
    event_id = linked_event(model, event_id) ? linked_event(model, event_id) : event_id;
    struct clock *clock = STATE_AT(model, events, event_id);
    clock_clear(clock);
    clock_join(clock, snapshot, &process->horizon, 0);
}

void join_event(struct model *model, struct process_state *process, struct clock *clock, int64_t event_id,
                int64_t via)
{
    const struct object_row *event = model_object(model, event_id);
    int64_t linked = linked_event(model, event_id);
    const struct clock *snapshot = hmget(model->events, linked ? linked : event_id);
    if (snapshot)
        clock_join(clock, snapshot, &process->horizon, via);
    if (linked)
        return;
    /* Another process may record it, and may itself have waited for us. */
    if ((event->flags & INTERPROCESS_FLAG) || (event->variant == VARIANT_UNSEEN && !snapshot)) {
        clock->unseen = via;
        process->limits |= event->flags & INTERPROCESS_FLAG ? LIMIT_OTHER_PROCESSES : 0;
    }
}

bool model_event_is_recorded(struct model *model, int64_t event_id)
{
    const struct object_row *event = model_object(model, event_id);
    return hmget(model->events, event_id) || event->variant != VARIANT_CREATED ||
           event->created_call_id < process_state(model, event->process_id)->edge_id ||
           (event->flags & INTERPROCESS_FLAG);
}
