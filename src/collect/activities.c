/* Joins CUPTI's records to calls: a record has a correlation id, another record ties that to the ticket that the
 * shim gave the call. The two may come in either order. */
#include "collect/ingest.h"

#define PATIENCE_NS (60 * NS_PER_SECOND)

static bool store_if_joined(struct process *process, struct waiting_activity *activity, bool give_up)
{
    int64_t ticket = recent_run_get(&process->ticket_of_correlation, activity->correlation);
    activity->row.call_id = ticket ? recent_run_get(&process->call_of_ticket, ticket) : 0;
    if (!activity->row.call_id && !give_up)
        return false;
    if (activity->row.call_id > 0 || (!activity->row.call_id && window_covers(process, activity->row.start_ns)))
        store_put(process->store, activity, &activity->row);
    return true;
}

void activity_received(struct process *process, const struct record *record)
{
    const struct activity_record *body = BODY(activity, record);
    bool timed = body->start_ns > 0 && body->end_ns >= body->start_ns;
    struct waiting_activity activity = {
        .row =
            {
                .serial = process->activity_count++,
                .process_id = process->row.id,
                .kind = body->kind,
                .start_ns = timed ? body->start_ns : 0,
                .duration_ns = timed ? body->end_ns - body->start_ns : -1,
                .device = body->device,
                .stream = body->stream,
                .queue = body->queue,
                .graph_node = (int64_t)body->graph_node,
                .kernel_id = kernel_id_named(process, record_text(record, 0)),
            },
        .correlation = body->correlation,
        .since_ns = record->time_ns,
    };
    if (!store_if_joined(process, &activity, false))
        arrput(process->waiting, activity);
}

void activities_settle(struct process *process, bool final)
{
    ptrdiff_t kept = 0;
    arr_each(activity, process->waiting)
        if (!store_if_joined(process, activity, final || activity->since_ns < process->row.end_ns - PATIENCE_NS))
            process->waiting[kept++] = *activity;
    arrtruncate(process->waiting, kept);
}

void runtime_record_received(struct process *process, const struct record *record)
{
    const struct runtime_record *body = BODY(runtime, record);
    if (!window_covers(process, body->start_ns))
        return;
    struct runtime_record_row row = {
        .id = store_new_id(process->store, TABLE_runtime_record),
        .process_id = process->row.id,
        .thread_id = hmget(process->thread_of_pthread, body->pthread),
        .api_id = api_id_named(process, record_text(record, 0)),
        .start_ns = body->start_ns,
        .duration_ns = (int64_t)((uint64_t)body->end_ns - (uint64_t)body->start_ns),
        .result = body->result,
        .error = record_text(record, 1),
    };
    store_put(process->store, runtime_record, &row);
}
