/* What the host waits for in each call. A wait covers the work whose calls had returned when it began. */
#include "base/statistics.h"
#include "model/state.h"

enum {
    SMALL_UPLOAD_BYTES = 64 * 1024,
    STAGING_BYTES = 2 * 1024 * 1024,
    SYNC_MEMOPS_FLAG = 0x80
};

static bool on_host(enum memory_class class)
{
    return class == MEMORY_PAGEABLE || class == MEMORY_PINNED;
}

static bool context_syncs_memops(struct model *model, const struct call *call)
{
    const struct context_state *context = STATE_AT(model, contexts, call->row.context_id);
    return context->flags_were_set ? context->syncs_memops
                                   : model_object(model, call->row.context_id)->flags & SYNC_MEMOPS_FLAG;
}

static struct wait wait_of_copy(struct model *model, const struct call *call)
{
    size_t count;
    const struct copy_row *copy = store_list(model->store, copy, call->row.work_id, &count);
    bool blocks = !call->api->asynchronous, uploads_pageable = copy->source_class == MEMORY_PAGEABLE;
    if (count != 1 || !copy_bytes(copy) || strstr(call->api->name, "Batch"))
        return (struct wait){WAIT_NONE};
    if (on_host(copy->source_class) && on_host(copy->target_class))
        return (struct wait){WAIT_ITSELF, GUARANTEED};
    if (blocks && (copy->sync_memops || context_syncs_memops(model, call) || on_host(copy->target_class) ||
                   copy->source_class == MEMORY_PINNED))
        return (struct wait){WAIT_ITSELF, GUARANTEED};
    /* Managed memory may be on either side at the time, so nothing is promised, and the driver tends to wait. */
    if (copy->target_class == MEMORY_PAGEABLE ||
        (blocks && (copy->source_class == MEMORY_MANAGED || copy->target_class == MEMORY_MANAGED)))
        return (struct wait){WAIT_ITSELF, INCIDENTAL};
    /* The upload itself may still be under way. */
    if (uploads_pageable && blocks)
        return (struct wait){WAIT_SEEN, copy_bytes(copy) > SMALL_UPLOAD_BYTES ? GUARANTEED : INCIDENTAL};
    return (struct wait){uploads_pageable && copy_bytes(copy) > STAGING_BYTES ? WAIT_SEEN : WAIT_NONE, INCIDENTAL};
}

static struct wait wait_of_memset(struct model *model, const struct call *call)
{
    const struct memset_row *set = store_get(model->store, memset, call->row.work_id);
    bool finishes = set->class == MEMORY_PINNED || set->sync_memops || context_syncs_memops(model, call);
    return (struct wait){!call->api->asynchronous && finishes ? WAIT_ITSELF : WAIT_NONE, GUARANTEED};
}

/* Drivers wait for the whole device before they take memory or code away, except from a pool. */
static bool stalls_device(struct model *model, const struct call *call)
{
    const struct object_row *object =
        model_object(model, call->row.created_id ? call->row.created_id : call->row.object_id);
    if (call->api->action == ACTION_FREE)
        return object->id && object->variant != VARIANT_POOL && object->variant != VARIANT_GRAPH;
    return object->kind == OBJECT_ARRAY
               ? call->api->action == ACTION_DESTROY
               : object->kind == OBJECT_MODULE && object->variant != VARIANT_LIBRARY &&
                     (call->api->action == ACTION_CREATE || call->api->action == ACTION_DESTROY);
}

/* The context that the call ends, or 0. */
static int64_t context_ended(struct model *model, const struct call *call)
{
    int64_t id = call->row.object_id ? call->row.object_id : call->row.context_id;
    const struct object_row *context = model_object(model, id);
    return context->kind == OBJECT_CONTEXT && context->destroyed_call_id == call->row.id ? id : 0;
}

static struct wait begin_other(struct model *model, struct process_state *process, struct open_call *open)
{
    const struct call *call = &open->call;
    int64_t ended = context_ended(model, call);
    if (!ended && !stalls_device(model, call))
        return (struct wait){WAIT_NONE};
    const struct object_row *object = model_object(model, call->row.object_id);
    bool is_host_memory = object->kind == OBJECT_ALLOCATION && object->device == NO_DEVICE;
    int64_t owner = is_host_memory ? 0 : context_family(model, object->context_id);
    enum grade grade = ended ? GUARANTEED : INCIDENTAL;
    join_context(model, process, &open->seen, ended ? ended : owner, grade);
    return (struct wait){WAIT_SEEN, grade, ended ? ended : owner};
}

struct wait model_wait(const struct model *model)
{
    return call_returned(&model->returning->call) ? model->returning->wait : (struct wait){WAIT_NONE};
}

static int newest_first(const void *left, const void *right)
{
    return compare_numbers(right, left);
}

int64_t *model_awaited(struct model *model)
{
    const struct open_call *open = model->returning;
    struct process_state *process = process_state(model, open->call.process->id);
    int64_t *ids = NULL;
    arr_each(entry, open->wait.covers == WAIT_NONE ? NULL : open->seen.entries[GUARANTEED]) {
        const struct stream_state *stream = hmget(model->streams, entry->lane);
        int64_t finished = horizon_tick(&process->horizon, INCIDENTAL, entry->lane);
        if (!stream || entry->tick <= finished)
            continue;
        if (entry->tick == stream->tick)
            arrput(ids, stream->last_work_id);
        for (ptrdiff_t i = 0; i < hmlen(stream->launches); i++) {
            struct suspect launch = stream->launches[i].value;
            if (launch.tick > finished && launch.tick <= entry->tick && launch.tick < stream->tick)
                arrput(ids, launch.call_id);
        }
        arr_each(wait, process->value_waits)
            if (wait->stream == stream && wait->call_id != stream->last_work_id)
                arrput(ids, wait->call_id);
    }
    if (ids)
        qsort(ids, arrlenu(ids), sizeof *ids, newest_first);
    return ids;
}

void waits_begin(struct model *model, struct open_call *open)
{
    const struct call *call = &open->call;
    bool is_blocked =
        !call_returned(call) && call->api->layer == LAYER_DRIVER && call->api->action != ACTION_HOST_FUNCTION;
    if (!call_took_effect(call) && !is_blocked)
        return;
    struct process_state *process = process_state(model, call->process->id);
    struct stream_state *stream = stream_state(model, call->row.stream_id);
    enum action action = call->api->action;
    open->wait = (struct wait){WAIT_SEEN, GUARANTEED};
    switch (action) {
    case ACTION_COPY:
    case ACTION_MEMSET:
        open->wait = action == ACTION_COPY ? wait_of_copy(model, call) : wait_of_memset(model, call);
        if (open->wait.covers != WAIT_NONE)
            join_stream(model, process, &open->seen, stream, 0);
        break;
    case ACTION_STREAM_SYNC:
    case ACTION_STREAM_QUERY:
        if (stream->legacy)
            join_stream(model, process, &open->seen, stream, 0);
        else
            clock_join(&open->seen, &stream->follows, &process->horizon, 0);
        break;
    case ACTION_CONTEXT_SYNC:
    case ACTION_CONTEXT_RECORD:
        join_context(model, process, &open->seen, call->row.object_id ? call->row.object_id : call->row.context_id,
                     GUARANTEED);
        open->wait.covers = action == ACTION_CONTEXT_SYNC ? WAIT_SEEN : WAIT_NONE;
        break;
    case ACTION_EVENT_ELAPSED: /* It fails on unfinished events, but is not meant as a test of them. */
        open->wait.grade = INCIDENTAL;
        join_event(model, process, &open->seen, call->row.other_id, call->row.id);
        /* fall through */
    case ACTION_EVENT_SYNC:
    case ACTION_EVENT_QUERY:
        join_event(model, process, &open->seen, call->row.object_id, call->row.id);
        break;
    case ACTION_STREAM_WAIT:
    case ACTION_CONTEXT_WAIT:
        join_event(model, process, &open->seen,
                   action == ACTION_STREAM_WAIT ? call->row.object_id : call->row.other_id, call->row.id);
        open->wait.covers = WAIT_NONE;
        break;
    case ACTION_EVENT_RECORD:
        join_stream(model, process, &open->seen, stream, 0);
        open->wait.covers = WAIT_NONE;
        break;
    case ACTION_HOST_FUNCTION: /* Its start may be logged before this call has returned. */
        if (call->row.value) {
            struct clock before = {0};
            join_stream(model, process, &before, stream, 0);
            hmput(process->before_callback, call->row.value, before);
        }
        open->wait.covers = WAIT_NONE;
        break;
    case ACTION_CALLBACK:
        clock_free(&open->seen);
        open->seen = hmget(process->before_callback, call->row.value);
        process->limits |=
            clock_has_finished(&open->seen, &process->horizon, GUARANTEED) ? 0 : LIMIT_HOST_FUNCTIONS;
        (void)hmdel(process->before_callback, call->row.value);
        break;
    default:
        open->wait = action_enqueues(action) ? (struct wait){WAIT_NONE} : begin_other(model, process, open);
    }
}
