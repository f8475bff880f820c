/* Calls that wait for work as a side effect: frees, blocking copies and lazy loading. */
#include "rules/savings.h"

static const char FREE[] = "free", MOVE[] = "move", ASYNC[] = "async", LOAD[] = "load";

/* A kept buffer is allocated only once. */
static void propose_free(struct search *search, const struct step *step)
{
    const struct program *program = search->program;
    struct cause *cause = cause_at(search, step, FREE);
    if (step->ordinal && step->follows)
        cause_edit(search, cause, &program->steps[step->follows], CHANGE_POSTPONE);
    cause_edit(search, cause, step, CHANGE_POSTPONE);
    if (held_ns(program, step, step->across) || held_ns(program, step, step->after))
        cause_count(search, cause, step, step->across ? step->across : step->after, blocked_ns(program, step));
}

static void propose_copy(struct search *search, const struct step *step)
{
    const struct program *program = search->program;
    const struct step *wait = builtin_wait(program, step);
    step_id unrelated = held_ns(program, step, step->across) ? step->across : step->needs_after ? 0 : step->after;
    /* A framework's wait is for the whole stream, so its copy cannot leave that. */
    if (!wait) {
        struct cause *cause = cause_at(search, step, MOVE);
        cause_edit(search, cause, step, CHANGE_MOVE);
        if (held_ns(program, step, unrelated))
            cause_count(search, cause, step, unrelated, blocked_ns(program, step));
    }
    if (step->route == ROUTE_UPLOAD && !step->is_pageable) {
        struct cause *cause = cause_at(search, step, ASYNC);
        cause_edit(search, cause, step, CHANGE_NO_WAIT);
        cause_edit(search, cause, wait, CHANGE_NO_WAIT);
        if (held_ns(program, step, step->after))
            cause_count(search, cause, step, step->after, blocked_ns(program, step));
    }
}

static void propose_load(struct search *search, const struct step *step)
{
    const struct step_timing *own = &search->timing->steps[id_of(search->program, step)];
    step_id awaited = own->stalls_to_load ? own->stalled_by : own->hold == HOLD_LOAD ? own->held_by : 0;
    if (!awaited)
        return;
    struct cause *cause = cause_at(search, step, LOAD);
    cause_edit(search, cause, step, CHANGE_PRELOAD);
    cause_count(search, cause, step, awaited, held_ns(search->program, step, awaited));
    cause->rivalry = ~(uint64_t)step->site; /* The launch may have another fault too. */
}

static void propose(struct search *search)
{
    steps_each(step, search->program) {
        if (!is_own(search->program, step))
            continue;
        if (step->kind == STEP_FREE && step->awaits)
            propose_free(search, step);
        else if (step->kind == STEP_COPY &&
                 ((step->awaits && step->is_blocking) || builtin_wait(search->program, step)))
            propose_copy(search, step);
        else if (step->kind == STEP_KERNEL && search->timing)
            propose_load(search, step);
    }
}

static const char *fix_of(const struct telling *telling)
{
    const char *variant = telling->cause->variant;
    if (variant == LOAD)
        return "Load the kernel before the GPU has work, with a first launch or cudaFuncGetAttributes, or set "
               "CUDA_MODULE_LOADING=EAGER.";
    if (variant == FREE)
        return telling->step->is_explicit
                   ? "Keep the buffer, and release it when the work is done. Until then, reuse it only in the "
                     "stream that last used it."
                   : "Keep the object that owns the memory, or the allocator's cache, until the work is done.";
    if (variant == MOVE)
        return "Make it a cudaMemcpyAsync in a non-blocking stream of its own, and synchronize that stream.";
    return telling->is_python ? "Pass non_blocking=True." : "Use cudaMemcpyAsync.";
}

static void describe(const struct telling *telling)
{
    struct audit *audit = telling->audit;
    bool loads = telling->cause->variant == LOAD;
    telling->finding->message = say(audit, "%s%s waits for %s on %s", loads ? "loading " : "", telling->name,
                                    telling->other_name, tell_stream(telling, telling->other));
    telling->finding->fix = fix_of(telling);
    tell_site(telling, telling->step, "wait",
              loads ? "its first launch loads it, which needs an idle GPU" : "the host is held here");
    tell_site(telling, telling->other, "awaited", "it waits for this");
}

const struct rule rule_implicit_sync = {
    .id = "implicit-sync",
    .what = "A free, an unregistration, a blocking copy or the loading of a kernel waits for work that it has "
            "nothing to do with.",
    .why = "The driver waits for the whole device before it takes memory away or loads code, and a blocking copy "
           "waits for the default stream and every blocking one.",
    .fix = "Reuse buffers or use cudaMallocAsync and cudaFreeAsync, copy with cudaMemcpyAsync, and load kernels "
           "before the GPU has work.",
    .limits = "Lazy loading shows only with GPU times. Loading or unloading a whole module also waits, and is not "
              "reported.",
    .propose = propose,
    .describe = describe,
};
