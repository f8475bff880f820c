/* An event wait, or a place in a stream, that orders work which shares no memory. */
#include "base/statistics.h"
#include "rules/savings.h"

static const char WAIT[] = "wait", MOVE[] = "move", SPREAD[] = "spread";

static void propose_wait(struct search *search, const struct step *step)
{
    struct cause *cause = cause_at(search, step, WAIT);
    cause_edit(search, cause, step, CHANGE_NO_WAIT);
    if (held_ns(search->program, step, step->after))
        cause_count(search, cause, step, step->after, held_ns(search->program, step, step->after));
}

/* A blocking copy is implicit-sync's. */
static bool can_move(const struct program *program, const struct step *step)
{
    return step->kind <= STEP_COPY && is_own(program, step) && !program->sites[step->site].is_mixed &&
           !step->awaits && !builtin_wait(program, step);
}

static void count_in_line(struct search *search, const struct step *step, step_id other, const char *variant,
                          int64_t bound_ns)
{
    cause_count(search, cause_at(search, step, variant), step, other, bound_ns);
}

static void propose_move(struct search *search, const struct step *step)
{
    const struct program *program = search->program;
    const struct step *ahead = &program->steps[step->after];
    bool can_spread = site_can_spread(&program->sites[step->site]);
    for (int spreads = 0; can_move(program, step) && spreads <= can_spread; spreads++) {
        struct cause *cause = cause_at(search, step, spreads ? SPREAD : MOVE);
        cause->is_afterthought = true;
        cause_edit(search, cause, step, spreads ? CHANGE_SPREAD : CHANGE_MOVE);
    }
    if (step->needs_after || !step_runs_on_gpu(ahead) || !held_ns(program, step, step->after))
        return;
    int64_t bound_ns =
        step_has_times(step) ? lesser(step->done_ns - step->start_ns, held_ns(program, step, step->after)) : 1;
    if (can_move(program, step) && step->site != ahead->site)
        count_in_line(search, step, step->after, MOVE, bound_ns);
    if (can_move(program, step) && can_spread && program->sites[step->site].count > 1)
        count_in_line(search, step, step->after, SPREAD, bound_ns);
    if (can_move(program, ahead) && ahead->kind == STEP_COPY && step->site != ahead->site)
        count_in_line(search, ahead, id_of(program, step), MOVE,
                      step_has_times(ahead) ? ahead->done_ns - ahead->start_ns : 1);
}

static void propose(struct search *search)
{
    steps_each(step, search->program) {
        if (step->kind == STEP_EVENT_WAIT && step->is_explicit && is_own(search->program, step))
            propose_wait(search, step);
        else if (step_runs_on_gpu(step))
            propose_move(search, step);
    }
}

static void describe_wait(const struct telling *telling)
{
    struct audit *audit = telling->audit;
    bool is_partly_needed = telling->cause->repairs;
    telling->finding->message =
        say(audit, "%s holds %s behind %s, %s", telling->name, tell_stream(telling, telling->step),
            telling->other_name, is_partly_needed ? "which is more than its data needs" : "and no data needs that");
    telling->finding->fix = is_partly_needed ? "Replace this wait with a narrower one." : "Take this wait out.";
    tell_site(telling, telling->step, "wait", "the stream waits here");
    tell_site(telling, telling->other, "awaited",
              say(audit, "for %s, on %s", telling->other_name, tell_stream(telling, telling->other)));
}

static void describe(const struct telling *telling)
{
    struct audit *audit = telling->audit;
    if (telling->cause->variant == WAIT) {
        describe_wait(telling);
        return;
    }
    bool is_behind = telling->cause->other < telling->cause->blamed;
    telling->finding->message =
        say(audit, "%s is queued %s %s in %s, and they share no data", telling->name,
            is_behind ? "behind" : "ahead of", telling->other_name, tell_stream(telling, telling->step));
    telling->finding->fix = telling->cause->variant == SPREAD
                                ? say(audit, "Give these launches %d non-blocking streams in turn.",
                                      (int)lesser(SPREAD_STREAMS, arrlen(telling->cause->edits)))
                                : "Put this work in a non-blocking stream of its own.";
    if (telling->is_python)
        telling->finding->fix = say(audit, "%s Keep its tensors alive with record_stream.", telling->finding->fix);
    tell_site(telling, telling->step, telling->step->kind == STEP_COPY ? "copy" : "launch",
              "this could run beside the other");
    if (telling->other->site != telling->step->site)
        tell_site(telling, telling->other, "awaited", say(audit, "%s is queued here", telling->other_name));
}

const struct rule rule_false_dependency = {
    .id = "false-dependency",
    .what = "An event wait, or a shared stream, orders work that shares no data.",
    .why = "Copies and kernels that do not fill the GPU could run side by side. Kernels that each fill it gain "
           "nothing, and are not reported.",
    .fix = "Take the wait out, wait for an earlier event, or give the work a stream of its own.",
    .limits = "A kernel is taken to use only the memory behind its arguments, so the advice is unverified. A "
              "framework's own waits are left alone.",
    .propose = propose,
    .describe = describe,
};
