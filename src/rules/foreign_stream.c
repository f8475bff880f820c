/* Work on a stream of another context than the current one. */
#include "rules/rule.h"

static bool is_on_foreign_stream(struct audit *audit, const struct call *call)
{
    return model_contexts_differ(audit->model, model_object(audit->model, call->row.stream_id)->context_id,
                                 call->row.context_id);
}

static struct finding *report(struct audit *audit, enum severity severity, const struct call *call, int64_t count)
{
    struct finding *finding = finding_at(audit, &rule_foreign_stream, severity, call, NULL, count);
    if (finding->message)
        return NULL;
    const struct object_row *stream = model_object(audit->model, call->row.stream_id);
    const struct object_row *current = model_object(audit->model, call->row.context_id);
    const char *subject = call->api->action == ACTION_LAUNCH
                              ? say(audit, "the launch of %s", name_of_kernel(audit, call->row.work_id))
                              : model_call_name(audit->model, call);
    finding->message =
        say(audit, "%s %s: %s belongs to %s, while %s was current", subject,
            severity == SEVERITY_ERROR ? "failed" : "ran, but is documented to fail", name_of_object(audit, stream),
            name_of_context(audit, stream->context_id), name_of_context(audit, current->id));
    finding_add_site(audit, finding, "use", call,
                     say(audit, "used here, with %s current", name_of_context(audit, current->id)));
    finding_add_creation(audit, finding, stream);
    if (stream->device != current->device)
        finding->fix = say(
            audit, "Select device %" PRId64 " before creating the stream, or device %" PRId64 " before using it.",
            current->device, stream->device);
    return finding;
}

static bool on_failure(struct audit *audit, const struct failure *failure)
{
    bool about_handles = failure->code == STATUS_INVALID_HANDLE || failure->code == STATUS_INVALID_CONTEXT;
    /* A record fails for its event's context, not for the current one. */
    if (failure->unlogged || !about_handles || !action_enqueues(failure->action) ||
        failure->action == ACTION_EVENT_RECORD || failure->action == ACTION_STREAM_WAIT ||
        !is_on_foreign_stream(audit, &failure->call))
        return false;
    struct finding *finding = report(audit, SEVERITY_ERROR, &failure->call, failure->count);
    if (finding)
        finding_add_result(audit, finding, failure);
    return true;
}

static void on_call(struct audit *audit, const struct call *call, void *state)
{
    (void)state;
    if (!call->row.result && call->api->action == ACTION_LAUNCH && is_on_foreign_stream(audit, call) &&
        model_runtime_name(audit->model, call))
        report(audit, SEVERITY_WARNING, call, 1);
}

const struct rule rule_foreign_stream = {
    .id = "foreign-stream",
    .what = "A kernel was launched on a stream that belongs to another device or context than the current one.",
    .why = "A stream belongs to the context that was current when it was created. A launch of a CUfunction on it "
           "fails, "
           "which is an error. A runtime launch is documented to fail too; CUDA 13 runs it in the stream's context "
           "instead, which is a warning.",
    .fix = "Make the same context current when creating the stream and when launching on it.",
    .limits = "Waits, queries and copies on a foreign stream are legal, as is a driver-API launch of a CUkernel. "
              "They are "
              "not reported. A green context counts as its primary context.",
    .on_call = on_call,
    .on_failure = on_failure,
};
