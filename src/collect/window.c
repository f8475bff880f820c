/* Leaves out the work and the waits outside a window. What makes or changes an object stays, so that it is known
 * inside. */
#include "base/units.h"
#include "collect/ingest.h"

enum {
    MOST_RETRIES = 16
};

static int64_t amount_of(struct process *process, const char *name, const char *value,
                         int64_t (*parse)(const char *text))
{
    if (parse(value) >= 0)
        return parse(value);
    process_add_gap(
        process, GAP_UNDECODED, process->row.start_ns, 0,
        arena_format(&process->arena, "the option %s was ignored, since '%s' is no such amount", name, value));
    return 0;
}

void option_received(struct process *process, const char *name, const char *value)
{
    store_put(process->store, option, &(struct option_row){process->row.id, name, value});
    if (!strcmp(name, "delay"))
        process->window.delay_ns = amount_of(process, name, value, parse_duration);
    else if (!strcmp(name, "duration"))
        process->window.duration_ns = amount_of(process, name, value, parse_duration);
    else if (!strcmp(name, "profiler_range"))
        process->window.follows_profiler = true;
    else if (!strcmp(name, "exact"))
        process->window.keeps_tensor_maps = true;
    else if (!strcmp(name, "max_size"))
        process->catalog->most_bytes = process->most_bytes = amount_of(process, name, value, parse_bytes);
}

bool window_covers(const struct process *process, int64_t time_ns)
{
    const struct window *window = &process->window;
    int64_t opens_ns = add_saturated(process->row.start_ns, window->delay_ns);
    if ((window->delay_ns && time_ns < opens_ns) ||
        (window->duration_ns && time_ns >= add_saturated(opens_ns, window->duration_ns)))
        return false;
    return !window->follows_profiler ||
           (window->started_ns && time_ns >= window->started_ns &&
            (window->stopped_ns < window->started_ns || time_ns <= window->stopped_ns));
}

bool window_enter(struct process *process, const struct spool_api *api, int64_t time_ns)
{
    struct window *window = &process->window;
    bool is_started = window->started_ns > window->stopped_ns;
    if (window->follows_profiler && !strcmp(api->name, is_started ? "cuProfilerStop" : "cuProfilerStart"))
        *(is_started ? &window->stopped_ns : &window->started_ns) = time_ns;
    bool is_inside = window_covers(process, time_ns);
    /* A runtime's call is written down after those that it made, with its earlier start. */
    if (api->layer == LAYER_DRIVER && is_inside == window->is_paused) {
        process_add_gap(process, is_inside ? GAP_RESUMED : GAP_PAUSED, time_ns, 0, "");
        window->is_paused = !is_inside;
    }
    return is_inside;
}

static bool changes_objects(enum action action)
{
    return (action >= ACTION_INIT && action <= ACTION_SHARE) ||
           (action >= ACTION_SUBALLOCATE && action <= ACTION_IGNORE) ||
           (action >= ACTION_PEER_ENABLE && action <= ACTION_GRAPH_ENABLE);
}

/* A failure is judged by whether the thread got over it, which it may do only after the window has closed. */
static bool follow_retries(struct thread *thread, const struct spool_api *api)
{
    bool failed = thread->call.result && thread->call.result != STATUS_NOT_READY;
    bool is_retry =
        thread->retries_to_keep && (action_is_timed(api->action) || thread->enter.api == thread->failed_api);
    if (api->layer != LAYER_DRIVER)
        return false;
    if (failed && thread->call_is_in_window) {
        thread->failed_api = thread->enter.api;
        thread->retries_to_keep = MOST_RETRIES;
    } else if (is_retry) {
        thread->retries_to_keep = failed || !action_is_timed(api->action) ? thread->retries_to_keep - 1 : 0;
    }
    return is_retry;
}

bool window_drops(struct process *process, struct thread *thread, const struct spool_api *api)
{
    if (follow_retries(thread, api) || thread->call_is_in_window)
        return false;
    int64_t result = thread->call.result;
    if (changes_objects(api->action) || status_is_sticky(result) || is_capture_error(result) ||
        (result && api->action == ACTION_CHECK) || !strcmp(api->name, "cuDriverGetVersion"))
        return false;
    if (api->action == ACTION_TENSOR_MAP && process->window.keeps_tensor_maps)
        return false;
    bool waits_for_value = false;
    facts_each(fact, thread->facts, facts_end(thread)) {
        if (fact->type == RECORD_CREATED || fact->type == RECORD_PRIMARY_ENDED || fact->type == RECORD_CAPTURED ||
            fact->type == RECORD_NODE || fact->type == RECORD_NODE_ORIGIN || fact->type == RECORD_ACCESS ||
            fact->type == RECORD_SHARED)
            return false;
        waits_for_value |= fact->type == RECORD_MEMORY_OP && BODY(memory_op, fact)->op == MEMORY_OP_WAIT;
    }
    if (waits_for_value && !process->window.has_left_out_waits)
        process_add_gap(process, GAP_WAITS_LEFT_OUT, thread->call.start_ns, 0, "");
    process->window.has_left_out_waits |= waits_for_value;
    return true;
}
