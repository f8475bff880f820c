/* Each line is estimated by itself. A line that ran only in a spell, as those that set a program up do, then counts
 * once, and a line that no spell saw does not keep the rest from being estimated. */
#include "advice/untimed.h"

#include <math.h>

#include "base/statistics.h"

enum {
    FEWEST_REPEATS = 3 /* Outside a loop, before a loss is taken to come again. */
};

struct untimed_site {
    int64_t count;
    double host_ns;
    bool is_handed_over;
};

void untimed_add(struct untimed_calls *calls, const struct program *program)
{
    struct untimed_site *sites = hmget(calls->processes, program->process->id);
    for (ptrdiff_t i = 0; i < arrlen(program->sites); i++) {
        if (i == arrlen(sites))
            arrput(sites, (struct untimed_site){0});
        sites[i].count += program->sites[i].count;
        sites[i].host_ns += program->sites[i].host_ns;
    }
    hmput(calls->processes, program->process->id, sites);
}

static int32_t count_in(const struct program *program, ptrdiff_t site)
{
    return site < arrlen(program->sites) ? program->sites[site].count : 0;
}

/* Of those that have a fair number of the site's calls, the one in which they took the most similar time. */
static struct site_facts *closest_to(const struct untimed_site *untimed, ptrdiff_t index, struct program **timed)
{
    int64_t most = 1;
    arr_each(program, timed)
        most = greater(most, count_in(*program, index));
    struct site_facts *closest = NULL;
    double least = INFINITY;
    arr_each(program, timed) {
        if (2 * (int64_t)count_in(*program, index) < most)
            continue;
        struct site_facts *site = &(*program)->sites[index];
        double distance = fabs(site->host_ns / site->count - untimed->host_ns / (double)untimed->count);
        closest = distance <= least ? site : closest;
        least = fmin(least, distance);
    }
    return closest;
}

void untimed_hand_over(struct untimed_calls *calls, struct program **timed)
{
    struct untimed_site *sites = timed ? hmget(calls->processes, timed[0]->process->id) : NULL;
    arr_each(untimed, sites) {
        struct site_facts *site = untimed->count ? closest_to(untimed, untimed - sites, timed) : NULL;
        if (site) {
            site->untimed_count += untimed->count;
            *untimed = (struct untimed_site){.is_handed_over = true};
        }
    }
}

bool untimed_are_handed_over(struct untimed_calls *calls, const struct program *program, int32_t site)
{
    const struct untimed_site *sites = hmget(calls->processes, program->process->id);
    return site < arrlen(sites) && sites[site].is_handed_over;
}

void untimed_free(struct untimed_calls *calls)
{
    for (ptrdiff_t i = 0; i < hmlen(calls->processes); i++)
        arrfree(calls->processes[i].value);
    hmfree(calls->processes);
}

/* What a line loses while its loop warms up does not come again. */
struct recurrence recurrence_of(const struct program *program, const struct cause *cause)
{
    int32_t index = program->steps[cause->blamed].site;
    const struct site_facts *site = &program->sites[index];
    if (!site->untimed_count)
        return (struct recurrence){0};
    double steady_calls = 0, repeats = 0;
    steps_each(step, program)
        steady_calls += step->site == index && step->phase;
    arr_each(occurrence, cause->occurrences)
        repeats += steady_calls > 0 ? program->steps[occurrence->step].phase != 0 : cause->count >= FEWEST_REPEATS;
    double times = (double)site->untimed_count / (steady_calls > 0 ? steady_calls : site->count);
    double repeating = repeats / (double)greater(1, arrlen(cause->occurrences));
    double share = cause->phase && cause->saving_ns >= LEAST_SAVING_NS
                       ? (double)cause->steady_saving_ns / (double)cause->saving_ns
                       : repeating;
    return (struct recurrence){times * share, times, (int64_t)(times * repeating * (double)cause->count)};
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
    arr_each(site, program->sites)
        count += (double)site->untimed_count;
    return count / (double)arrlen(program->steps);
}
