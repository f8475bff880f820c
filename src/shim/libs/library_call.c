#include "shim/libs/library_call.h"

#include <errno.h>

#include "shim/core/libraries.h"
#include "shim/core/session.h"
#include "shim/driver/driver.h"
#include "shim/driver/window.h"
#include "shim/libs/library_image.h"
#include "shim/libs/notes.h"
#include "shim/stacks/stack.h"

/* The stack frames of this thread's logged calls that have not returned, outermost first. */
static THREAD_LOCAL struct {
    unsigned depth;
    const void *frames[MAX_LIBRARY_DEPTH];
} open_calls;

static pthread_mutex_t define_lock = PTHREAD_MUTEX_INITIALIZER;

static bool is_defined(unsigned api)
{
    return api && api < SPOOL_MAX_APIS && spool.header->apis[api].defined;
}

/* A function gets its index in the spool at its first call, since a program calls few of them. Returns 0 if the
 * spool has no room. */
static unsigned spool_index_of(unsigned function)
{
    struct library_state *state = &library_states[function];
    const struct library_function *described = &library_functions[function];
    if (is_defined(state->api))
        return state->api;
    pthread_mutex_lock(&define_lock);
    bool is_new = !state->api;
    if (is_new)
        state->api = api_claim_index();
    unsigned api = state->api;
    if (api < SPOOL_MAX_APIS && !is_defined(api))
        spool_define_api(&spool, api, described->name, LAYER_LIBRARY, ACTION_LIBRARY_CALL, described->has_stream);
    pthread_mutex_unlock(&define_lock);
    if (api >= SPOOL_MAX_APIS && is_new)
        emit_gap(GAP_UNDECODED, 1, "the program calls too many library functions, and some were not recorded");
    return api < SPOOL_MAX_APIS ? api : 0;
}

/* A longjmp or an exception can leave a call without a return. Its frame is then no longer above ours. */
static void drop_abandoned_calls(const void *frame)
{
    while (open_calls.depth && (uintptr_t)open_calls.frames[open_calls.depth - 1] <= (uintptr_t)frame)
        open_calls.depth--;
}

static void choose_to_log(struct library_call *call)
{
    drop_abandoned_calls(call->frame);
    call->is_logged = open_calls.depth < MAX_LIBRARY_DEPTH;
    call->enter.depth = open_calls.depth;
}

/* NCCL's and MPI's calls are few, and their order counts from the start of the job. */
static bool is_left_out(const struct library_function *function)
{
    return window_passes_work() && function->has_stream && starts_with(function->name, "cu");
}

void library_call_begin(struct library_call *call, const void *frame)
{
    struct library_callee callee = library_take_callee();
    unsigned function = callee.function;
    *call = (struct library_call){.target = callee.target,
                                  .name = library_functions[function].name,
                                  .form = library_functions[function].form,
                                  .frame = frame,
                                  .saved_errno = errno,
                                  .was_busy = this_thread.busy};
    /* A library call alone is no use of CUDA, so it does not start the recording. */
    bool is_recorded = session_is_recording() && thread_ready();
    this_thread.busy = true;
    unsigned api = is_recorded ? spool_index_of(function) : 0;
    if (!api)
        return;
    call->enter.api = api;
    if (!library_functions[function].is_only_counted && !is_left_out(&library_functions[function]))
        choose_to_log(call);
    call->is_counted = !call->is_logged;
}

void library_call_uses_stream(struct library_call *call, const void *stream)
{
    call->enter.stream = stream ? (uintptr_t)stream : STREAM_LEGACY;
}

static void leave_shim(const struct library_call *call)
{
    this_thread.busy = call->was_busy;
    errno = call->saved_errno;
}

static void log_entry(struct library_call *call)
{
    /* A call without a stream may come from a host function, where the driver must not be asked anything. */
    call->enter.context = call->enter.stream ? driver_current_context() : 0;
    call->enter.stack = stack_capture();
    emit_at(RECORD_LIBRARY_ENTER, &call->enter, sizeof call->enter, now_ns());
    open_calls.frames[open_calls.depth++] = call->frame;
}

void library_call_enter(struct library_call *call)
{
    if (call->is_logged)
        log_entry(call);
    leave_shim(call);
}

bool library_call_log_late(struct library_call *call)
{
    if (call->is_counted && this_thread.started) {
        choose_to_log(call);
        call->is_counted = !call->is_logged;
        if (call->is_logged)
            log_entry(call);
    }
    return call->is_logged;
}

void library_call_return(struct library_call *call, int status)
{
    call->saved_errno = errno;
    call->was_busy = this_thread.busy;
    this_thread.busy = true;
    /* The call is not open here if it has forked, or if a coroutine has taken it to another thread. */
    unsigned depth = call->enter.depth;
    call->is_logged &= depth < open_calls.depth && open_calls.frames[depth] == call->frame;
    call->status = status;
}

void library_call_end(const struct library_call *call)
{
    if (call->is_logged) {
        open_calls.depth = call->enter.depth;
        struct library_exit_record record = {call->status, call->enter.depth};
        emit_at(RECORD_LIBRARY_EXIT, &record, sizeof record, now_ns());
    } else if (call->is_counted && this_thread.started) {
        spool_count(&this_thread.cursor, call->enter.api);
    }
    leave_shim(call);
}

static void thread_ends(void)
{
    open_calls.depth = 0;
}

static void forked(void)
{
    pthread_mutex_init(&define_lock, NULL);
    notes_after_fork();
}

static void image_unloaded(void)
{
    libraries_forget_targets();
    library_images_forget();
}

const struct part libraries_part = {
    .process.image_unloaded = image_unloaded,
    .process.thread_ends = thread_ends,
    .process.forked = forked,
};
