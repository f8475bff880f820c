#include "shim/driver/call.h"

#include <errno.h>

#include "shim/core/hooks.h"
#include "shim/core/session.h"
#include "shim/driver/capture.h"
#include "shim/driver/driver.h"
#include "shim/driver/failure.h"
#include "shim/driver/window.h"
#include "shim/stacks/stack.h"

enum {
    TICKET_THREAD_SHIFT = 40
};

static enum action action_of(const struct call *call)
{
    return apis[call->enter.api].action;
}

/* A poll that finds the work finished orders it before the host, so only the fruitless ones go unlogged. */
static bool is_poll(enum action action)
{
    return action == ACTION_STREAM_QUERY || action == ACTION_EVENT_QUERY || action == ACTION_EVENT_ELAPSED;
}

bool call_begin(struct call *call, unsigned api)
{
    if (!thread_ready())
        return false;
    this_thread.busy = true;
    *call = (struct call){.enter = {.api = api, .runtime_api = this_thread.runtime_api}, .saved_errno = errno};
    call->is_timed = action_is_timed(apis[api].action);
    if (call->is_timed && ++this_thread.calls_since_sample == OVERHEAD_SAMPLE_PERIOD) {
        this_thread.calls_since_sample = 0;
        call->sampled_ns = now_ns();
    }
    return true;
}

void call_uses_stream(struct call *call, const void *stream)
{
    uint64_t default_stream = apis[call->enter.api].flags & API_PER_THREAD ? STREAM_PER_THREAD : STREAM_LEGACY;
    call->enter.stream = stream ? (uintptr_t)stream : default_stream;
}

static void publish(struct call *call, bool with_stack)
{
    /* CUDA forbids calls from inside a host function. */
    call->enter.context = action_of(call) == ACTION_CALLBACK ? 0 : driver_current_context();
    call->enter.stack = with_stack ? stack_capture() : 0;
    if (!call->start_ns)
        call->start_ns = now_ns();
    if (!this_thread.runtime_start_ns)
        this_thread.runtime_start_ns = call->start_ns;
    emit_at(RECORD_ENTER, &call->enter, sizeof call->enter, call->start_ns);
    call->logged = true;
}

static uint64_t next_ticket(void)
{
    return (uint64_t)this_thread.cursor.thread << TICKET_THREAD_SHIFT | (this_thread.tickets + 1);
}

static bool label_work(uint64_t ticket)
{
    bool is_used = false;
    hooks_each(hooks, label_work)
        is_used |= hooks->label_work(ticket);
    return is_used;
}

void *call_redirect(const struct call *call, void *real)
{
    hooks_each(hooks, redirect)
        real = hooks->redirect(call, real);
    return real;
}

void call_enter(struct call *call)
{
    enum action action = action_of(call);
    if (action == ACTION_QUERY || is_poll(action)) {
        if (logs_all_calls || action != ACTION_QUERY)
            call->start_ns = now_ns();
    } else {
        if (call->is_timed && !call->enter.stream)
            call_uses_stream(call, NULL);
        if (window_is_set)
            window_call_begins(call->enter.api);
        if (call->is_timed && label_work(next_ticket())) {
            call->enter.ticket = next_ticket();
            this_thread.tickets++;
        }
        if (action == ACTION_UNKNOWN)
            capture_note_unknown_call(apis[call->enter.api].name);
        publish(call, action != ACTION_CALLBACK);
    }
    if (action != ACTION_QUERY)
        run_hooks(call_begins, call);
    errno = call->saved_errno;
}

void call_return(struct call *call, int result)
{
    call->result = result;
    call->saved_errno = errno;
    run_hooks(call_returned, call);
    enum action action = action_of(call);
    bool failed = result && result != STATUS_NOT_READY;
    bool matters = call->logged || call->is_notable || failed || (is_poll(action) && !result);
    if (!matters && !logs_all_calls) {
        spool_count(&this_thread.cursor, call->enter.api);
        return;
    }
    call->end_ns = now_ns();
    if (call->enter.ticket)
        label_work(0);
    if (failed) {
        this_thread.failures++;
        failure_describe(result);
    }
    if (!call->logged) {
        call->start_ns = call->start_ns ? call->start_ns : call->end_ns;
        publish(call, matters);
    }
    if (!result && (call->is_timed || action_enqueues(action)))
        capture_note_operation(call->enter.stream);
}

int call_end(struct call *call)
{
    struct exit_record record = {call->result};
    if (call->sampled_ns)
        record.shim_ns = now_ns() - call->sampled_ns - (call->end_ns - call->start_ns);
    if (call->logged)
        emit_at(RECORD_EXIT, &record, sizeof record, call->end_ns);
    if (window_is_set)
        window_call_ends(call->enter.api, call->result);
    run_hooks(call_ends, call);
    this_thread.busy = false;
    int64_t callback = this_thread.started_callback;
    this_thread.started_callback = 0;
    if (callback)
        call_log_callback(callback);
    errno = call->saved_errno;
    return call->result;
}

void call_log_runtime(unsigned api, int64_t start_ns, int result)
{
    struct call call;
    if (!call_begin(&call, api))
        return;
    call.result = result;
    call.end_ns = now_ns();
    call.start_ns = start_ns ? start_ns : call.end_ns;
    if (result)
        emit_texts(RECORD_FAILURE, NO_BODY, error_name(LAYER_RUNTIME, result));
    publish(&call, result && result != STATUS_NOT_READY);
    call_end(&call);
}

void call_log_callback(int64_t serial)
{
    struct call call;
    if (this_thread.busy) { /* The driver runs it inside the call that queues it. */
        this_thread.started_callback = serial;
    } else if (call_begin(&call, API_cuauditCallback)) {
        call.enter.value = serial;
        call_enter(&call);
        call_return(&call, 0);
        call_end(&call);
    }
}
