/* Stores CUPTI's records of GPU work, each with the call that submitted it. Such a record has a correlation id, and
 * another record ties that to the ticket that the shim gave the call. The two may come in either order. */
#include "collect/ingest/calls.h"
#include "collect/ingest/kernels.h"
#include "collect/ingest/window.h"
#include "trace/queries/rollback.h"

/* How long a record waits for its call to become known. */
#define PATIENCE_NS (60 * NS_PER_SECOND)

enum {
    LINKS_IN_SNAPSHOT = 1 << 15 /* For the records in a few of CUPTI's buffers. */
};

struct waiting_activity {
    struct activity_row row;
    uint32_t correlation;
    int64_t since_ns;
};

struct activities {
    struct recent_map ticket_of_correlation; /* Other calls may take the ids in between. */
    struct waiting_activity *waiting;
    int64_t count;
};

extern struct handler activities_handler;

static struct activities *activities_of(const struct process *process)
{
    return STATE(process, activities_handler);
}

static bool store_if_joined(struct process *process, struct waiting_activity *activity, bool give_up)
{
    int64_t ticket = recent_get(&activities_of(process)->ticket_of_correlation, activity->correlation);
    activity->row.call_id = ticket ? call_id_of_ticket(process, ticket) : 0;
    if (!activity->row.call_id && !give_up)
        return false;
    /* Whole graphs are timed even while CUPTI rests, when nothing ties them to their calls. */
    bool stands_alone = !activity->row.call_id && activity->row.kind != ACTIVITY_GRAPH;
    if (activity->row.call_id > 0 || (stands_alone && window_covers(process, activity->row.start_ns)))
        store_put(process->store, activity, &activity->row);
    return true;
}

static void on_activity(struct process *process, struct thread *thread, const struct record *record)
{
    (void)thread;
    struct activities *activities = activities_of(process);
    const struct activity_record *body = BODY(activity, record);
    bool timed = body->start_ns > 0 && body->end_ns >= body->start_ns;
    struct waiting_activity activity = {
        .row =
            {
                .serial = activities->count++,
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
        arrput(activities->waiting, activity);
}

static void on_correlation(struct process *process, struct thread *thread, const struct record *record)
{
    (void)thread;
    const struct correlation_record *body = BODY(correlation, record);
    recent_put(&activities_of(process)->ticket_of_correlation, body->correlation, (int64_t)body->ticket);
}

static void checkpoint(struct process *process)
{
    struct activities *activities = activities_of(process);
    bool final = process->row.ending != ENDING_RUNNING;
    ptrdiff_t kept = 0;
    arr_each(activity, activities->waiting)
        if (!store_if_joined(process, activity, final || activity->since_ns < process->row.end_ns - PATIENCE_NS))
            activities->waiting[kept++] = *activity;
    arrtruncate(activities->waiting, kept);
}

static void snapshot_process(struct process *process, struct snapshot *snapshot)
{
    struct activities *activities = activities_of(process);
    SNAPSHOT_NEWEST(snapshot, activities->ticket_of_correlation.newer, LINKS_IN_SNAPSHOT);
    SNAPSHOT_ARRAY(snapshot, activities->waiting);
    SNAPSHOT_VALUE(snapshot, activities->count);
}

static void roll_back(struct process *process)
{
    delete_activities_from(process->store, process->row.id, activities_of(process)->count);
}

static void free_process(struct process *process)
{
    recent_clear(&activities_of(process)->ticket_of_correlation);
    arrfree(activities_of(process)->waiting);
}

struct handler activities_handler = {
    .process_bytes = sizeof(struct activities),
    .on_record = {[RECORD_ACTIVITY] = on_activity, [RECORD_CORRELATION] = on_correlation},
    .checkpoint = checkpoint,
    .snapshot_process = snapshot_process,
    .roll_back = roll_back,
    .free_process = free_process,
};
