#include "advice/pace/estimates.h"

#include "base/hash.h"
#include "base/statistics.h"

enum {
    BLOCKED_NS = 100 * 1000,
    MOST_UNKNOWN_PERCENT = 10 /* Of a stretch's submissions. */
};

static uint64_t key_of(const struct step *step)
{
    return hash_number(step->site, step->object_id);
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

/* The streams count as one queue. Waits for the one that holds most of its work show how far it has really come, so
 * errors in the durations do not add up. */
struct queue {
    const struct program *program;
    struct estimate *estimates;
    struct place_in_queue {
        step_id work;     /* The latest, up to this step. */
        int64_t shift_ns; /* What the queue's was at that work. */
    } * places;
    int64_t free_ns;
    int64_t shift_ns; /* By how much waits have moved its end so far. */
    double *ns_in_stream, all_ns;
};

static bool holds_most_work(const struct queue *queue, const struct step *step)
{
    return 2 * queue->ns_in_stream[step->stream] >= queue->all_ns;
}

/* The step up to which the wait has seen the queue finish, or 0. */
static step_id awaited_by(const struct queue *queue, const struct step *wait)
{
    if (wait->awaits == AWAITS_EVENT)
        return holds_most_work(queue, &queue->program->steps[wait->follows]) ? wait->follows : 0;
    bool awaits_stream = wait->awaits == AWAITS_STREAM || wait->awaits == AWAITS_OWN_END;
    return wait->awaits == AWAITS_CONTEXT || (awaits_stream && holds_most_work(queue, wait))
               ? id_of(queue->program, wait)
               : 0;
}

/* The work was done when the wait returned. If that blocked, it was done no sooner. */
static void correct_by(struct queue *queue, const struct step *wait)
{
    struct place_in_queue *place = &queue->places[queue->places[awaited_by(queue, wait)].work];
    struct estimate *work = &queue->estimates[place->work];
    int64_t done_ns = work->done_ns + queue->shift_ns - place->shift_ns;
    bool has_blocked = wait->return_ns - wait->begin_ns > BLOCKED_NS;
    if (!place->work || (done_ns <= wait->return_ns && !has_blocked))
        return;
    work->done_ns = wait->return_ns;
    queue->free_ns = greater(0, lesser(LATEST_NS, queue->free_ns + wait->return_ns - done_ns));
    queue->shift_ns = greater(-LATEST_NS, lesser(LATEST_NS, queue->shift_ns + wait->return_ns - done_ns));
    place->shift_ns = queue->shift_ns;
}

/* A correction may have moved work in front of earlier work. */
static void keep_in_order(const struct program *program, struct estimate *estimates)
{
    int64_t next_ns = INT64_MAX;
    for (step_id id = (step_id)arrlen(program->steps) - 1; id > 0; id--) {
        if (!step_runs_on_gpu(&program->steps[id]))
            continue;
        struct estimate *own = &estimates[id];
        own->done_ns = lesser(own->done_ns, next_ns);
        own->start_ns = next_ns = lesser(own->start_ns, own->done_ns);
    }
}

struct estimate *durations_apply(struct durations *durations, const struct program *program, int64_t free_ns)
{
    size_t count = arrlenu(program->steps);
    struct queue queue = {program, xcalloc(count, sizeof *queue.estimates), xcalloc(count, sizeof *queue.places),
                          free_ns, .ns_in_stream = xcalloc(arrlenu(program->streams), sizeof *queue.ns_in_stream)};
    int64_t submitted = 0, unknown = 0;
    steps_each(step, program) {
        step_id id = id_of(program, step);
        queue.places[id] =
            (struct place_in_queue){step_runs_on_gpu(step) ? id : queue.places[id - 1].work, queue.shift_ns};
        if (step_runs_on_gpu(step)) {
            double work_ns = (double)hmget(durations->ns_of_work, key_of(step)) * durations->overlap;
            struct estimate *own = &queue.estimates[id];
            own->start_ns = greater(queue.free_ns, step->begin_ns);
            own->done_ns = queue.free_ns = lesser(LATEST_NS, own->start_ns + (int64_t)work_ns);
            queue.ns_in_stream[step->stream] += work_ns;
            queue.all_ns += work_ns;
            submitted++;
            unknown += work_ns == 0;
        }
        if (step->awaits)
            correct_by(&queue, step);
    }
    keep_in_order(program, queue.estimates);
    free(queue.places);
    free(queue.ns_in_stream);
    if (unknown * 100 <= submitted * MOST_UNKNOWN_PERCENT)
        return queue.estimates;
    free(queue.estimates);
    return NULL;
}

void durations_free(struct durations *durations)
{
    hmfree(durations->ns_of_work);
}
