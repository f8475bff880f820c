/* A small download that the host waits for in every step. */
#include "advice/cause_finder.h"
#include "advice/step_patterns.h"
#include "base/units.h"
#include "findings/rule.h"
#include "findings/time_loss.h"
#include "findings/wording/fixes.h"

enum {
    FEWEST_STEPS = 3
};

static const char SMALL[] = "small";

static void find_causes(struct cause_finder *finder)
{
    const struct program *program = finder->program;
    /* The work that the latest wait covered, or 0 once there is newer work. If that wait were removed, the readback
     * would wait for this work in its place. */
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
        struct cause *cause = cause_at(finder, step, SMALL);
        bool is_last = step->ordinal + 1 == program->sites[step->site].count;
        if (!is_last) {
            /* A framework's user keeps the value on the GPU, so the copy goes too. */
            cause_edit(finder, cause, step, CHANGE_NO_WAIT | (builtin_wait(program, step) ? CHANGE_SKIP : 0));
            cause_edit(finder, cause, step->companion ? &program->steps[step->companion] : NULL, CHANGE_NO_WAIT);
        }
        if (drained)
            (is_last ? cause_count_unchanged : cause_count)(finder, cause, step, drained,
                                                            blocked_ns(program, step));
    }
    causes_require(finder, SMALL, FEWEST_STEPS);
}

static void describe(const struct time_loss *loss)
{
    struct rule_context *ctx = loss->ctx;
    const struct program *program = loss->replay->program;
    loss->finding->message =
        format_text(ctx, "reading back %s drains the GPU on every step", format_bytes(loss->step->bytes).text);
    loss->finding->fix = fix_text(FIX_READ_BACK_LATER, loss->language);
    time_loss_add_site(loss, loss->step, "copy", "the host waits here for all queued work");
    finding_mark_part(loss->finding, OPERATION_WAIT);
    if (loss->step->companion && !builtin_wait(program, loss->step))
        time_loss_add_site(loss, &program->steps[loss->step->companion], "wait", "this wait goes with it");
}

const struct rule rule_blocking_readback = {
    .id = "blocking-readback",
    .what = "A download of a few values, such as .item(), makes the host wait for the GPU on every step.",
    .why = "The GPU then idles until the host has prepared and submitted the next step.",
    .fix = "Keep the values on the GPU, or copy them to pinned memory without waiting, and read them later.",
    .limits = "It takes downloads of up to 1 KiB that happen three times or more. The advice is always "
              "conditional: the trace does not show what the host does with the value.",
    .find_causes = find_causes,
    .describe = describe,
};
