/* A refused <<<>>> launch whose error the program never fetched. */
#include "rules/rule.h"

struct refusal {
    struct call call;
    int64_t count;
};

struct state {
    struct {
        uint64_t key;
        struct refusal *value; /* Since the thread last fetched an error. */
    } * refusals_of_thread;
};

/* A direct call returns its result, which the program may well have looked at. Only a stub drops it. */
static bool is_chevron_launch(struct audit *audit, const struct call *call)
{
    if (starts_with(or_empty(model_runtime_name(audit->model, call)), "__cudaLaunchKernel"))
        return true;
    const struct stack *stack = model_stack(audit->model, call->row.stack_id);
    arr_each(frame, stack->frames)
        if (frame->origin == ORIGIN_CUDA && strstr(or_empty(frame->at.function), "__device_stub_"))
            return true;
    return false;
}

static void on_call(struct audit *audit, const struct call *call, void *data)
{
    struct state *state = data;
    if (!call_failed(call))
        return;
    struct refusal *refusals = hmget(state->refusals_of_thread, call->row.thread_id);
    bool passes_on = store_get(model_store(audit->model), failure, call->row.id)->cause_call_id;
    if (call->api->action == ACTION_CHECK) {
        arrclear(refusals);
    } else if (call->api->action == ACTION_LAUNCH && !passes_on && !is_sticky(call->row.result) &&
               is_chevron_launch(audit, call)) {
        struct refusal *same = NULL;
        arr_each(refusal, refusals)
            same = refusal->call.row.stack_id == call->row.stack_id ? refusal : same;
        if (same)
            *same = (struct refusal){*call, same->count + 1};
        else
            arrput(refusals, ((struct refusal){*call, 1}));
    }
    hmput(state->refusals_of_thread, call->row.thread_id, refusals);
}

/* A static runtime's checks show only in CUPTI's records, and those must reach to the end. */
static bool cupti_saw_no_check(struct audit *audit, const struct call *launch)
{
    return store_number(
        model_store(audit->model),
        say(audit,
            "WITH later AS (SELECT r.result, a.action FROM raw_runtime_records r JOIN raw_apis a ON a.id = r.api_id"
            "               WHERE r.thread_id = %" PRId64 " AND r.start_ns + r.duration_ns >= %" PRId64 ") "
            "SELECT EXISTS (SELECT 1 FROM later) AND NOT EXISTS (SELECT 1 FROM later WHERE action = 'check' AND "
            "result) "
            "   AND NOT EXISTS (SELECT 1 FROM raw_gaps WHERE process_id = %" PRId64 ")",
            launch->row.thread_id, launch->row.start_ns, launch->process->id));
}

static void report(struct audit *audit, const struct refusal *refusal)
{
    const struct call *call = &refusal->call;
    bool wrapped = call->row.runtime_api_id || call->api->layer == LAYER_RUNTIME;
    bool lost_calls = store_number(model_store(audit->model), "SELECT 1 FROM raw_gaps WHERE kind = 'calls_lost'");
    if (call->process->ending != ENDING_EXIT || lost_calls || !(wrapped || cupti_saw_no_check(audit, call)))
        return;
    enum severity severity = model_made_by_library(audit->model, call) ? SEVERITY_NOTE : SEVERITY_WARNING;
    struct finding *finding = finding_at(audit, &rule_unchecked_error, severity, call, NULL, refusal->count);
    if (finding->message)
        return;
    finding->message = say(audit, "the launch of %s was refused, and the program never looked",
                           name_of_kernel(audit, call->row.work_id));
    finding_add_site(audit, finding, "launch", call,
                     "no cudaGetLastError or cudaPeekAtLastError followed on this thread");
}

static void on_end(struct audit *audit, void *data)
{
    struct state *state = data;
    for (ptrdiff_t i = 0; i < hmlen(state->refusals_of_thread); i++) {
        arr_each(refusal, state->refusals_of_thread[i].value)
            report(audit, refusal);
        arrfree(state->refusals_of_thread[i].value);
    }
    hmfree(state->refusals_of_thread);
}

const struct rule rule_unchecked_error = {
    .id = "unchecked-error",
    .what = "A <<<>>> launch was refused, and its thread never fetched the error.",
    .why = "Only cudaGetLastError and cudaPeekAtLastError return it. A later synchronize succeeds, so the program "
           "takes "
           "the kernel to have run.",
    .fix = "Check cudaGetLastError() right after the launch.",
    .limits = "Checks are seen with a shared runtime, and with a static one under --all-calls. A direct call of "
              "cudaLaunchKernel or cuLaunchKernel returns its result, and is never reported.",
    .state_bytes = sizeof(struct state),
    .on_call = on_call,
    .on_end = on_end,
};
