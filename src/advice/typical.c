#include "advice/typical.h"

#include <math.h>

#include "base/statistics.h"

enum {
    MOST_KEPT_STEPS = 8 * STRETCH_STEPS,
    MOST_EXAMPLES = 64
};

static const double TOLERANCE = 0.15;

/* What a site takes of an average step. */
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
    double count = (double)arrlen(program->steps);
    int64_t now_ns = program->steps[1].begin_ns;
    steps_each(step, program) {
        example.costs[step->site].host_ns += (double)greater(0, step->return_ns - now_ns) / count;
        example.costs[step->site].gpu_ns +=
            step_has_times(step) ? (double)(step->done_ns - step->start_ns) / count : 0;
        now_ns = greater(now_ns, step->return_ns);
    }
    example.span_ns = (double)(now_ns - program->steps[1].begin_ns);
    return example;
}

/* How far the other's costs are from the example's, as a share of its time. Below 0 if it cannot stand for the
 * other: a line that it lacks may need an order that its advice takes out, however little that line costs. */
static double distance_to(const struct example *example, const struct example *other)
{
    const struct program *ours = &example->program, *theirs = &other->program;
    bool estimates = theirs->is_between_spells && ours->is_timed;
    if (ours->process != theirs->process || (ours->is_timed != theirs->is_timed && !estimates) ||
        ours->order_incomplete != theirs->order_incomplete || example->span_ns <= 0)
        return -1;
    double difference = 0;
    for (ptrdiff_t i = 1; i < arrlen(theirs->sites); i++) {
        bool has_site = i < arrlen(ours->sites) && ours->sites[i].count;
        if (!has_site && theirs->sites[i].count)
            return -1;
        if (has_site)
            difference += fabs(example->costs[i].host_ns - other->costs[i].host_ns) +
                          (estimates ? 0 : fabs(example->costs[i].gpu_ns - other->costs[i].gpu_ns));
    }
    return difference * (double)arrlen(ours->steps) / example->span_ns;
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

/* Any timed example is better than a replay without times. */
static struct example *closest_timed_to(const struct typical *typical, const struct example *other)
{
    struct example *closest = NULL;
    double least = INFINITY;
    arr_each(example, other->program.is_between_spells ? typical->examples : NULL) {
        double distance = example->program.is_timed ? distance_to(example, other) : -1;
        if (distance >= 0 && distance < least) {
            closest = example;
            least = distance;
        }
    }
    return closest;
}

static void example_free(struct example *example)
{
    program_free(&example->program);
    free(example->costs);
}

static void visit_oldest(struct typical *typical, ptrdiff_t count)
{
    for (struct example *example = typical->examples; example < typical->examples + count; example++) {
        typical->visit(&example->program, typical->data);
        typical->step_count -= arrlen(example->program.steps);
        example_free(example);
    }
    if (count)
        arrdeln(typical->examples, 0, count);
}

/* Frees the other. Work without GPU times runs faster, so there its calls count and not its time. */
static void stand_for(struct example *example, struct example *other)
{
    struct program *ours = &example->program, *theirs = &other->program;
    ours->weight += theirs->weight * (ours->is_timed == theirs->is_timed
                                          ? other->span_ns / example->span_ns
                                          : (double)arrlen(theirs->steps) / (double)arrlen(ours->steps));
    for (ptrdiff_t i = 1; i < lesser(arrlen(theirs->sites), arrlen(ours->sites)); i++)
        ours->sites[i].count_elsewhere += theirs->sites[i].count + theirs->sites[i].count_elsewhere;
    example_free(other);
}

/* A loop may begin between two spells, before any timed stretch has its lines. */
static void take_over_untimed(struct typical *typical, struct example *timed)
{
    for (ptrdiff_t i = arrlen(typical->examples); i-- > 0;) {
        struct example *earlier = &typical->examples[i];
        if (!earlier->program.is_between_spells || distance_to(timed, earlier) < 0)
            continue;
        typical->step_count -= arrlen(earlier->program.steps);
        stand_for(timed, earlier);
        arrdel(typical->examples, i);
    }
}

void typical_add(struct typical *typical, struct program *program)
{
    struct example added = example_of(program);
    struct example *example = closest_timed_to(typical, &added);
    if (example || (example = closest_to(typical, &added))) {
        stand_for(example, &added);
        return;
    }
    if (program->is_timed)
        take_over_untimed(typical, &added);
    arrput(typical->examples, added);
    typical->step_count += arrlen(program->steps);
    while (typical->step_count > MOST_KEPT_STEPS || arrlen(typical->examples) > MOST_EXAMPLES)
        visit_oldest(typical, 1);
}

void typical_finish(struct typical *typical)
{
    visit_oldest(typical, arrlen(typical->examples));
    arrfree(typical->examples);
}
