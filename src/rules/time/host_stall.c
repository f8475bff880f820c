/* Long stretches of host code in each step, for which the GPU waits. */
#include <inttypes.h>

#include "advice/cause_finder.h"
#include "advice/pace/stalls.h"
#include "advice/step_patterns.h"
#include "base/statistics.h"
#include "base/units.h"
#include "findings/rule.h"
#include "findings/time_loss.h"
#include "findings/wording/fix_texts.h"

enum {
    FEWEST_PAUSES = 5,
    MOST_STEPS_APART = 50,
    SLOWEST_DISPATCH_NS = 4 * LONGEST_DISPATCH_NS,
    LEAST_IDLE_PERCENT = 15 /* Of the phase's time. */
};

static const char INPUT[] = "input", HOST_CODE[] = "host code";

struct totals {
    int64_t pauses, pause_ns, longest_ns, idle_ns; /* Before one site, in steady states. */
    struct steady_state loop;                      /* Of the phase that has the last of them. */
    int32_t phase;
};

/* One for each site. The caller frees them. */
static struct totals *totals_of(const struct program *program, const struct idle_time *activity)
{
    struct totals *totals = xcalloc(arrlenu(program->sites), sizeof *totals);
    arr_each(pause, activity) {
        const struct step *step = &program->steps[pause->step];
        if (!is_steady_pause(program, pause))
            continue;
        totals[step->site].pauses++;
        int64_t pause_ns = stalled_ns(program, step, pause->end_ns - pause->start_ns);
        totals[step->site].pause_ns += pause_ns;
        totals[step->site].longest_ns = greater(totals[step->site].longest_ns, pause_ns);
        totals[step->site].phase = step->phase;
    }
    struct idle_time *idle = idle_times_of(program, activity);
    arr_each(time, idle)
        if (is_steady_pause(program, time))
            totals[program->steps[time->step].site].idle_ns +=
                stalled_ns(program, &program->steps[time->step], time->end_ns - time->start_ns);
    arrfree(idle);

    struct steady_state *states = steady_states_of(program);
    for (struct totals *site = totals; site < totals + arrlen(program->sites); site++)
        site->loop = states[site->phase];
    arrfree(states);
    return totals;
}

/* One long pause is no habit of the loop. Rare ones, unless the thread was blocked, may be other processes' turns
 * on the core. */
static bool is_habit(const struct totals *site, const struct stall *stall)
{
    return site->pauses >= FEWEST_PAUSES &&
           (site->pauses * MOST_STEPS_APART >= site->loop.iterations || stall->is_input ||
            (stall->has_own_line && stall->state == THREAD_BLOCKED)) &&
           site->idle_ns - site->longest_ns >= (site->loop.time_ns - site->longest_ns) / 100 * LEAST_IDLE_PERCENT;
}

/* A library that the user's one line runs, such as a trainer, leaves them no line of host code to change. */
static bool is_users_to_change(const struct program *program, const struct step *step)
{
    const struct stall *stall = &program->sites[step->site].stall;
    return stall->is_input || stall->compiles || stall->has_own_line ||
           (is_own_code(program, step) && !stack_acting_library(model_stack(program->model, step->stack_id)));
}

/* JAX takes about 300 us to get from the call of a compiled function to its first call of CUDA. */
static bool may_be_dispatch(const struct program *program, const struct step *step, const struct totals *site)
{
    const struct stall *stall = &program->sites[step->site].stall;
    return stall->stack_id && !stall->has_own_line && !stall->is_input && !stall->compiles &&
           site->pause_ns / site->pauses < SLOWEST_DISPATCH_NS &&
           stack_framework(model_stack(program->model, step->stack_id));
}

/* A server or a paced loop waits on purpose, and nothing in the trace tells that from a slow read. */
static bool may_be_meant(const struct stall *stall)
{
    return !stall->is_input && !stall->compiles && stall->state != THREAD_RUNNING;
}

static void find_causes(struct cause_finder *finder)
{
    const struct program *program = finder->program;
    if (!finder->timing)
        return;
    struct idle_time *activity = host_activity(program);
    struct totals *totals = totals_of(program, activity);
    arr_each(pause, activity) {
        const struct step *step = &program->steps[pause->step];
        const struct totals *site = &totals[step->site];
        if (!is_steady_pause(program, pause) || !is_habit(site, &program->sites[step->site].stall) ||
            !is_users_to_change(program, step) || may_be_dispatch(program, step, site))
            continue;
        bool is_input = program->sites[step->site].stall.is_input;
        struct cause *cause = cause_at(finder, step, is_input ? INPUT : HOST_CODE);
        cause->rivalry = ~(uint64_t)step->site << 2; /* It goes with any other fix there. */
        cause->is_afterthought = !is_input;          /* Taking out a wait may be enough to hide it. */
        cause->is_out_of_reach = may_be_meant(&program->sites[step->site].stall);
        /* A thread that feeds nothing, such as a loader's, may have made calls meanwhile. */
        for (const struct step *late = step; late > program->steps && late->begin_ns > pause->start_ns; late--)
            cause_edit(finder, cause, late, CHANGE_NO_STALL);
        cause_count(finder, cause, step, 0, site->idle_ns / site->pauses);
    }
    free(totals);
    arrfree(activity);
}

static void add_sites(const struct time_loss *loss, const struct stall *stall)
{
    if (!stall->stack_id) {
        time_loss_add_site(loss, loss->step, "host", "the host code comes before this");
        finding_mark_part(loss->finding, OPERATION_PAUSE);
        return;
    }
    static const char *const labels[] = {[THREAD_UNKNOWN] = "the time goes here",
                                         [THREAD_RUNNING] = "the thread computes here",
                                         [THREAD_BLOCKED] = "the thread is blocked here"};
    struct site site = site_of_stack(loss->ctx, "host", stall->stack_id, labels[stall->state]);
    struct site_frame innermost = site.at;
    site.at = site.stack[stall->frame];
    site.operation = (struct operation_ref){loss->ctx->trace, loss->step->call_id, .part = OPERATION_PAUSE};
    arrdeln(site.stack, 0, stall->frame);
    arrput(loss->finding->sites, site);
    if (innermost.line != site.at.line || strcmp(or_empty(innermost.file), site.at.file) != 0)
        arrput(loss->finding->sites, site_of_stack(loss->ctx, "inner", stall->stack_id, "most often in this line"));
    if (stall->compiles)
        arrlast(loss->finding->sites).label = "a kernel is compiled and loaded here";
    else if (stall->has_own_line)
        time_loss_add_site(loss, loss->step, "next", "the GPU gets its next work after this");
}

static const char *fix_of(const struct time_loss *loss, const struct stall *stall)
{
    const struct stack *stack = model_stack(loss->ctx->model, stall->stack_id);
    if (stall->compiles)
        return stack_is_in_cudnn_attention(model_stack(loss->ctx->model, loss->step->stack_id))
                   ? "cuDNN's attention is compiled for each new length. Call "
                     "torch.backends.cuda.enable_cudnn_sdp(False), or pad the sequences to a few fixed lengths."
                   : fix_text(FIX_COMPILE_ONCE, loss->language);
    if (stall->state == THREAD_RUNNING && stack_receives_batch(stack))
        return "The loader's workers keep up, but receiving their batches takes this thread's time. Put fewer, "
               "larger tensors in a batch, or set pin_memory=True, so that another thread receives them.";
    if (stall->is_input)
        return stack_is_in_trainer(stack)
                   ? "Raise dataloader_num_workers in the TrainingArguments."
                   : "Raise num_workers in the DataLoader, or make each sample cheaper to load.";
    return stall->state == THREAD_BLOCKED
               ? "Have other threads do this waiting, ahead of the step that needs the result or after it."
               : "Do this work on the GPU or once before the loop, or have other threads do it a step ahead.";
}

static void describe(const struct time_loss *loss)
{
    const struct program *program = loss->replay->program;
    const struct stall *stall = &program->sites[loss->step->site].stall;
    struct idle_time *activity = host_activity(program);
    struct totals *totals = totals_of(program, activity), site = totals[loss->step->site];
    free(totals);
    arrfree(activity);

    struct finding *finding = loss->finding;
    finding->message = format_text(loss->ctx, "the GPU waits for %s, which takes %s a step",
                                   stall->is_input   ? "the data loader"
                                   : stall->compiles ? "a compiler"
                                                     : "host code",
                                   format_duration(site.pause_ns / greater(1, site.loop.iterations - 1)).text);
    finding->fix = fix_of(loss, stall);
    add_sites(loss, stall);
    if (stall->compiles)
        return;
    /* A loader's workers already run during the rest of the step, and other host code does not. */
    int64_t rest_ns =
        greater(1, site.loop.time_ns - greater(site.idle_ns, stall->is_input ? loss->cause->steady_saving_ns : 0));
    int64_t times = ((stall->is_input ? site.loop.time_ns : site.pause_ns) + rest_ns - 1) / rest_ns;
    finding->is_conditional = true;
    finding->is_out_of_reach = may_be_meant(stall);
    if (stall->awaits_batch && loss->cause->steady_saving_ns > site.pause_ns)
        arrput(finding->details, "recording slows the rest of the step, so without it the wait is longer");
    if (may_be_meant(stall))
        arrput(finding->details,
               "conditional: a loop that waits on purpose, for a request or a clock, has nothing to fix");
    arrput(finding->details,
           times > 1 ? format_text(loss->ctx, "conditional: the whole saving needs about %" PRId64 " times the %s",
                                   times, stall->is_input ? "batches a second" : "speed, or that many threads")
                     : "conditional: the saving needs this code to be out of the step's way");
}

const struct rule rule_host_stall = {
    .id = "host-stall",
    .what =
        "In each step, the GPU has nothing to do while the host computes, compiles a kernel, or waits for input.",
    .why =
        "The thread that feeds the GPU can do only one thing at a time, and the GPU soon finishes what is queued.",
    .fix = "Give the data loader more workers, or move the work to other threads, to the GPU or out of the loop.",
    .limits =
        "It takes five pauses of over 250 us before one call, in which the GPU idles for 15% of a loop's "
        "time. Unless the thread is blocked, they must come at least every 50 steps. It blames the line that "
        "most samples show, or else names that call. Baselines and "
        "suppressions go by the call, since samples vary. Only PyTorch's DataLoader is known as a loader. "
        "Any other pause is only a note, unless samples show that the thread computes in it. A pause is taken for "
        "a compiler's if the same line then loads a module. Under 1 ms in the very line of Python that makes the "
        "call, it is taken for the framework's own.",
    .blames_host_code = true,
    .find_causes = find_causes,
    .describe = describe,
};
