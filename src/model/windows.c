/* The stretches in which a process's work and waits were stored. Nothing is known of the order across an edge, so
 * all work counts as finished there. */
#include "model/state.h"

static void read_edges(struct model *model)
{
    struct gap_row gap;
    for (struct cursor *cursor =
             store_scan(model->store, TABLE_gap,
                        "WHERE kind IN ('paused', 'resumed', 'trimmed', 'waits_left_out') ORDER BY time_ns, id");
         cursor_next(cursor, &gap);) {
        struct process_state *process = process_state(model, gap.process_id);
        gap.reason = NULL;
        process->limits |= LIMIT_WINDOW;
        if (gap.kind == GAP_TRIMMED)
            process->trimmed_ns = gap.time_ns;
        else if (gap.kind == GAP_WAITS_LEFT_OUT) /* It may still hold its stream back. */
            process->horizon.unseen = INT64_MAX;
        else
            arrput(process->edges, gap);
    }
    model->has_read_edges = true;
}

int64_t model_window_of(struct model *model, const struct call *call)
{
    if (!model->has_read_edges)
        read_edges(model);
    const struct process_state *process = process_state(model, call->process->id);
    ptrdiff_t passed = 0;
    for (ptrdiff_t unsure = arrlen(process->edges); passed < unsure;) {
        ptrdiff_t middle = passed + (unsure - passed) / 2;
        if (process->edges[middle].time_ns <= call->row.start_ns)
            passed = middle + 1;
        else
            unsure = middle;
    }
    bool is_trimmed = process->trimmed_ns && call->row.start_ns < process->trimmed_ns;
    return is_trimmed || (passed && process->edges[passed - 1].kind == GAP_PAUSED) ? 0 : passed + 1;
}

void windows_apply(struct model *model, struct process_state *process, const struct call *call)
{
    if (!model->has_read_edges)
        read_edges(model);
    if (!(process->limits & LIMIT_WINDOW) || call->api->layer != LAYER_DRIVER)
        return;
    int64_t window = model_window_of(model, call);
    if (window && window == process->window)
        return;
    struct clock all = {0};
    join_context(model, process, &all, 0, GUARANTEED);
    horizon_learn(&process->horizon, &all, GUARANTEED, 0);
    clock_free(&all);
    process->window = window;
    process->edge_id = call->row.id + !window;
    process->last_work_call_id = process->edge_id;
}
