/* Loops nest, so several pieces of work come at regular distances: one for each layer of a model, one for each
 * step, and one for each time that the loss is logged. The step is the shortest of those that comes back to the
 * same memory, since each layer has weights of its own. */
#include "advice/pace/loops.h"

#include "base/map.h"
#include "base/statistics.h"

enum {
    MOST_CANDIDATES = 24,
    PAIRS_COMPARED = 3,
    SLACK_CALLS = 2
};

static const double IRREGULARITY = 1.25, LEAST_COVERAGE = 0.8, SHARING_SLACK = 0.1, LEAST_SHARING = 0.6;

struct candidate {
    struct loop loop;
    int64_t count;
    step_id first, last;
    bool is_known, is_annotated;
    int64_t length, covered; /* In calls: of a usual iteration, and of all that are like it. */
    int64_t exact;           /* Of those that have just the usual length. */
    double sharing;
};

int64_t loop_length(const struct loop *loop)
{
    int64_t *lengths = NULL;
    for (ptrdiff_t i = 1; i < arrlen(loop->marks); i++)
        arrput(lengths, loop->marks[i] - loop->marks[i - 1]);
    return median_of(&lengths, 0);
}

bool loop_holds(const struct loop *outer, const struct loop *inner)
{
    int64_t *counts = NULL;
    const step_id *mark = inner->marks, *end = inner->marks + arrlen(inner->marks);
    for (ptrdiff_t i = 1; i < arrlen(outer->marks); i++) {
        int64_t count = 0;
        for (; mark < end && *mark < outer->marks[i]; mark++)
            count += *mark >= outer->marks[i - 1];
        arrput(counts, count);
    }
    return median_of(&counts, 0) > 1;
}

static int64_t reach_in_calls(const struct candidate *candidate)
{
    return (int64_t)(candidate->last - candidate->first) * candidate->count / greater(1, candidate->count - 1);
}

static int likeliest_first(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    const int64_t ours[] = {a->is_known, a->is_annotated, reach_in_calls(a), b->first};
    const int64_t theirs[] = {b->is_known, b->is_annotated, reach_in_calls(b), a->first};
    size_t i = 0;
    while (i + 1 < COUNT_OF(ours) && ours[i] == theirs[i])
        i++;
    return compare_numbers(&theirs[i], &ours[i]);
}

static struct candidate *count_markers(const struct program *program, step_id first, step_id end,
                                       const uint32_t *known)
{
    struct candidate *all = NULL;
    struct number_entry *index_of = NULL;
    for (step_id id = first; id < end; id++) {
        const struct step *step = &program->steps[id];
        if (!step->marker)
            continue;
        int64_t index = hmget(index_of, step->marker);
        if (!all || !index) {
            arrput(all, ((struct candidate){{step->marker}, .first = id, .is_annotated = step->opens_range}));
            hmput(index_of, step->marker, index = arrlen(all));
        }
        all[index - 1].count++;
        all[index - 1].last = id;
    }
    arr_each(marker, all ? known : NULL)
        if (hmget(index_of, *marker))
            all[hmget(index_of, *marker) - 1].is_known = true;
    hmfree(index_of);
    return all;
}

/* Markers that come equally often mostly belong to one loop, so one speaks for them. */
static struct candidate *list_candidates(const struct program *program, step_id first, step_id end,
                                         const uint32_t *known)
{
    struct candidate *all = count_markers(program, first, end, known), *chosen = NULL;
    struct number_entry *has_count = NULL, *index_of = NULL;
    if (all)
        qsort(all, arrlenu(all), sizeof *all, likeliest_first);
    arr_each(candidate, all) {
        if (candidate->count < (candidate->is_known ? 2 : FEWEST_ITERATIONS) ||
            hmget(has_count, candidate->count) || arrlen(chosen) == MOST_CANDIDATES)
            continue;
        arrput(chosen, *candidate);
        hmput(has_count, candidate->count, true);
        hmput(index_of, candidate->loop.marker, arrlen(chosen));
    }
    for (step_id id = first; chosen && id < end; id++) {
        int64_t index = hmget(index_of, program->steps[id].marker);
        if (index)
            arrput(chosen[index - 1].loop.marks, id);
    }
    hmfree(has_count);
    hmfree(index_of);
    arrfree(all);
    return chosen;
}

static void measure_coverage(struct candidate *candidate)
{
    const step_id *marks = candidate->loop.marks;
    candidate->length = loop_length(&candidate->loop);
    candidate->covered = candidate->exact = candidate->length; /* The last iteration has no end. */
    double usual = (double)candidate->length;
    for (ptrdiff_t i = 1; i < arrlen(marks); i++) {
        int64_t length = marks[i] - marks[i - 1];
        if ((double)length <= usual * IRREGULARITY + SLACK_CALLS &&
            (double)length >= usual / IRREGULARITY - SLACK_CALLS)
            candidate->covered += length;
        candidate->exact += length == candidate->length ? length : 0;
    }
}

/* The share of an iteration's addresses that the one before it has too. */
static double shared_addresses(const struct program *program, const step_id marks[3])
{
    enum {
        IN_EARLIER = 1,
        COUNTED
    };
    struct number_entry *seen = NULL;
    int64_t shared = 0, count = 0;
    for (step_id id = marks[0]; id < marks[2]; id++) {
        arr_each(span, program->steps[id].reach ? program->steps[id].reach->spans : NULL) {
            int64_t state = hmget(seen, span->start);
            count += id >= marks[1] && state != COUNTED;
            shared += id >= marks[1] && state == IN_EARLIER;
            hmput(seen, span->start, id < marks[1] ? IN_EARLIER : COUNTED);
        }
    }
    hmfree(seen);
    return count ? (double)shared / (double)count : 1;
}

static void measure_sharing(const struct program *program, struct candidate *candidate)
{
    ptrdiff_t pairs = arrlen(candidate->loop.marks) - 2;
    for (int i = 1; pairs > 0 && i <= PAIRS_COMPARED; i++)
        candidate->sharing +=
            shared_addresses(program, candidate->loop.marks + pairs * i / (PAIRS_COMPARED + 1)) / PAIRS_COMPARED;
}

/* Work that merely comes often, such as a conversion before each layer, marks no loop. */
static bool is_plausible(const struct candidate *candidate)
{
    double reach = (double)reach_in_calls(candidate);
    return candidate->is_annotated || candidate->is_known || (double)candidate->exact >= LEAST_COVERAGE * reach ||
           (candidate->sharing >= LEAST_SHARING && 2 * (double)candidate->covered >= reach);
}

static bool is_better(const struct candidate *one, const struct candidate *other, double most_sharing)
{
    const int64_t ours[] = {one->is_known,   one->is_annotated,
                            one->length > 1, one->sharing >= most_sharing - SHARING_SLACK,
                            other->length,   one->covered};
    const int64_t theirs[] = {other->is_known,   other->is_annotated,
                              other->length > 1, other->sharing >= most_sharing - SHARING_SLACK,
                              one->length,       other->covered};
    size_t i = 0;
    while (i + 1 < COUNT_OF(ours) && ours[i] == theirs[i])
        i++;
    return ours[i] > theirs[i];
}

struct loop loop_find(const struct program *program, step_id first, step_id end, const uint32_t *known)
{
    struct candidate *candidates = list_candidates(program, first, end, known), *best = NULL;
    int64_t most_covered = 0;
    double most_sharing = 0;
    arr_each(candidate, candidates) {
        measure_coverage(candidate);
        measure_sharing(program, candidate);
        candidate->covered = is_plausible(candidate) ? candidate->covered : 0;
        most_covered = greater(most_covered, candidate->covered);
    }
    arr_each(candidate, candidates) {
        if (!candidate->is_annotated && (double)candidate->covered <= LEAST_COVERAGE * (double)most_covered)
            arrfree(candidate->loop.marks);
        else if (candidate->sharing > most_sharing)
            most_sharing = candidate->sharing;
    }
    arr_each(candidate, candidates)
        if (candidate->loop.marks && (!best || is_better(candidate, best, most_sharing)))
            best = candidate;
    struct loop found = best ? best->loop : (struct loop){0};
    arr_each(candidate, candidates)
        if (candidate != best)
            arrfree(candidate->loop.marks);
    arrfree(candidates);
    return found;
}
