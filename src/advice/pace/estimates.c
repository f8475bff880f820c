#include "advice/pace/estimates.h"

#include "base/hash.h"
#include "base/statistics.h"

enum {
    MOST_UNKNOWN_PERCENT = 10 /* Of a stretch's submissions. */
};

static uint64_t key_of(const struct step *step)
{
    return hash_number(hash_number(step->site, step->kind), step->object_id);
}

void durations_learn(struct durations *durations, const struct program *program, int64_t busy_ns)
{
    struct sum {
        uint64_t key;
        double ns, count;
    } *sums = NULL;
    double all_ns = 0;
    steps_each(step, program) {
        if (!step_has_times(step))
            continue;
        struct sum sum = hmgets(sums, key_of(step));
        double work_ns = (double)(step->done_ns - step->start_ns);
        hmputs(sums, ((struct sum){key_of(step), sum.ns + work_ns, sum.count + 1}));
        all_ns += work_ns;
    }
    for (ptrdiff_t i = 0; i < hmlen(sums); i++)
        hmput(durations->ns_of_work, sums[i].key, greater(1, (int64_t)(sums[i].ns / sums[i].count)));
    durations->overlap = (double)busy_ns < all_ns ? (double)greater(0, busy_ns) / all_ns : 1;
    hmfree(sums);
}

/* The streams count as one queue. A wait for the one that holds most of its work empties it, so that errors in the
 * durations do not add up. */
struct estimate *durations_apply(struct durations *durations, const struct program *program, int64_t free_ns)
{
    struct estimate *estimates = xcalloc(arrlenu(program->steps), sizeof *estimates);
    double *ns_in_stream = xcalloc(arrlenu(program->streams), sizeof *ns_in_stream), all_ns = 0;
    int64_t submitted = 0, unknown = 0;
    steps_each(step, program) {
        struct estimate *own = &estimates[id_of(program, step)];
        if (step_runs_on_gpu(step)) {
            double work_ns = (double)hmget(durations->ns_of_work, key_of(step)) * durations->overlap;
            own->start_ns = greater(free_ns, step->begin_ns);
            own->done_ns = free_ns = lesser(LATEST_NS, own->start_ns + (int64_t)work_ns);
            ns_in_stream[step->stream] += work_ns;
            all_ns += work_ns;
            submitted++;
            unknown += work_ns == 0;
        }
        bool awaits_stream = step->awaits == AWAITS_STREAM || step->awaits == AWAITS_OWN_END;
        if (step->awaits == AWAITS_CONTEXT || (awaits_stream && 2 * ns_in_stream[step->stream] >= all_ns)) {
            free_ns = lesser(free_ns, step->return_ns);
            *own = (struct estimate){lesser(own->start_ns, free_ns), lesser(own->done_ns, free_ns)};
        }
    }
    free(ns_in_stream);
    if (unknown * 100 <= submitted * MOST_UNKNOWN_PERCENT)
        return estimates;
    free(estimates);
    return NULL;
}

void durations_free(struct durations *durations)
{
    hmfree(durations->ns_of_work);
}
