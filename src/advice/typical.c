#include "advice/typical.h"

#include <math.h>

#include "base/statistics.h"

enum {
    MOST_KEPT_STEPS = 8 * STRETCH_STEPS,
    MOST_EXAMPLES = 64
};

static const double TOLERANCE = 0.15;

struct site_costs {
    double host_ns, gpu_ns;
};

struct example {
    struct program program;
    struct site_costs *costs;
    double span_ns;
};

static struct example example_of(const struct program *program)
{
    struct example example = {*program, xcalloc(arrlenu(program->sites), sizeof *example.costs)};
    int64_t now_ns = program->steps[1].begin_ns;
    steps_each(step, program) {
        example.costs[step->site].host_ns += (double)greater(0, step->return_ns - now_ns);
        example.costs[step->site].gpu_ns += step_has_times(step) ? (double)(step->done_ns - step->start_ns) : 0;
        now_ns = greater(now_ns, step->return_ns);
    }
    example.span_ns = (double)(now_ns - program->steps[1].begin_ns);
    return example;
}

/* A line that a stretch lacks may need an order that its advice takes out, however little that line costs. */
static bool has_all_lines(const struct program *ours, const struct program *theirs, int64_t enough_calls)
{
    if (ours->process != theirs->process || ours->order_incomplete != theirs->order_incomplete)
        return false;
    for (ptrdiff_t i = 1; i < arrlen(theirs->sites); i++)
        if ((i < arrlen(ours->sites) ? ours->sites[i].count : 0) < lesser(theirs->sites[i].count, enough_calls))
            return false;
    return true;
}

/* How far the other's costs for each call are from the example's, as a share of its time. Below 0 if it cannot
 * stand for the other. */
static double distance_to(const struct example *example, const struct example *other)
{
    const struct program *ours = &example->program, *theirs = &other->program;
    if (ours->is_timed != theirs->is_timed || ours->is_between_spells != theirs->is_between_spells ||
        example->span_ns <= 0 || !has_all_lines(ours, theirs, 1))
        return -1;
    double difference = 0, scale = (double)arrlen(ours->steps) / (double)arrlen(theirs->steps);
    for (ptrdiff_t i = 1; i < lesser(arrlen(theirs->sites), arrlen(ours->sites)); i++)
        difference += fabs(example->costs[i].host_ns - other->costs[i].host_ns * scale) +
                      fabs(example->costs[i].gpu_ns - other->costs[i].gpu_ns * scale);
    return difference / example->span_ns;
}

/* Each further example of the same lines doubles the tolerance, or a noisy run would be replayed whole. */
static struct example *closest_to(const struct typical *typical, const struct example *other)
{
    struct example *closest = NULL;
    double least = INFINITY, tolerance = TOLERANCE / 2;
    arr_each(example, other->program.has_edges ? typical->examples : NULL) {
        double distance = distance_to(example, other);
        if (distance < 0)
            continue;
        tolerance *= 2;
        closest = distance < least ? example : closest;
        least = fmin(least, distance);
    }
    return least <= tolerance ? closest : NULL;
}

static void example_free(struct example *example)
{
    program_free(&example->program);
    free(example->costs);
}

static void remove_example(struct typical *typical, ptrdiff_t index)
{
    typical->step_count -= arrlen(typical->examples[index].program.steps);
    example_free(&typical->examples[index]);
    arrdel(typical->examples, index);
}

static void hand_over_untimed(struct typical *typical, const struct process_row *process)
{
    struct program **timed = NULL;
    arr_each(example, typical->examples)
        if (example->program.process == process && example->program.is_timed)
            arrput(timed, &example->program);
    untimed_hand_over(&typical->untimed, timed);
    arrfree(timed);
}

static void visit_oldest(struct typical *typical)
{
    struct program *program = &typical->examples->program;
    if (program->has_spells)
        hand_over_untimed(typical, program->process);
    if (program->is_between_spells)
        untimed_mark(&typical->untimed, program);
    typical->visit(program, typical->data);
    remove_example(typical, 0);
}

/* Frees the other. */
static void stand_for(struct example *example, struct example *other)
{
    struct program *ours = &example->program, *theirs = &other->program;
    ours->weight += other->span_ns / example->span_ns;
    for (ptrdiff_t i = 1; i < lesser(arrlen(theirs->sites), arrlen(ours->sites)); i++)
        ours->sites[i].count_elsewhere += theirs->sites[i].count;
    example_free(other);
}

/* A stretch between two spells of --light is replayed only for lines that no timed one has. */
static bool is_covered_by_timed(const struct typical *typical, const struct program *program)
{
    arr_each(example, program->is_between_spells ? typical->examples : NULL)
        if (example->program.is_timed && has_all_lines(&example->program, program, FEWEST_TIMED_CALLS))
            return true;
    return false;
}

/* A loop may begin between two spells, before any timed stretch has its lines. */
static void drop_covered(struct typical *typical)
{
    for (ptrdiff_t i = arrlen(typical->examples); i-- > 0;)
        if (is_covered_by_timed(typical, &typical->examples[i].program))
            remove_example(typical, i);
}

void typical_add(struct typical *typical, struct program *program)
{
    if (program->has_spells)
        untimed_add(&typical->untimed, program);
    struct example added = example_of(program), *example = closest_to(typical, &added);
    if (example) {
        stand_for(example, &added);
    } else {
        arrput(typical->examples, added);
        typical->step_count += arrlen(program->steps);
    }
    if (program->has_spells)
        drop_covered(typical);
    if (program->has_spells && program->is_timed)
        hand_over_untimed(typical, program->process);
    while (typical->step_count > MOST_KEPT_STEPS || arrlen(typical->examples) > MOST_EXAMPLES)
        visit_oldest(typical);
}

void typical_finish(struct typical *typical)
{
    while (arrlen(typical->examples))
        visit_oldest(typical);
    arrfree(typical->examples);
    untimed_free(&typical->untimed);
}
