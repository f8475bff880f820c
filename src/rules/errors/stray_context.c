/* A context on a device that its process never works on. */
#include "base/hash.h"
#include "findings/context.h"
#include "findings/finding.h"
#include "findings/finding_set.h"
#include "findings/rule.h"
#include "trace/queries/gaps.h"

struct state {
    struct number_entry *is_used, *holds_memory; /* By process and device. */
    struct number_entry *works_on;               /* For each process, one such device plus one. */
    struct number_entry *grants_access;          /* Processes whose kernels may reach other devices. */
    struct number_entry *has_unplaced_work;      /* Processes with work whose device the trace does not give. */
    struct number_entry *seen;                   /* Recent work whose memory has been looked at. */
    struct number_entry *seen_execs;
    int64_t *opening_ids;
};

static void use(struct state *state, const struct call *call, int64_t device)
{
    hmput(state->is_used, hash_number(call->process->id, device), true);
}

/* Memory that another device's work uses needs its context too. */
static void use_memory(struct rule_context *ctx, struct state *state, const struct call *call, int64_t work_id)
{
    struct store *store = ctx->store;
    uint64_t key = hash_number(call->process->id, work_id);
    if (!work_id || hmget(state->seen, key))
        return;
    if (hmlen(state->seen) > store_cache_limit(store))
        hmfree(state->seen);
    hmput(state->seen, key, true);
    size_t count;
    const struct copy_row *copies = store_list(store, copy, work_id, &count);
    for (size_t i = 0; i < count; i++) {
        use(state, call, copies[i].source_device);
        use(state, call, copies[i].target_device);
    }
    const struct pointer_row *pointers = store_list(store, pointer, work_id, &count);
    for (size_t i = 0; i < count; i++)
        use(state, call, model_object(ctx->model, pointers[i].allocation_id)->device);
    use(state, call, store_get(store, memset, work_id)->device);
}

/* A captured node runs where it was captured. A node added by hand may name any context. */
static void use_graph(struct rule_context *ctx, struct state *state, const struct call *launch)
{
    if (hmget(state->seen_execs, launch->row.object_id))
        return;
    hmput(state->seen_execs, launch->row.object_id, true);
    const struct node_row *nodes = analysis_exec_nodes(ctx->analysis, launch->row.object_id);
    arr_each(node, nodes) {
        use_memory(ctx, state, launch, node->work_id);
        if (node->type == NODE_CONDITIONAL ||
            (node->type == NODE_KERNEL && !model_call(ctx->model, node->origin_call_id).row.capture_id))
            hmput(state->has_unplaced_work, launch->process->id, true);
    }
}

/* Work that was refused also shows what the context was for. */
static void use_for_work(struct rule_context *ctx, struct state *state, const struct call *call)
{
    int64_t device = model_running_context(ctx->model, call)->device;
    use(state, call, device);
    use_memory(ctx, state, call, call->row.work_id);
    if (call->row.result)
        return;
    if (call->api->action == ACTION_GRAPH_LAUNCH)
        use_graph(ctx, state, call);
    if (action_is_timed(call->api->action) && device != NO_DEVICE)
        hmput(state->works_on, call->process->id, add_saturated(device, 1));
}

static void on_call(struct rule_context *ctx, const struct call *call, void *data)
{
    struct state *state = data;
    const struct object_row *made = model_object(ctx->model, call->row.created_id);
    enum action action = call->api->action;
    if (call->api->layer != LAYER_DRIVER || analysis_limits(ctx->analysis, call->process->id) & LIMIT_WINDOW)
        return;
    if (action_is_timed(action) || action == ACTION_MEMORY_OP || action == ACTION_STREAM_OP ||
        action == ACTION_INTEROP)
        use_for_work(ctx, state, call);
    if (call->row.result)
        return;
    /* These name a device for managed memory, and the trace does not say which. */
    if (strstr(call->api->name, "Prefetch") || starts_with(call->api->name, "cuMemAdvise"))
        hmput(state->has_unplaced_work, call->process->id, true);
    if (action == ACTION_SHARE || made->variant == VARIANT_IPC) {
        use(state, call, model_object(ctx->model, call->row.context_id)->device);
        use(state, call, model_object(ctx->model, call->row.object_id)->device);
    } else if (action == ACTION_ALLOCATE || action == ACTION_ALLOCATE_ASYNC) {
        hmput(state->holds_memory, hash_number(call->process->id, made->device), true);
    } else if (action == ACTION_PEER_ENABLE || action == ACTION_SET_ACCESS) {
        hmput(state->grants_access, call->process->id, true);
    } else if (action == ACTION_GRAPH_UPDATE || action == ACTION_GRAPH_PATCH) {
        hmput(state->seen_execs, call->row.object_id, false);
    } else if (made->kind == OBJECT_CONTEXT && made->variant != VARIANT_GREEN &&
               made->created_call_id == call->row.id) {
        arrput(state->opening_ids, call->row.id);
    }
}

/* Kernels also reach a peer's memory through pointers that they load, which the trace does not have. */
static bool is_needed(struct state *state, int64_t process_id, int64_t device)
{
    uint64_t key = hash_number(process_id, device);
    return hmget(state->is_used, key) ||
           (hmget(state->holds_memory, key) && hmget(state->grants_access, process_id));
}

/* A process that failed or was killed may not have reached its work on the device. */
static bool shows_all_work(struct rule_context *ctx, struct state *state, const struct process_row *process)
{
    return process->ending == ENDING_EXIT && !process->exit_status &&
           !analysis_has_fault(ctx->analysis, process->id) && !hmget(state->has_unplaced_work, process->id) &&
           !process_has_lost_or_undecoded_calls(ctx->store, process->id);
}

static void report(struct rule_context *ctx, struct state *state, const struct call *opening,
                   int64_t working_device)
{
    const struct object_row *context = model_object(ctx->model, opening->row.created_id);
    struct call end = model_call(ctx->model, context->destroyed_call_id);
    bool was_brief = end.row.id && opening->process->exiting_ns && end.row.start_ns < opening->process->exiting_ns;
    bool is_own = stack_has_own_site(model_stack(ctx->model, opening->row.stack_id));
    bool is_sure = is_own && !was_brief && shows_all_work(ctx, state, opening->process);
    struct finding *finding = finding_at(ctx, is_sure ? SEVERITY_WARNING : SEVERITY_NOTE, opening, "", 1);
    const char *name = model_call_name(ctx->model, opening);
    const char *message = format_text(ctx,
                                      "%s opened a context on device %" PRId64
                                      ", but the process works on device %" PRId64 " and never on that one",
                                      name, context->device, working_device);
    if (finding->message) {
        /* Ranks share a line, and one's device would be wrong for the others. */
        if (strcmp(finding->message, message) != 0) {
            finding->message =
                format_text(ctx, "%s opened contexts on devices that their processes never work on", name);
            finding->fix = ctx->rule->fix;
        }
        return;
    }
    finding->message = message;
    if (context->device == 0 && strcmp(name, "cudaSetDevice") != 0 &&
        store_get(ctx->store, thread, opening->row.thread_id)->tid != opening->process->pid)
        finding->fix = format_text(
            ctx, "A new thread starts on device 0: call cudaSetDevice(%" PRId64 ") in it before anything else.",
            working_device);
    finding_add_site(ctx, finding, "created", opening, "the context is opened here");
}

static void on_end(struct rule_context *ctx, void *data)
{
    struct state *state = data;
    arr_each(id, state->opening_ids) {
        struct call opening = model_call(ctx->model, *id);
        int64_t device = model_object(ctx->model, opening.row.created_id)->device,
                works_on = hmget(state->works_on, opening.process->id);
        bool is_whole = opening.process->ending == ENDING_EXIT || opening.process->ending == ENDING_ABRUPT;
        if (is_whole && works_on && device != NO_DEVICE && !is_needed(state, opening.process->id, device))
            report(ctx, state, &opening, works_on - 1);
    }
    hmfree(state->is_used);
    hmfree(state->works_on);
    hmfree(state->seen);
    hmfree(state->seen_execs);
    hmfree(state->holds_memory);
    hmfree(state->grants_access);
    hmfree(state->has_unplaced_work);
    arrfree(state->opening_ids);
}

const struct rule rule_stray_context = {
    .id = "stray-context",
    .what = "A process opened a context on a device that it never works on.",
    .why = "A context takes hundreds of megabytes of that device's memory, and in exclusive mode the whole device. "
           "With one process for each GPU, device 0 gets one from every process.",
    .fix = "Choose the device before the first CUDA call of every thread, or show the process only its own with "
           "CUDA_VISIBLE_DEVICES.",
    .limits = "A process that does no GPU work at all is not reported, nor is a device that holds memory in a "
              "process with peer access. It is a note if no line of yours led to it, if the program closed the "
              "context again, if the process failed or was killed, or if some of its work, such as a prefetch, has "
              "no known device. It has been tested on the stand-in driver only.",
    .state_bytes = sizeof(struct state),
    .on_call = on_call,
    .on_end = on_end,
};
