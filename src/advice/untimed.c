/* The calls from each stack are estimated by themselves. Those that ran only in a spell, as a program's set-up
 * does, then count once, and a line that no spell saw does not keep the rest from being estimated. */
#include "advice/untimed.h"

#include <math.h>

#include "base/hash.h"
#include "base/statistics.h"

enum {
    FEWEST_REPEATS = 3 /* Outside a loop, before a loss is taken to come again. */
};

static uint64_t key_of(const struct step *step)
{
    return hash_number(step->site, step->stack_id);
}

/* A zeroed one if there is none. */
static struct call_group group_in(struct call_group *groups, uint64_t key)
{
    return groups ? hmgets(groups, key) : (struct call_group){0};
}

static void add_calls(struct call_group **groups, struct call_group calls)
{
    struct call_group sum = group_in(*groups, calls.key);
    sum.key = calls.key;
    sum.count += calls.count;
    sum.steady_count += calls.steady_count;
    sum.host_ns += calls.host_ns;
    hmputs(*groups, sum);
}

void untimed_add(struct untimed_calls *calls, struct program *program)
{
    int64_t now_ns = program->steps[1].begin_ns;
    steps_each(step, program) {
        add_calls(&program->groups, (struct call_group){key_of(step), 1, step->phase != 0,
                                                        .host_ns = (double)greater(0, step->return_ns - now_ns)});
        now_ns = greater(now_ns, step->return_ns);
    }
    struct call_group *pending = hmget(calls->processes, program->process->id);
    for (ptrdiff_t i = 0; program->is_between_spells && i < hmlen(program->groups); i++)
        add_calls(&pending, program->groups[i]);
    hmput(calls->processes, program->process->id, pending);
}

/* By how much the pending calls' time on the host differs from what they would take in the timed stretch. A wait
 * costs what the host does after it, so all lines count together. */
static double distance_to(const struct program *timed, const struct call_group *pending)
{
    double distance = 0;
    for (ptrdiff_t i = 0; i < hmlen(pending); i++) {
        struct call_group group = group_in(timed->groups, pending[i].key);
        double call_ns = group.host_ns / (double)greater(1, group.count);
        distance += fabs(pending[i].host_ns - call_ns * (double)pending[i].count);
    }
    return distance;
}

void untimed_hand_over(struct untimed_calls *calls, struct program **timed)
{
    struct call_group *pending = timed ? hmget(calls->processes, timed[0]->process->id) : NULL;
    double *distances = NULL;
    arr_each(program, pending ? timed : NULL)
        arrput(distances, distance_to(*program, pending));
    for (ptrdiff_t i = 0; i < hmlen(pending); i++) {
        ptrdiff_t closest = -1;
        for (ptrdiff_t each = 0; pending[i].count && each < arrlen(distances); each++)
            if (group_in(timed[each]->groups, pending[i].key).count >=
                    lesser(pending[i].count, FEWEST_TIMED_CALLS) &&
                (closest < 0 || distances[each] <= distances[closest]))
                closest = each;
        if (closest < 0)
            continue;
        hmgetp(timed[closest]->groups, pending[i].key)->untimed_count += pending[i].count;
        pending[i] = (struct call_group){pending[i].key};
    }
    arrfree(distances);
}

void untimed_mark(struct untimed_calls *calls, struct program *program)
{
    struct call_group *pending = hmget(calls->processes, program->process->id);
    for (ptrdiff_t i = 0; i < hmlen(program->groups); i++)
        program->groups[i].is_handed_over = !group_in(pending, program->groups[i].key).count;
}

void untimed_free(struct untimed_calls *calls)
{
    for (ptrdiff_t i = 0; i < hmlen(calls->processes); i++)
        hmfree(calls->processes[i].value);
    hmfree(calls->processes);
}

bool untimed_is_handed_over(const struct program *program, const struct step *step)
{
    return group_in(program->groups, key_of(step)).is_handed_over;
}

bool untimed_has_unseen_loop(const struct program *program)
{
    int64_t unseen = 0;
    for (ptrdiff_t i = 0; program->is_between_spells && i < hmlen(program->groups); i++)
        unseen += program->groups[i].is_handed_over ? 0 : program->groups[i].steady_count;
    return 2 * unseen > arrlen(program->steps);
}

/* Sums over occurrences, each weighted by its loss. */
struct mean {
    double weight, untimed, edges;
};

/* What a line loses while its loop warms up does not come again. */
struct recurrence recurrence_of(const struct program *program, const struct cause *cause)
{
    struct mean in_phase = {0}, elsewhere = {0};
    double count = 0;
    arr_each(occurrence, program->groups ? cause->occurrences : NULL) {
        const struct step *step = &program->steps[occurrence->step];
        struct call_group group = group_in(program->groups, key_of(step));
        struct mean *mean = cause->phase && step->phase == cause->phase ? &in_phase : &elsewhere;
        double weight = (double)greater(1, occurrence->bound_ns);
        mean->weight += weight;
        if (group.steady_count ? !step->phase : cause->count < FEWEST_REPEATS)
            continue;
        double examples = (double)(group.steady_count ? group.steady_count : group.count);
        mean->untimed += weight * (double)group.untimed_count / examples;
        mean->edges += weight * ((double)group.count / examples - 1);
        count += (double)group.untimed_count / examples;
    }
    double steady_times = in_phase.untimed / fmax(1, in_phase.weight);
    double steady_share = cause->saving_ns >= LEAST_SAVING_NS
                              ? (double)cause->steady_saving_ns / (double)cause->saving_ns
                              : in_phase.weight / fmax(1, in_phase.weight + elsewhere.weight);
    /* The steps at the edges of a spell are in the steady state too, although the replay cannot show it. */
    return (struct recurrence){
        steady_share * steady_times + (1 - steady_share) * elsewhere.untimed / fmax(1, elsewhere.weight),
        steady_times + program->weight * in_phase.edges / fmax(1, in_phase.weight),
        (int64_t)(count * (double)cause->count / (double)greater(1, arrlen(cause->occurrences)))};
}

double recurrence_of_all(const struct program *program, const struct cause *causes)
{
    double saving_ns = 0, again_ns = 0;
    arr_each(cause, causes) {
        if (!cause->is_advised || cause->is_out_of_reach)
            continue;
        double own_ns = (double)greater(0, greater(cause->saving_ns, cause->last_saving_ns));
        saving_ns += own_ns;
        again_ns += own_ns * recurrence_of(program, cause).of_saving;
    }
    return again_ns / fmax(1, saving_ns);
}

double recurrence_of_calls(const struct program *program)
{
    double count = 0;
    for (ptrdiff_t i = 0; i < hmlen(program->groups); i++)
        count += (double)program->groups[i].untimed_count;
    return count / (double)arrlen(program->steps);
}
