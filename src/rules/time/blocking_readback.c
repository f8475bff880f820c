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

static void put_off(struct cause_finder *finder, struct cause *cause, const struct step *copy)
{
    const struct program *program = finder->program;
    if (copy->asker) {
        /* The framework orders its own work, and none of that order rests on this wait. */
        cause_edit(finder, cause, copy, CHANGE_SKIP);
        return;
    }
    /* A framework's user keeps the value on the GPU, so the copy goes too. */
    cause_edit(finder, cause, copy, CHANGE_NO_WAIT | (builtin_wait(program, copy) ? CHANGE_SKIP : 0));
    cause_edit(finder, cause, copy->companion ? &program->steps[copy->companion] : NULL, CHANGE_NO_WAIT);
}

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
        drained = step->asker ? step->asker : step->after ? step->after : drained;
        struct cause *cause = cause_at(finder, step, SMALL);
        bool is_last = step->ordinal + 1 == program->sites[step->site].count;
        if (!is_last)
            put_off(finder, cause, step);
        /* The first of a step's values speaks for the rest, whose lines the samples may not show. */
        if (step->asker && follows_handed_off_wait(program, step))
            cause_add_to_bound(finder, cause, step, blocked_ns(program, step));
        else if (drained)
            (is_last ? cause_count_unchanged : cause_count)(finder, cause, step, drained,
                                                            blocked_ns(program, step));
    }
    causes_require(finder, SMALL, FEWEST_STEPS);
}

static uint64_t line_key(const struct program *program, const struct step *step)
{
    struct call call = call_of_step(program, step);
    return model_site_key(program->model, &call);
}

/* Downloads that are handed off have one site, whichever lines wait for them. */
static void add_other_lines(const struct time_loss *loss)
{
    const struct program *program = loss->replay->program;
    struct number_entry *shown = NULL;
    hmput(shown, line_key(program, loss->step), true);
    arr_each(edit, loss->cause->edits) {
        const struct step *step = &program->steps[edit->step];
        uint64_t line = line_key(program, step);
        if (hmget(shown, line))
            continue;
        hmput(shown, line, true);
        time_loss_add_site(loss, step, "copy", "and here, for another value");
    }
    hmfree(shown);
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
    if (loss->step->asker) {
        add_other_lines(loss);
        if (arrlen(loss->cause->edits) > loss->cause->count)
            arrput(loss->finding->details,
                   "a step reads several values back, and the saving needs them all put off");
        loss->finding->is_conditional = true;
        arrput(loss->finding->details, "conditional: the host still has to wait wherever it uses the value");
    }
}

const struct rule rule_blocking_readback = {
    .id = "blocking-readback",
    .what = "A download of a few values, such as .item(), makes the host wait for the GPU on every step.",
    .why = "The GPU then idles until the host has prepared and submitted the next step.",
    .fix = "Keep the values on the GPU, or copy them to pinned memory without waiting, and read them later.",
    .limits = "It takes downloads of up to 1 KiB that happen three times or more. The advice is always "
              "conditional: the trace does not show what the host does with the value. JAX waits outside CUDA, so "
              "its readbacks are found only with host samples.",
    .find_causes = find_causes,
    .describe = describe,
};
