#include "advice/pace/pace.h"

#include <math.h>

#include "base/statistics.h"

enum {
    LEAST_PHASE_PERCENT = 5,
    MOST_IDLE_GROWTH = 2
};

const struct paced_process *pace_longest_process(const struct pace *pace)
{
    const struct paced_process *longest = NULL;
    arr_each(process, pace->processes)
        longest = process->span_ns > (longest ? longest->span_ns : 0) ? process : longest;
    return longest;
}

static int longest_first(const void *left, const void *right)
{
    const struct phase *a = *(const struct phase *const *)left, *b = *(const struct phase *const *)right;
    return a->measured_ns != b->measured_ns ? compare_numbers(&b->measured_ns, &a->measured_ns) : (a > b) - (a < b);
}

const struct phase **pace_main_phases(const struct pace *pace, const struct paced_process *process)
{
    const struct phase **phases = NULL;
    arr_each(index, process->phases) {
        const struct phase *phase = &pace->phases[*index];
        if (phase->measured_ns > 0)
            arrput(phases, phase);
    }
    if (phases)
        qsort(phases, arrlenu(phases), sizeof(const struct phase *), longest_first);
    while (arrlen(phases) > 1 && arrlast(phases)->measured_ns < process->span_ns / 100 * LEAST_PHASE_PERCENT)
        (void)arrpop(phases);
    return phases;
}

void pace_free(struct pace *pace)
{
    arr_each(process, pace->processes) {
        arrfree(process->phases);
        durations_free(&process->durations);
    }
    arrfree(pace->processes);
    arrfree(pace->phases);
    hmfree(pace->index_of_process);
    arena_free(&pace->arena);
}

int64_t phase_step_ns(const struct phase *phase)
{
    return phase->measured_ns / greater(1, phase->measured_count);
}

bool phase_is_timed(const struct phase *phase)
{
    return phase->timed_count && !phase->lacks_times;
}

static double timed_idle_ns(const struct phase *phase)
{
    double idle_ns = 0;
    for (enum idle_cause cause = 0; cause < IDLE_CAUSE_COUNT; cause++)
        idle_ns += (double)phase->idle_ns[cause];
    return idle_ns;
}

/* The GPU is taken to work as long in each step as it does in those that are timed or estimated. */
double phase_busy_share(const struct phase *phase)
{
    double busy_ns = ((double)phase->timed_ns - timed_idle_ns(phase) + (double)phase->estimated_busy_ns) /
                     fmax(1, (double)phase->timed_count + (double)phase->estimated_count);
    return fmin(1, busy_ns * (double)phase->measured_count / (double)greater(1, phase->measured_ns));
}

/* Calls cost about the same between the spells of --light, so much more idle time there lies in host code. */
int64_t phase_idle_ns(const struct phase *phase, enum idle_cause cause)
{
    if (phase->timed_count == phase->measured_count)
        return phase->idle_ns[cause] / greater(1, phase->measured_count);
    double idle_ns = (1 - phase_busy_share(phase)) * (double)phase_step_ns(phase);
    double explained_ns =
        fmin(idle_ns, MOST_IDLE_GROWTH * timed_idle_ns(phase) / fmax(1, (double)phase->timed_count));
    double share = (double)phase->idle_ns[cause] / fmax(1, timed_idle_ns(phase));
    return (int64_t)(share * explained_ns + (cause == IDLE_HOST_CODE ? idle_ns - explained_ns : 0));
}
