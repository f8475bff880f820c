/* A small download that the host waits for in every step. */
#include "rules/savings.h"

enum {
    FEWEST_STEPS = 3
};

static const char SMALL[] = "small";

static void propose(struct search *search)
{
    const struct program *program = search->program;
    /* What the latest wait drained, until there is new work. A readback would wait for that once the wait is gone.
     */
    step_id drained = 0;
    steps_each(step, program) {
        if (!is_readback(program, step)) {
            if (step_runs_on_gpu(step))
                drained = 0;
            else if (step->kind == STEP_SYNC && step->after && !step->companion)
                drained = step->after;
            continue;
        }
        drained = step->after ? step->after : drained;
        struct cause *cause = cause_at(search, step, SMALL);
        bool is_last = step->ordinal + 1 == program->sites[step->site].count;
        if (!is_last) {
            cause_edit(search, cause, step, CHANGE_NO_WAIT);
            cause_edit(search, cause, step->companion ? &program->steps[step->companion] : NULL, CHANGE_NO_WAIT);
        }
        if (drained)
            (is_last ? cause_count_unchanged : cause_count)(search, cause, step, drained,
                                                            blocked_ns(program, step));
    }
    causes_require(search, SMALL, FEWEST_STEPS);
}

static void describe(const struct telling *telling)
{
    struct audit *audit = telling->audit;
    const struct program *program = telling->replay->program;
    telling->finding->message =
        say(audit, "reading back %s drains the GPU on every step", format_bytes(telling->step->bytes).text);
    telling->finding->fix = telling->is_python
                                ? "If the next step does not depend on the value, keep it in a tensor and read it "
                                  "later, or every so many steps."
                                : "If the next step does not depend on the value, copy it with cudaMemcpyAsync to "
                                  "a pinned slot for each step, and wait only before reading.";
    tell_site(telling, telling->step, "copy", "the host waits here for all queued work");
    if (telling->step->companion && !builtin_wait(program, telling->step))
        tell_site(telling, &program->steps[telling->step->companion], "wait", "this wait goes with it");
}

const struct rule rule_blocking_readback = {
    .id = "blocking-readback",
    .what = "A download of a few values, such as .item(), makes the host wait for the GPU on every step.",
    .why = "The GPU then idles until the host has prepared and submitted the next step.",
    .fix = "Keep the values on the GPU, or copy them to pinned memory without waiting, and read them later.",
    .limits = "It takes downloads of up to 1 KiB that happen three times or more. The advice is always "
              "conditional: the trace does not show what the host does with the value.",
    .propose = propose,
    .describe = describe,
};
