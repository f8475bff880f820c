/* Steps of many short launches, between which the GPU waits for the host. */
#include "advice/cause_finder.h"
#include "advice/step_patterns.h"
#include "base/statistics.h"
#include "base/units.h"
#include "findings/rule.h"
#include "findings/time_loss.h"
#include "findings/wording/names.h"

enum {
    SHORTEST_RUN = 8,
    FEWEST_ITERATIONS = 10,  /* Fewer would not repay a capture. */
    LEAST_IDLE_PERCENT = 25, /* Of the phase's time, between the launches of its runs. */
    MOST_OBSTACLES = 3
};

static const char GRAPH[] = "graph";

/* A framework's allocator polls its own events, and knows not to during a capture. */
static bool stops_capture(const struct step *step)
{
    return (step->awaits && (step->kind != STEP_POLL || step->is_explicit)) || step->is_pageable ||
           step->kind == STEP_ALLOCATE || step->kind == STEP_FREE || step->kind == STEP_GRAPH;
}

/* A graph takes the place of the framework's dispatch, but not of longer host code, or of the wait for a batch. */
static bool goes_on(const struct cause_finder *finder, const struct step *step)
{
    const struct program *program = finder->program;
    return step < program->steps + arrlen(program->steps) && step->phase == step[-1].phase &&
           !stops_capture(step) && step->route != ROUTE_UPLOAD &&
           step->is_around_model == step[-1].is_around_model &&
           (!step->begins_iteration || step[-1].begins_iteration) &&
           finder->timing->steps[id_of(program, step)].gap_ns <= LONGEST_DISPATCH_NS;
}

/* The calls from one launch on that could be one graph. */
struct run {
    const struct step *first, *last;
    int64_t launches, idle_ns;
};

static struct run run_from(const struct cause_finder *finder, const struct step *first)
{
    struct run run = {first, first, 1};
    for (int64_t done_ns = first->done_ns; goes_on(finder, run.last + 1);) {
        const struct step *step = ++run.last;
        if (!step_has_times(step))
            continue;
        run.launches++;
        run.idle_ns = add_saturated(run.idle_ns, step->return_ns > done_ns - finder->timing->submit_ns
                                                     ? greater(0, step->start_ns - done_ns)
                                                     : 0);
        done_ns = greater(done_ns, step->done_ns);
    }
    return run;
}

struct phase_runs {
    struct run *runs; /* An stb_ds array. */
    int64_t idle_ns;  /* Also in the runs that are left out. */
};

static void propose_graphs(struct cause_finder *finder, const struct phase_runs *phase,
                           const struct steady_state *states)
{
    if (!phase->runs)
        return;
    struct steady_state loop = states[phase->runs->first->phase];
    if (loop.iterations < FEWEST_ITERATIONS || phase->idle_ns < loop.time_ns / 100 * LEAST_IDLE_PERCENT)
        return;
    const struct run *longest = phase->runs;
    arr_each(run, phase->runs)
        longest = run->launches > longest->launches ? run : longest;
    const struct step *typical = longest->first + (longest->last - longest->first) / 2;
    while (!step_has_times(typical))
        typical--;
    struct cause *cause = cause_at(finder, typical, GRAPH);
    cause->rivalry = ~(uint64_t)typical->site << 1; /* It goes with any other fix there. */
    arr_each(run, phase->runs) {
        for (const struct step *step = run->first + 1; step <= run->last; step++)
            cause_edit(finder, cause, step, CHANGE_GRAPH);
        cause_count(finder, cause, run->first, 0, run->idle_ns);
    }
    cause->blamed = id_of(finder->program, typical);
    cause->count = loop.iterations; /* A step may have several runs, and one run may span all steps. */
}

static void find_causes(struct cause_finder *finder)
{
    const struct program *program = finder->program;
    struct arena arena = {0};
    MAP_OF(struct phase_runs *) phases = NULL;
    struct steady_state *states = steady_states_of(program);
    const struct step *run_end = program->steps;
    steps_each(step, program) {
        if (!finder->timing || !step->phase)
            continue;
        struct phase_runs *phase = map_state(&arena, phases, step->phase);
        if (step <= run_end || !step_has_times(step) || stops_capture(step) || !is_own_code(program, step))
            continue;
        struct run run = run_from(finder, step);
        run_end = run.last;
        if (run.launches < SHORTEST_RUN)
            continue;
        phase->idle_ns = add_saturated(phase->idle_ns, run.idle_ns);
        /* Where a library runs the loop, its option captures the model, and not the sampling or the optimizer. */
        if (!step->is_around_model)
            arrput(phase->runs, run);
    }
    map_each(phase, phases) {
        propose_graphs(finder, phase, states);
        arrfree(phase->runs);
    }
    hmfree(phases);
    arrfree(states);
    arena_free(&arena);
}

/* The calls of one iteration, or of one run if each launch is an iteration. */
struct iteration {
    const struct step *first, *end;
};

static struct iteration iteration_around(const struct program *program, const struct step *step)
{
    struct iteration iteration = {step, step + 1};
    while (!iteration.first->begins_iteration && iteration.first[-1].phase == step->phase)
        iteration.first--;
    while (iteration.end < program->steps + arrlen(program->steps) && iteration.end->phase == step->phase &&
           !iteration.end->begins_iteration)
        iteration.end++;
    return iteration;
}

static const struct stack *stack_of(struct rule_context *ctx, const struct step *step)
{
    return model_stack(ctx->model, step->stack_id);
}

static bool leads_to_launches(struct rule_context *ctx, const struct frame *frame, struct iteration iteration,
                              int64_t percent)
{
    int64_t launches = 0, led = 0;
    for (const struct step *step = iteration.first; step < iteration.end; step++) {
        launches += step->kind == STEP_KERNEL;
        led += step->kind == STEP_KERNEL && stack_has_line(stack_of(ctx, step), frame);
    }
    return 100 * led >= percent * launches;
}

/* The innermost line of the user's that leads to all the launches, or else to most; or NULL. One that also leads to
 * the set-up lies outside the loop. */
static const struct frame *line_to_capture(const struct time_loss *loss, struct iteration iteration)
{
    static const int64_t percents[] = {100, 80};
    const struct step *first = &loss->replay->program->steps[1];
    const struct stack *stack = stack_of(loss->ctx, loss->step), *set_up = stack_of(loss->ctx, first);
    for (size_t i = 0; i < COUNT_OF(percents); i++)
        arr_each(frame, stack->frames)
            if (frame->origin == ORIGIN_OWN && frame->at.line && (first->phase || !stack_has_line(set_up, frame)) &&
                leads_to_launches(loss->ctx, frame, iteration, percents[i]))
                return frame;
    return NULL;
}

/* Where a library runs the loop, its option leaves out the calls around the model, and the checks of the masks. */
static bool is_options_business(const struct time_loss *loss, const struct step *step)
{
    const struct stack *loop = stack_of(loss->ctx, loss->step);
    return step->is_around_model || ((stack_is_in_generate(loop) || stack_is_in_trainer(loop)) &&
                                     stack_builds_mask(stack_of(loss->ctx, step)));
}

static void add_obstacles(const struct time_loss *loss, struct iteration iteration)
{
    struct number_entry *is_told = NULL;
    for (const struct step *step = iteration.first; step < iteration.end && hmlen(is_told) < MOST_OBSTACLES;
         step++) {
        const struct step *blamed =
            step->kind == STEP_SYNC && step->companion ? &loss->replay->program->steps[step->companion] : step;
        if (!stops_capture(step) || step->kind == STEP_GRAPH || hmget(is_told, blamed->site) ||
            is_options_business(loss, step))
            continue;
        hmput(is_told, blamed->site, true);
        const char *what = step->kind == STEP_ALLOCATE ? "allocates"
                           : step->kind == STEP_FREE   ? "frees"
                           : step->awaits              ? "waits for the GPU"
                                                       : "copies pageable memory";
        time_loss_add_site(loss, blamed, "obstacle",
                           format_text(loss->ctx, "%s %s, and has to stay outside the graph",
                                       name_of_step(loss->ctx, blamed), what));
    }
    hmfree(is_told);
}

static bool launches_alike(const struct step *one, const struct step *other)
{
    return one->kind == other->kind &&
           (one->kind != STEP_KERNEL || (one->object_id == other->object_id && one->load == other->load));
}

/* Against the phase's last iteration but one in the stretch. A loop may leave work out of its last. */
static bool shapes_vary(const struct program *program, struct iteration iteration)
{
    const struct step *last = &arrlast(program->steps);
    while (last->phase != iteration.first->phase)
        last--;
    struct iteration other = iteration_around(program, last);
    if (other.first[-1].phase == last->phase)
        other = iteration_around(program, other.first - 1);
    for (const struct step *ours = iteration.first, *theirs = other.first;; ours++, theirs++) {
        while (ours < iteration.end && !step_runs_on_gpu(ours))
            ours++;
        while (theirs < other.end && !step_runs_on_gpu(theirs))
            theirs++;
        if (ours == iteration.end || theirs == other.end)
            return ours != iteration.end || theirs != other.end;
        if (!launches_alike(ours, theirs))
            return true;
    }
}

/* Where a library runs the loop, only its option can capture the step. */
static const char *fix_of(const struct time_loss *loss, bool has_obstacles)
{
    const struct stack *stack = stack_of(loss->ctx, loss->step);
    if (stack_is_in_generate(stack))
        return "Pass cache_implementation=\"static\" to generate(), which then compiles the step and "
               "replays it as a graph.";
    if (stack_is_in_trainer(stack))
        return "Set torch_compile_mode=\"reduce-overhead\" in the TrainingArguments. Or use a larger batch.";
    const char *fix = fix_text(FIX_USE_GRAPH, loss->language);
    return has_obstacles ? format_text(loss->ctx, "%s %s", fix, fix_text(FIX_SPLIT_GRAPH, loss->language)) : fix;
}

static const char *condition_of(const struct time_loss *loss, struct iteration iteration)
{
    if (stack_is_in_generate(stack_of(loss->ctx, loss->step)))
        return "conditional: a static cache takes memory for the longest sequence, and the first call compiles";
    return shapes_vary(loss->replay->program, iteration)
               ? "conditional: the kernels or their grids differ from step to step, so pad the shapes to fixed ones"
               : "conditional: a graph repeats its addresses and its arguments, so each step has to use the same";
}

static void describe(const struct time_loss *loss)
{
    struct rule_context *ctx = loss->ctx;
    struct finding *finding = loss->finding;
    struct iteration iteration = iteration_around(loss->replay->program, loss->step);
    int64_t launches = 0, left_out = 0, gpu_ns = 0;
    for (const struct step *step = iteration.first; step < iteration.end; step++) {
        launches += step_has_times(step);
        left_out += step_has_times(step) && step->is_around_model;
        gpu_ns = add_saturated(gpu_ns, step_has_times(step) ? step->done_ns - step->start_ns : 0);
    }
    finding->message =
        format_text(ctx, "the GPU waits for the host's launches: %s for only %s on average",
                    launches > 1 ? format_text(ctx, "a step has %" PRId64 ", and they run", launches) : "each runs",
                    format_duration(gpu_ns / greater(1, launches)).text);
    time_loss_add_site(loss, loss->step, "launch", "this is one of them");
    const struct frame *line = line_to_capture(loss, iteration);
    if (line && finding->sites) {
        arrdeln(finding->sites->stack, 0, line - stack_of(ctx, loss->step)->frames);
        finding->sites->at = *finding->sites->stack;
        finding->sites->label = "its launches could be one graph";
        finding->sites->kernel = NULL;
    }
    add_obstacles(loss, iteration);
    finding->fix = fix_of(loss, arrlen(finding->sites) > 1);
    finding->is_conditional = true;
    if (left_out)
        arrput(
            finding->details,
            format_text(ctx, "the option compiles only the model, so %" PRId64 " of the launches stay", left_out));
    arrput(finding->details, condition_of(loss, iteration));
}

const struct rule rule_launch_bound = {
    .id = "launch-bound",
    .what = "A loop launches many short kernels, and the GPU idles between them while the host prepares the next.",
    .why = "A launch takes the host a few microseconds, and a framework's operator tens. A graph submits them all "
           "at once.",
    .fix = "Capture the step as a graph and replay it, or give each launch more work.",
    .limits = "It takes runs of eight or more launches in a step that repeats ten times, and a GPU that idles "
              "inside them for a "
              "quarter of the time. "
              "The saving is that of a graph, which under generate() or a Trainer holds only the model. It leaves "
              "host code of over 250 us in place, so it can be too low. "
              "Fused kernels may gain more.",
    .find_causes = find_causes,
    .describe = describe,
};
