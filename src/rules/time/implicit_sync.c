/* Calls that wait for work as a side effect: frees, blocking copies and lazy loading. */
#include "advice/cause_finder.h"
#include "advice/step_patterns.h"
#include "findings/rule.h"
#include "findings/time_loss.h"
#include "findings/wording/fixes.h"
#include "findings/wording/names.h"

static const char FREE[] = "free", MOVE[] = "move", ASYNC[] = "async", LOAD[] = "load";

/* If the program keeps the buffer, its later allocations go away along with the frees. */
static void propose_free(struct cause_finder *finder, const struct step *step)
{
    const struct program *program = finder->program;
    const struct step *allocation = &program->steps[step->follows];
    struct cause *cause = cause_at(finder, step, FREE);
    if (step->ordinal && step->follows)
        cause_edit(finder, cause, &program->steps[step->follows], CHANGE_POSTPONE);
    cause_edit(finder, cause, step, CHANGE_POSTPONE);
    if (held_ns(program, step, step->across) || held_ns(program, step, step->after))
        cause_count(finder, cause, step, step->across ? step->across : step->after, blocked_ns(program, step));
    else if (finder->timing && step->phase && allocation->phase == step->phase)
        cause_count(finder, cause, step, 0,
                    step->return_ns - step->begin_ns + allocation->return_ns - allocation->begin_ns);
}

static void propose_copy(struct cause_finder *finder, const struct step *step)
{
    const struct program *program = finder->program;
    const struct step *wait = builtin_wait(program, step);
    step_id unrelated = held_ns(program, step, step->across) ? step->across : step->needs_after ? 0 : step->after;
    /* A framework waits for its current stream after a blocking copy, so such a copy cannot move to another. */
    if (!wait) {
        struct cause *cause = cause_at(finder, step, MOVE);
        cause_edit(finder, cause, step, CHANGE_MOVE);
        if (held_ns(program, step, unrelated))
            cause_count(finder, cause, step, unrelated, blocked_ns(program, step));
    }
    if (step->route == ROUTE_UPLOAD && !step->is_pageable) {
        struct cause *cause = cause_at(finder, step, ASYNC);
        cause_edit(finder, cause, step, CHANGE_NO_WAIT);
        cause_edit(finder, cause, wait, CHANGE_NO_WAIT);
        if (held_ns(program, step, step->after))
            cause_count(finder, cause, step, step->after, blocked_ns(program, step));
    }
}

/* Every loop starts with its first launches. Beside its steps they are set-up, and no warning. */
static bool has_steady_state(const struct program *program)
{
    steps_each(step, program)
        if (step->phase)
            return true;
    return false;
}

static void propose_load(struct cause_finder *finder, const struct step *step)
{
    const struct step_timing *own = &finder->timing->steps[id_of(finder->program, step)];
    step_id awaited = own->stalls_to_load ? own->stalled_by : own->hold == HOLD_LOAD ? own->held_by : 0;
    if (!awaited)
        return;
    struct cause *cause = cause_at(finder, step, LOAD);
    cause_edit(finder, cause, step, CHANGE_PRELOAD);
    cause_count(finder, cause, step, awaited, held_ns(finder->program, step, awaited));
    cause->rivalry = ~(uint64_t)step->site; /* The launch may have another fault too. */
}

static void find_causes(struct cause_finder *finder)
{
    steps_each(step, finder->program) {
        if (!is_own_code(finder->program, step))
            continue;
        if (step->kind == STEP_FREE && step->awaits)
            propose_free(finder, step);
        else if (step->kind == STEP_COPY &&
                 ((step->awaits && step->is_blocking) || builtin_wait(finder->program, step)))
            propose_copy(finder, step);
        else if (step->kind == STEP_KERNEL && finder->timing)
            propose_load(finder, step);
    }
}

static const char *fix_of(const struct time_loss *loss)
{
    const char *variant = loss->cause->variant;
    if (variant == LOAD)
        return fix_text(FIX_LOAD_EARLY, loss->language);
    if (variant == FREE)
        return loss->step->is_explicit
                   ? "Keep the buffer, and release it when the work is done. Until then, reuse it only in the "
                     "stream that last used it."
                   : "Keep the object that owns the memory, or the allocator's cache, until the work is done.";
    return fix_text(variant == MOVE ? FIX_COPY_ON_OWN_STREAM : FIX_ASYNC_COPY, loss->language);
}

static void describe_churn(const struct time_loss *loss)
{
    const struct step *allocation = &loss->replay->program->steps[loss->step->follows];
    loss->finding->message = "each step allocates memory and frees it again, which is slow in itself";
    loss->finding->fix = fix_of(loss);
    time_loss_add_site(loss, loss->step, "free", format_text(loss->ctx, "%s frees it", loss->name));
    time_loss_add_site(loss, allocation, "created",
                       format_text(loss->ctx, "%s allocates it", name_of_step(loss->ctx, allocation)));
}

static void describe(const struct time_loss *loss)
{
    if (loss->cause->variant == FREE && !loss->cause->other) {
        describe_churn(loss);
        return;
    }
    struct rule_context *ctx = loss->ctx;
    bool loads = loss->cause->variant == LOAD;
    loss->finding->message = format_text(ctx, "%s%s waits for %s on %s", loads ? "loading " : "", loss->name,
                                         loss->other_name, name_of_step_stream(ctx, loss->other));
    loss->finding->fix = fix_of(loss);
    loss->finding->routine = loads ? "first launches" : NULL;
    loss->finding->is_out_of_reach = loads && !loss->step->phase && has_steady_state(loss->replay->program);
    time_loss_add_site(loss, loss->step, "wait",
                       loads ? "its first launch loads it, which needs an idle GPU" : "the host is held here");
    finding_mark_part(loss->finding, OPERATION_WAIT);
    time_loss_add_site(loss, loss->other, "awaited", "it waits for this");
}

const struct rule rule_implicit_sync = {
    .id = "implicit-sync",
    .what = "A free, an unregistration, a blocking copy or the loading of a kernel waits for work that it has "
            "nothing to do with. Or a loop allocates and frees memory in every step.",
    .why = "The driver waits for the whole device before it takes memory away or loads code, and a blocking copy "
           "waits for the default stream and every blocking one.",
    .fix = "Reuse buffers or use cudaMallocAsync and cudaFreeAsync, copy with cudaMemcpyAsync, and load kernels "
           "before the GPU has work.",
    .limits = "Lazy loading shows only with GPU times. Loading or unloading a whole module also waits, and is not "
              "reported.",
    .find_causes = find_causes,
    .describe = describe,
};
