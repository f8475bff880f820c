/* Each stream capture from its beginning to its end, and what happened meanwhile. */
#include "model/state.h"

enum {
    MOST_ESCAPES = 256
};

/* The open capture that the call belongs to or, failing that, most likely disturbs. */
static struct capture *capture_for(struct model *model, struct process_state *process, const struct call *call)
{
    struct capture *of_thread = NULL, *any = NULL;
    arr_each(index, process->open_captures) {
        any = &model->captures[*index];
        if (any->begin.row.created_id == call->row.capture_id || any->begin.row.stream_id == call->row.stream_id)
            return any;
        of_thread = any->begin.row.thread_id == call->row.thread_id ? any : of_thread;
    }
    return of_thread ? of_thread : any;
}

static bool has_stream(struct capture *capture, int64_t stream_id)
{
    return stream_id == capture->begin.row.stream_id || hmgeti(capture->loose_end_of_stream, stream_id) >= 0;
}

static void note_captured(struct capture *capture, const struct call *call)
{
    enum action action = call->api->action;
    if (call->row.work_id)
        arrput(capture->work_ids, call->row.work_id);
    if (!has_stream(capture, call->row.stream_id))
        hmput(capture->loose_end_of_stream, call->row.stream_id, 0);
    /* A side stream has rejoined once some stream has waited for an event that it recorded after its last work. */
    if (action == ACTION_EVENT_RECORD)
        hmput(capture->recorder_of_event, call->row.object_id, call->row.stream_id);
    else if (action == ACTION_STREAM_WAIT)
        hmput(capture->loose_end_of_stream, hmget(capture->recorder_of_event, call->row.object_id), 0);
    else if (call->row.stream_id != capture->begin.row.stream_id)
        hmput(capture->loose_end_of_stream, call->row.stream_id, call->row.id);
}

void captures_apply(struct model *model, const struct call *call)
{
    struct process_state *process = process_state(model, call->process->id);
    enum action action = call->api->action;
    if (action == ACTION_CAPTURE_BEGIN && !call->row.result) {
        arrput(process->open_captures, arrlen(model->captures));
        arrput(model->captures, (struct capture){.begin = *call});
        return;
    }
    struct capture *capture = call->api->layer == LAYER_DRIVER ? capture_for(model, process, call) : NULL;
    if (!capture)
        return;
    bool spoils = is_capture_error(call->row.result) ||
                  (call_failed(call) && action_enqueues(action) && has_stream(capture, call->row.stream_id));
    if (spoils && action != ACTION_QUERY && !capture->first_failure_id)
        capture->first_failure_id = call->row.id;
    if (call->row.capture_id)
        note_captured(capture, call);
    else if (!call->row.result && action_is_timed(action) && call->row.thread_id == capture->begin.row.thread_id &&
             arrlen(capture->escapes) < MOST_ESCAPES)
        arrput(capture->escapes, *call);
    if (action != ACTION_CAPTURE_END || call->row.stream_id != capture->begin.row.stream_id)
        return;
    capture->end = *call;
    for (ptrdiff_t i = arrlen(process->open_captures); i-- > 0;)
        if (&model->captures[process->open_captures[i]] == capture)
            arrdel(process->open_captures, i);
}

const struct capture *model_captures(const struct model *model)
{
    return model->captures;
}

void captures_free(struct model *model)
{
    arr_each(capture, model->captures) {
        arrfree(capture->work_ids);
        arrfree(capture->escapes);
        hmfree(capture->recorder_of_event);
        hmfree(capture->loose_end_of_stream);
    }
    arrfree(model->captures);
}
