/* A sticky error, and the launches that could have caused it. */
#include "rules/rule.h"

enum {
    MOST_SUSPECTS_SHOWN = 5
};

static const char *name_of_launch(struct audit *audit, const struct call *launch)
{
    return launch->api->action == ACTION_GRAPH_LAUNCH ? "a graph" : name_of_kernel(audit, launch->row.work_id);
}

static const char *advice_for(int64_t code)
{
    enum {
        ILLEGAL_ADDRESS = 700,
        TIMEOUT = 702,
        ASSERT = 710,
        MISALIGNED_ADDRESS = 716
    };
    if (code == ASSERT)
        return "Read the assertion's message in the program's own output.";
    if (code == TIMEOUT)
        return "Split the kernel into shorter ones, or use a GPU that drives no display.";
    if (code == MISALIGNED_ADDRESS)
        return "Check the casts to wider types: an access must be aligned to its size.";
    return code == ILLEGAL_ADDRESS ? "Check the indices and pointers that the kernel uses."
                                   : "Check the kernel's code.";
}

static void report_fault(struct audit *audit, const struct fault *fault)
{
    const struct call *surfaced = &fault->surfaced;
    const struct failure_row *row = store_get(model_store(audit->model), failure, surfaced->row.id);
    ptrdiff_t count = arrlen(fault->suspects), shown = count < MOST_SUSPECTS_SHOWN ? count : MOST_SUSPECTS_SHOWN;
    struct call first = shown ? model_call(audit->model, fault->suspects[shown - 1].call_id) : *surfaced;
    struct finding *finding = finding_at(audit, &rule_kernel_fault, SEVERITY_ERROR, &first,
                                         say(audit, "%" PRId64, surfaced->row.result), 1);
    if (finding->message)
        return;

    const char *cause = row->description ? row->description : name_of_error(audit, row->name, surfaced->row.result);
    if (count == 1)
        finding->message = say(audit, "%s faulted: %s", name_of_launch(audit, &first), cause);
    else if (count)
        finding->message = say(audit, "one of %td launches faulted: %s", count, cause);
    else
        finding->message = say(audit, "the GPU faulted while no launch of this process was unfinished: %s", cause);
    bool blocked = shown && first.row.id == surfaced->row.id;
    if (blocked)
        finding_add_site(audit, finding, "suspect", surfaced,
                         "this launch waited for its kernel, and reported the fault");
    for (ptrdiff_t i = blocked ? 0 : shown; i-- > 0;) {
        struct call launch = model_call(audit->model, fault->suspects[i].call_id);
        finding_add_site(
            audit, finding, "suspect", &launch,
            say(audit, "%s was launched here, and not known to have finished", name_of_launch(audit, &launch)));
    }
    if (!blocked)
        finding_add_site(
            audit, finding, "surfaced", surfaced,
            say(audit, "%s reported the fault, and is not its cause", model_call_name(audit->model, surfaced)));
    finding_add_result(audit, finding,
                       &(struct failure){.code = surfaced->row.result, .error = row->name, .log = row->log});
    if (count > shown)
        arrput(finding->details, say(audit, "%s had not been waited for either",
                                     format_count(count - shown, "earlier launch", "earlier launches").text));
    finding->fix =
        say(audit, "%s %s", advice_for(surfaced->row.result),
            count > 1
                ? "CUDA_LAUNCH_BLOCKING=1 narrows this to one launch, and compute-sanitizer names the instruction."
                : "compute-sanitizer names the instruction.");
}

static void on_end(struct audit *audit, void *state)
{
    (void)state;
    const struct fault *faults = model_faults(audit->model);
    arr_each(fault, faults)
        report_fault(audit, fault);
}

const struct rule rule_kernel_fault = {
    .id = "kernel-fault",
    .what = "A kernel faulted, and the context is unusable from then on.",
    .why =
        "Launches are asynchronous, so the error comes back from some later call, and then from nearly every "
        "call. The finding stands once. It names the launches that were not known to have finished, and the call "
        "that reported the fault.",
    .fix = "Check the indices and pointers of the listed kernels. compute-sanitizer names the instruction.",
    .limits =
        "Any unfinished launch may be the cause; the five newest are listed. A fault that no later call reports "
        "is not seen. Failures that follow the fault are not reported.",
    .on_end = on_end,
};
