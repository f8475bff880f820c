/* The one pass: calls begin in the order of their ids, and return in the order of their end times. */
#include "base/statistics.h"
#include "model/state.h"

enum {
    PROGRESS_CALLS = 1 << 17
};

static void note_static_runtime(struct model *model, struct process_state *process, const struct call *call)
{
    if (!process->has_static_runtime && !call->row.runtime_api_id && call->api->layer == LAYER_DRIVER)
        process->has_static_runtime = model_runtime_name(model, call) && !model_made_by_library(model, call);
}

/* Few calls are open at once: at most one for each thread. */
static void return_calls_until(struct model *model, struct process_state *process, int64_t time_ns)
{
    while (arrlen(process->open_calls)) {
        struct open_call *first = process->open_calls;
        arr_each(open, process->open_calls)
            if (call_end_ns(&open->call) < call_end_ns(&first->call))
                first = open;
        if (call_end_ns(&first->call) > time_ns)
            return;
        struct open_call open = *first;
        arrdel(process->open_calls, first - process->open_calls);

        windows_apply(model, process, &open.call);
        model->returning = &open;
        model->visitor.on_call(&open.call, model->visitor.data);
        captures_apply(model, &open.call);
        failures_apply(model, &open.call);
        progress_end(model, &open);
        access_apply(model, &open.call);
        execs_apply(model, &open.call);
        note_static_runtime(model, process, &open.call);
        clock_free(&model->spare_clock);
        clock_clear(&open.seen);
        model->spare_clock = open.seen;
    }
}

static bool bears_on_order(const struct call *call)
{
    enum action action = call->api->action;
    return call->api->layer == LAYER_DRIVER &&
           (action_enqueues(action) || action == ACTION_FREE ||
            (action >= ACTION_CONTEXT_RECORD && action <= ACTION_EVENT_ELAPSED));
}

/* Whether the order in which the driver took two calls could matter. */
static bool interfere(struct model *model, const struct call *one, const struct call *other)
{
    if (!bears_on_order(one) || !bears_on_order(other))
        return false;
    bool reaches_all = false;
    for (const struct call *call = one; call; call = call == one ? other : NULL)
        reaches_all |= call->row.stream_id ? stream_state(model, call->row.stream_id)->legacy
                                           : model_object(model, call->row.object_id)->kind != OBJECT_EVENT;
    return reaches_all || (one->row.stream_id && one->row.stream_id == other->row.stream_id) ||
           (one->row.object_id && one->row.object_id == other->row.object_id);
}

void walk_calls(struct model *model, const struct model_visitor *visitor, const char *clause)
{
    model->visitor = *visitor;
    struct call_row row;
    struct object_row *globals = model->sharing ? NULL : regions_list_globals(model);
    polls_survey(model);
    failures_begin(model);
    int64_t walked = 0, last_id = greater(1, store_number(model->store, "SELECT max(id) FROM raw_calls"));
    for (struct cursor *cursor = store_scan(model->store, TABLE_call, clause); cursor_next(cursor, &row);) {
        if (++walked % PROGRESS_CALLS == 0 && model->options.on_progress)
            model->options.on_progress((int)(99.0 * (double)row.id / (double)last_id));
        struct open_call open = {model_describe(model, &row)};
        struct process_state *process = process_state(model, open.call.process->id);
        process->is_exact = model_is_exact(model, open.call.process->id);
        return_calls_until(model, process, row.start_ns);
        while (arrlen(globals) && arrlast(globals).created_call_id <= row.id) {
            struct object_row global = arrpop(globals);
            region_open(model, process_state(model, global.process_id), global.id, 0);
        }
        arr_each(other, process->open_calls)
            if (interfere(model, &other->call, &open.call))
                process->last_overlap_id = row.id;
        open.seen = model->spare_clock;
        model->spare_clock = (struct clock){0};
        waits_begin(model, &open);
        arrput(process->open_calls, open);
    }
    states_each(process, model->processes) {
        return_calls_until(model, process, INT64_MAX);
        values_end(model, process);
    }
    failures_end(model);
    arrfree(globals);
    clock_free(&model->spare_clock);
    if (walked >= PROGRESS_CALLS && model->options.on_progress)
        model->options.on_progress(100);
}

/* An entry point that is newer than this build may have made an order. */
static void doubt_process(const struct cell *cells, void *model)
{
    process_state(model, cells[0].number)->horizon.unseen = INT64_MAX;
}

void model_walk(struct model *model, const struct model_visitor *visitor)
{
    store_query(
        model->store,
        "SELECT process_id FROM call_counts WHERE action = 'unknown' AND (api GLOB '*Sync*' OR api GLOB '*Wait*' "
        "OR api GLOB '*Record*' OR api GLOB '*Query*' OR api GLOB '*Memcpy*' OR api GLOB '*Launch*')",
        doubt_process, model);
    walk_calls(model, visitor, "ORDER BY id");
    if (!model->is_survey)
        sharing_walk(model);
}

bool model_has_static_runtime(struct model *model, int64_t process_id)
{
    return process_state(model, process_id)->has_static_runtime;
}

unsigned model_limits(struct model *model, int64_t process_id)
{
    return process_state(model, process_id)->limits;
}
