/* One of NCCL's kernels that holds up work which does not need it. */
#include "advice/cause_finder.h"
#include "advice/step_patterns.h"
#include "base/statistics.h"
#include "findings/rule.h"
#include "findings/time_loss.h"
#include "findings/wording/names.h"

static const char WAIT[] = "wait", MOVE[] = "move";

/* A framework that waits for its own collectives, as DDP and FSDP do, leaves the user no line to change. */
static bool is_users_wait(const struct program *program, const struct step *wait)
{
    const struct frame *site = stack_site(model_stack(program->model, wait->stack_id));
    return is_own_code(program, wait) &&
           (wait->is_explicit || (site && strstr(or_empty(site->at.source), ".wait(")));
}

static void propose_later_wait(struct cause_finder *finder, const struct step *wait)
{
    struct cause *cause = cause_at(finder, wait, WAIT);
    cause_edit(finder, cause, wait, CHANGE_NO_WAIT);
    if (held_ns(finder->program, wait, wait->after))
        cause_count(finder, cause, wait, wait->after, held_ns(finder->program, wait, wait->after));
}

static bool can_move(const struct program *program, const struct step *step)
{
    return step_is_collective(step) && is_own_code(program, step) && !program->sites[step->site].computes;
}

static void find_causes(struct cause_finder *finder)
{
    const struct program *program = finder->program;
    steps_each(step, program) {
        const struct step *ahead = &program->steps[step->after];
        if (can_move(program, step))
            cause_edit(finder, cause_at(finder, step, MOVE), step, CHANGE_MOVE);
        if (step->kind == STEP_EVENT_WAIT && step_is_collective(ahead) && is_users_wait(program, step))
            propose_later_wait(finder, step);
        else if (step_runs_on_gpu(step) && !step->needs_after && can_move(program, ahead) &&
                 held_ns(program, step, step->after))
            cause_count(finder, cause_at(finder, ahead, MOVE), ahead, id_of(program, step),
                        step_has_times(ahead) ? ahead->done_ns - ahead->start_ns : 1);
    }
}

static void describe(const struct time_loss *loss)
{
    struct rule_context *ctx = loss->ctx;
    struct finding *finding = loss->finding;
    if (loss->cause->variant == WAIT) {
        finding->message = format_text(ctx, "%s waits for %s before any work needs the result",
                                       name_of_step_stream(ctx, loss->step), loss->other_name);
        finding->fix = "Move this wait down, to just before the first use of the result.";
        time_loss_add_site(loss, loss->step, "wait", "the stream waits here");
        time_loss_add_site(loss, loss->other, "awaited", format_text(ctx, "for %s", loss->other_name));
    } else {
        finding->message =
            format_text(ctx, "%s holds up %s, which does not need its result", loss->name, loss->other_name);
        finding->fix = fix_text(FIX_OVERLAP_COLLECTIVE, loss->language);
        time_loss_add_site(loss, loss->step, "launch", "this could run beside the other");
        time_loss_add_site(loss, loss->other, "awaited",
                           format_text(ctx, "%s is queued behind it", loss->other_name));
    }
}

const struct rule rule_exposed_communication = {
    .id = "exposed-communication",
    .what = "A collective, a send or a receive of NCCL's holds up GPU work that does not need it.",
    .why =
        "Such a kernel uses few multiprocessors, and mostly waits for the network. Other work can run beside it.",
    .fix = "Give the collective a stream of its own, and wait for it just before its result is used.",
    .limits = "Each rank is replayed alone, and its collectives keep their order and their recorded durations. The "
              "waits of DDP and FSDP are left alone, and so are collectives inside graphs.",
    .find_causes = find_causes,
    .describe = describe,
};
