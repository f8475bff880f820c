/* What the trace could not see, so that a clean report does not claim too much. */
#include "rules/rule.h"

void audit_add_blind_spot(struct audit *audit, const char *text)
{
    arr_each(known, audit->blind_spots)
        if (!strcmp(*known, text))
            return;
    arrput(audit->blind_spots, text);
}

static void add_loss(struct audit *audit, const char *reason)
{
    audit_mark_incomplete(audit, reason);
    ptrdiff_t before = arrlen(audit->blind_spots);
    audit_add_blind_spot(audit, say(audit, "calls are missing: %s", reason));
    if (arrlen(audit->blind_spots) > before) { /* It matters most. */
        const char *loss = arrpop(audit->blind_spots);
        arrins(audit->blind_spots, audit->loss_count, loss);
        audit->loss_count++;
    }
}

static const struct {
    enum limit limit;
    const char *text;
} limits[] = {
    {LIMIT_CONCURRENT_KERNELS, "kernels are judged by their arguments: pointers that they load from memory, and "
                               "any order that they make with flags in device memory, are not seen"},
    {LIMIT_WINDOW, "work and waits outside the recording's window, by time or by size, are left out, so races "
                   "across its edges are not seen, "
                   "and advice was checked only against what is inside"},
    {LIMIT_UNWATCHED, "--exact did not watch every launch; the others are judged by their arguments"},
    {LIMIT_PARTLY_WATCHED, "some kernels move data by tensor map, launch kernels or touch more than --exact can "
                           "hold; what it did not see of them is judged by their arguments"},
    {LIMIT_UNKNOWN_DIRECTIONS,
     "unordered kernels share pointers that neither is known to write; those are taken to be read-only"},
    {LIMIT_COLLECTIVES, "NCCL's buffers, and the order that its collectives make, are not seen"},
    {LIMIT_OTHER_PROCESSES, "memory or events are shared with another process; between two that are whole in one "
                            "trace, races that involve a "
                            "copy or memset are seen, and no others"},
    {LIMIT_INTEROP, "the order that external semaphores and graphics interop make is not seen"},
    {LIMIT_TEXTURES, "what kernels use through texture and surface objects is not seen"},
    {LIMIT_GRAPH_BODIES, "the bodies of conditional graph nodes are not seen"},
    {LIMIT_HOST_NODES, "a signal from a graph's host node to the host is not seen"},
    {LIMIT_HOST_FUNCTIONS,
     "a host function is taken to tell the host that its stream has come that far, which can hide a race"},
    {LIMIT_PROGRAMMATIC,
     "a programmatic launch is taken to wait for the kernel before it, which the trace cannot confirm"},
    {LIMIT_VALUE_WAITS, "a stream waits for a value that no stream writes, so what it follows is not seen"},
    {LIMIT_HISTORY, "an allocation had too many unfinished uses, and the oldest were not checked"},
};

/* An open window leaves a `resumed`, or was open at the first call. Trimming may have taken the first calls. */
static bool window_never_opened(struct audit *audit, const struct process_row *process)
{
    return store_number(model_store(audit->model),
                        say(audit,
                            "SELECT 1 FROM raw_gaps g WHERE process_id = %" PRId64 " AND kind = 'paused' "
                            "AND NOT EXISTS (SELECT 1 FROM raw_gaps WHERE process_id = g.process_id AND kind IN "
                            "('resumed', 'trimmed')) "
                            "AND NOT EXISTS (SELECT 1 FROM calls WHERE process_id = g.process_id AND layer = "
                            "'driver' AND start_ns < g.time_ns)",
                            process->id));
}

static void check_process(struct audit *audit, const struct process_row *process)
{
    audit->processes++;
    unsigned met = model_limits(audit->model, process->id);
    if (model_is_exact(audit->model, process->id))
        met &= ~LIMIT_CONCURRENT_KERNELS;
    for (size_t i = 0; i < COUNT_OF(limits); i++)
        if (met & limits[i].limit)
            audit_add_blind_spot(audit, limits[i].text);
    if (met & LIMIT_WINDOW && window_never_opened(audit, process))
        audit_add_blind_spot(audit, "the window of a process never opened, so none of its work was checked");
    if (process->ending == ENDING_RUNNING)
        add_loss(audit, "a process had not ended when the trace was read");
    else if (process->ending == ENDING_LOST)
        add_loss(audit, "a collector stopped before it had stored a whole process");
    else if (process->ending == ENDING_ABRUPT)
        audit_add_blind_spot(
            audit,
            "a process ended by a signal, _exit or exec: its calls are all here, but not its last GPU times, "
            "and it was not checked for leaks");

    if (model_has_static_runtime(audit->model, process->id) &&
        !store_number(
            model_store(audit->model),
            say(audit, "SELECT 1 FROM raw_runtime_records WHERE process_id = %" PRId64 " LIMIT 1", process->id)))
        audit_add_blind_spot(
            audit,
            process->all_calls
                ? "the CUDA runtime is linked statically and CUPTI gave no records of it, so its error checks "
                  "and the errors that never reach the driver are not seen"
                : "the CUDA runtime is linked statically, so its error checks and the errors that never reach "
                  "the driver are not seen; --all-calls shows them");
}

static void check_gap(struct audit *audit, const struct gap_row *gap)
{
    if (gap->kind >= GAP_PAUSED)
        return;
    if (gap->kind == GAP_NOT_EXACT)
        audit_mark_incomplete(audit, gap->reason);
    if (gap->kind == GAP_CALLS_LOST)
        add_loss(audit, gap->reason);
    else if (gap->kind == GAP_UNDECODED || gap->kind == GAP_NOT_EXACT)
        audit_add_blind_spot(audit, say(audit, "%s", gap->reason));
    else
        audit_add_blind_spot(audit, say(audit, "GPU times are missing: %s", gap->reason));
}

static void add_unknown_entry_point(const struct cell *cells, void *audit)
{
    audit_add_blind_spot(audit, say((struct audit *)audit,
                                    "%s is newer than this build of cuaudit, and ran without being decoded",
                                    or_empty(cells[0].text)));
}

static void check_sites(struct audit *audit)
{
    arr_each(finding, audit->findings) {
        arr_each(site, (*finding)->sites) {
            if (site->at.origin == ORIGIN_OWN && site->at.module && !site->at.line)
                audit_add_blind_spot(
                    audit,
                    say(audit, "%s lacks line information for some sites: build it with -g, or pass --debug-dir",
                        path_base(site->at.module)));
        }
    }
}

void find_blind_spots(struct audit *audit)
{
    struct store *store = model_store(audit->model);
    struct process_row process;
    struct gap_row gap;
    for (struct cursor *cursor = store_scan(store, TABLE_process, ""); cursor_next(cursor, &process);)
        check_process(audit, &process);
    for (struct cursor *cursor = store_scan(store, TABLE_gap, ""); cursor_next(cursor, &gap);)
        check_gap(audit, &gap);
    store_query(store, "SELECT DISTINCT api FROM call_counts WHERE action = 'unknown' ORDER BY api",
                add_unknown_entry_point, audit);
    if (store_number(store, say(audit,
                                "SELECT 1 FROM raw_calls WHERE result = 0 AND work_id IN "
                                "(SELECT work_id FROM raw_launches WHERE flags & %d) LIMIT 1",
                                LAUNCH_ARGUMENTS_UNREAD)))
        audit_add_blind_spot(
            audit, "the arguments of some launches could not be read; that needs a driver for CUDA 12.4 or later");
    check_sites(audit);
}
