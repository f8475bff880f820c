#include "analysis/walk.h"

#include "base/statistics.h"
#include "trace/queries/calls.h"
#include "trace/queries/objects.h"

enum {
    PROGRESS_CALLS = 1 << 17
};

struct walk *walk_create(const struct walk_options *options)
{
    struct walk *walk = xcalloc(1, sizeof *walk);
    *walk = (struct walk){*options, evidence_create(options->model)};
    if (options->conflicts.on_conflict)
        walk->prover = prover_create(options->model);
    return walk;
}

void walk_free(struct walk *walk)
{
    map_each(process, walk->processes) {
        call_order_free(process->calls);
        regions_free(&process->hazards.regions);
        host_races_free(&process->hazards.host_races);
        exchanges_free(&process->hazards.exchanges);
        unfinished_free(&process->unfinished);
    }
    hmfree(walk->processes);
    evidence_free(walk->evidence);
    if (walk->prover)
        prover_free(walk->prover);
    arena_free(&walk->arena);
    free(walk);
}

/* Of a call that is in no stream. */
static unsigned limits_of(struct model *model, const struct call *call)
{
    const struct object_row *made = model_object(model, call->row.created_id);
    enum action action = call->api->action;
    if (action == ACTION_SHARE || (action == ACTION_ALLOCATE && made->variant == VARIANT_IPC))
        return LIMIT_OTHER_PROCESSES;
    bool is_view = made->kind == OBJECT_TEXTURE || made->kind == OBJECT_SURFACE;
    return action == ACTION_CREATE && is_view ? LIMIT_TEXTURES : 0;
}

static void visit_operation(const struct operation *op, void *data)
{
    struct walked_process *process = data;
    struct walk *walk = process->walk;
    if (!op->stamp.tick) {
        op->doubts->limits |= limits_of(walk->options.model, op->call);
        evidence_note_call(walk->evidence, op->call);
    }
    unfinished_note(&process->unfinished, model_store(walk->options.model), op);
    if (walk->options.polls)
        hazards_check(&process->hazards, op);
}

static void visit_late_write(const struct operation *write, struct stamp wait, const struct clock *before_write,
                             void *data)
{
    struct walked_process *process = data;
    reporter_release(&process->hazards.reporter, write, wait, before_write);
}

static void visit_mpi_call(const struct operation *op, int64_t operand, void *data)
{
    struct walked_process *process = data;
    if (process->walk->options.polls)
        hazards_check_mpi_call(&process->hazards, op, operand);
}

struct walked_process *walk_process(struct walk *walk, int64_t process_id)
{
    const struct walk_options *options = &walk->options;
    struct ipc *ipc = options->shared ? options->shared->ipc : NULL;
    process_id = ipc ? ipc_leader(ipc, process_id) : process_id;
    struct walked_process *process = map_state(&walk->arena, walk->processes, process_id);
    if (process->walk)
        return process;
    process->walk = walk;
    process->calls = call_order_create(
        options->model, ipc, (struct operation_visitor){visit_operation, visit_late_write, visit_mpi_call, process},
        options->edges);
    process->hazards = (struct hazards){
        walk->evidence, options->polls, options->shared, {options->model}, {options->conflicts, walk->prover}};
    if (model_has_windows(options->model, process_id))
        process->calls->doubts.limits |= LIMIT_WINDOW;
    if (model_may_lack_order(options->model, process_id))
        process->calls->order.horizon.unseen = INT64_MAX;
    return process;
}

static void return_calls_until(struct walked_process *process, int64_t time_ns)
{
    const struct walk_options *options = &process->walk->options;
    for (struct open_call open; call_order_take_returned(process->calls, time_ns, &open);) {
        if (options->on_call)
            options->on_call(process, &open, options->data);
        call_order_apply(process->calls, &open);
    }
}

/* --exact learns of a module's globals during a launch, which does not name them as its own. */
static struct object_row *list_globals(struct store *store)
{
    struct object_row *globals = NULL, row;
    for (struct cursor *cursor = globals_latest_first(store); cursor_next(cursor, &row);)
        arrput(globals, row);
    return globals;
}

void walk_run(struct walk *walk, struct cursor *calls)
{
    struct model *model = walk->options.model;
    struct object_row *globals = walk->options.shared ? NULL : list_globals(model_store(model));
    int64_t walked = 0, last_id = greater(1, last_call_id(model_store(model)));
    for (struct call_row row; cursor_next(calls, &row);) {
        if (++walked % PROGRESS_CALLS == 0)
            model_report_progress(model, (int)(99.0 * (double)row.id / (double)last_id));
        store_forget(model_store(model));
        evidence_forget(walk->evidence);
        struct call call = model_describe(model, &row);
        struct walked_process *process = walk_process(walk, call.process->id);
        return_calls_until(process, row.start_ns);
        while (arrlen(globals) && arrlast(globals).created_call_id <= row.id) {
            struct object_row global = arrpop(globals);
            regions_open(&walk_process(walk, global.process_id)->hazards.regions, global.id, 0);
        }
        call_order_begin(process->calls, &call);
    }
    map_each(process, walk->processes) {
        return_calls_until(process, INT64_MAX);
        call_order_end(process->calls);
        reporter_end(&process->hazards.reporter);
    }
    arrfree(globals);
    if (walked >= PROGRESS_CALLS)
        model_report_progress(model, 100);
}
