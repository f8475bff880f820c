#include "advice/pace/stalls.h"

#include "base/hash.h"
#include "base/statistics.h"
#include "trace/frameworks.h"

/* One line, in the pauses before one site. */
struct suspect {
    uint64_t key;
    int32_t site;
    struct stall stall;
    int64_t sampled_ns, running_ns, blocked_ns;
    int64_t example_ns; /* Of the stack that is shown. */
};

struct tally {
    struct suspect *suspects; /* An stb_ds map. */
    struct number_entry *ns_of_stack, *ns_of_site;
};

/* The outermost line of the user's that does not also lead to the next call. That is the loop's own statement,
 * however the time is spread over the functions below it. NULL if there is none. */
static const struct frame *parting_line(const struct stack *sampled, const struct stack *next)
{
    for (ptrdiff_t i = arrlen(sampled->frames); i-- > 0;) {
        const struct frame *frame = &sampled->frames[i];
        if (frame->origin == ORIGIN_OWN && frame->at.line && !stack_has_line(next, frame))
            return frame;
    }
    return NULL;
}

static void add_sample(struct tally *tally, struct program *program, const struct step *step,
                       const struct host_sample *sample)
{
    const struct stack *stack = model_stack(program->model, sample->stack_id);
    const struct frame *parting = parting_line(stack, model_stack(program->model, step->stack_id));
    const struct frame *line = parting ? parting : stack_site(stack);
    bool is_input = stack_loads_data(stack);
    /* A native stack that ends before it reaches the user's code says only whether the thread ran. */
    line = line && line->origin == ORIGIN_OWN && line->at.line && line->at.file ? line : NULL;
    uint64_t key = hash_number(2 * (uint64_t)step->site + is_input, line ? line->at.line : 0);
    key = hash_text(key, line ? line->at.file : NULL);
    struct suspect suspect = hmgets(tally->suspects, key);
    suspect.key = key;
    suspect.site = step->site;
    suspect.sampled_ns += sample->duration_ns;
    suspect.running_ns += sample->state == THREAD_RUNNING ? sample->duration_ns : 0;
    suspect.blocked_ns += sample->state == THREAD_BLOCKED ? sample->duration_ns : 0;

    uint64_t stack_key = hash_number(key, sample->stack_id);
    int64_t stack_ns = hmget(tally->ns_of_stack, stack_key) + sample->duration_ns;
    if (stack_ns > suspect.example_ns) {
        suspect.example_ns = stack_ns;
        suspect.stall = (struct stall){line ? sample->stack_id : 0,
                                       line ? (int32_t)(line - stack->frames) : 0,
                                       .is_input = is_input,
                                       .awaits_batch = stack_awaits_batch(stack),
                                       .compiles = step->loads_code && line && !parting && !is_input,
                                       .has_own_line = line && parting};
    }
    int64_t site_ns = hmget(tally->ns_of_site, step->site) + sample->duration_ns;
    hmput(tally->ns_of_stack, stack_key, stack_ns);
    hmput(tally->ns_of_site, step->site, site_ns);
    hmputs(tally->suspects, suspect);
}

static void choose(struct tally *tally, struct program *program, const struct suspect *suspect)
{
    struct stall *stall = &program->sites[suspect->site].stall;
    float share = (float)suspect->sampled_ns / (float)hmget(tally->ns_of_site, suspect->site);
    if (share <= stall->share)
        return;
    *stall = suspect->stall;
    stall->share = share;
    stall->state = suspect->running_ns > suspect->sampled_ns / 3 * 2   ? THREAD_RUNNING
                   : suspect->blocked_ns > suspect->sampled_ns / 3 * 2 ? THREAD_BLOCKED
                                                                       : THREAD_UNKNOWN;
}

bool is_steady_pause(const struct program *program, const struct idle_time *time)
{
    const struct step *step = &program->steps[time->step];
    return time->cause == IDLE_HOST_CODE && step->phase && step[-1].phase == step->phase;
}

void stalls_blame(struct program *program, const struct idle_time *activity)
{
    struct tally tally = {0};
    const struct idle_time *pause = activity, *end = activity + arrlen(activity);
    arr_each(sample, program->samples) {
        while (pause < end && pause->end_ns <= sample->time_ns)
            pause++;
        if (pause < end && is_steady_pause(program, pause) && sample->thread == program->steps[pause->step].thread)
            add_sample(&tally, program, &program->steps[pause->step], sample);
    }
    for (ptrdiff_t i = 0; i < hmlen(tally.suspects); i++)
        choose(&tally, program, &tally.suspects[i]);
    hmfree(tally.suspects);
    hmfree(tally.ns_of_stack);
    hmfree(tally.ns_of_site);
}
