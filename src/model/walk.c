/* The one pass: calls begin in the order of their ids, and return in the order of their end times. */
#include "model/state.h"

struct visitor {
    void (*visit)(const struct call *call, void *data);
    void *data;
};

static void note_static_runtime(struct model *model, struct process_state *process, const struct call *call)
{
    if (!process->has_static_runtime && !call->row.runtime_api_id && call->api->layer == LAYER_DRIVER)
        process->has_static_runtime = model_runtime_name(model, call) && !model_made_by_library(model, call);
}

/* Few calls are open at once: at most one for each thread. */
static void return_calls_until(struct model *model, struct process_state *process, int64_t time_ns,
                               const struct visitor *visitor)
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

        visitor->visit(&open.call, visitor->data);
        failures_apply(model, &open.call);
        progress_end(model, &open);
        access_apply(model, &open.call);
        execs_apply(model, &open.call);
        note_static_runtime(model, process, &open.call);
        clock_free(&open.seen);
    }
}

void model_walk(struct model *model, void (*visit)(const struct call *call, void *data), void *data)
{
    struct visitor visitor = {visit, data};
    struct call_row row;
    failures_begin(model);
    for (struct cursor *cursor = store_scan(model->store, TABLE_call, "ORDER BY id"); cursor_next(cursor, &row);) {
        struct open_call open = {describe_call(model, &row)};
        struct process_state *process = process_state(model, open.call.process->id);
        return_calls_until(model, process, row.start_ns, &visitor);
        progress_begin(model, &open);
        arrput(process->open_calls, open);
    }
    for (ptrdiff_t i = 0; i < hmlen(model->processes); i++)
        return_calls_until(model, model->processes[i].value, INT64_MAX, &visitor);
    failures_end(model);
}

bool model_has_static_runtime(struct model *model, int64_t process_id)
{
    return process_state(model, process_id)->has_static_runtime;
}
