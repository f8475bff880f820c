#include "advice/pace/course.h"

#include "base/statistics.h"

enum {
    MOST_STEPS = 64 * 1024,
    MOST_IDLE = 256 * 1024,
    FIRST_LIMIT_NS = 1000
};

static int64_t doubled(int64_t limit_ns)
{
    return greater(FIRST_LIMIT_NS, add_saturated(limit_ns, limit_ns));
}

static void merge_or_add(struct course *course, struct course_steps steps)
{
    struct course_steps *last = arrlen(course->steps) ? &arrlast(course->steps) : NULL;
    if (last && last->phase == steps.phase && last->is_warm_up == steps.is_warm_up &&
        last->end_ns == steps.start_ns && steps.end_ns - last->start_ns <= course->merged_ns) {
        last->end_ns = steps.end_ns;
        last->count += steps.count;
    } else {
        arrput(course->steps, steps);
    }
}

/* Steps that do not touch never merge, so it tries only when the count reaches a multiple of the limit. */
void course_add_steps(struct course *course, struct course_steps steps)
{
    ptrdiff_t count = arrlen(course->steps);
    merge_or_add(course, steps);
    if (arrlen(course->steps) == count || arrlen(course->steps) % MOST_STEPS)
        return;
    struct course_steps *all = course->steps;
    int64_t *lengths = NULL;
    arr_each(each, all)
        arrput(lengths, each->end_ns - each->start_ns);
    course->merged_ns = greater(course->merged_ns, multiply_saturated(median_of(&lengths, 0), 4));
    course->steps = NULL;
    arr_each(each, all)
        merge_or_add(course, *each);
    arrfree(all);
}

static void add_idle(struct course *course, struct course_idle idle)
{
    if (idle.end_ns - idle.start_ns >= greater(1, course->least_idle_ns))
        arrput(course->idle, idle);
    while (arrlen(course->idle) > MOST_IDLE) {
        course->least_idle_ns = doubled(course->least_idle_ns);
        ptrdiff_t kept = 0;
        arr_each(each, course->idle)
            if (each->end_ns - each->start_ns >= course->least_idle_ns)
                course->idle[kept++] = *each;
        arrtruncate(course->idle, kept);
    }
}

static void join_pairs(int64_t *sums)
{
    for (size_t i = 0; i < BUSY_BINS; i++)
        sums[i] = 2 * i < BUSY_BINS ? add_saturated(sums[2 * i], sums[2 * i + 1]) : 0;
}

/* The process's bins, wide enough to reach `end_ns`. */
static struct busy_bins *bins_until(struct course *course, int32_t process, int64_t end_ns)
{
    while (arrlen(course->busy) <= process)
        arrput(course->busy, (struct busy_bins){0});
    struct busy_bins *bins = &course->busy[process];
    while (!bins->bin_ns || end_ns / bins->bin_ns >= BUSY_BINS) {
        bins->bin_ns = doubled(bins->bin_ns);
        join_pairs(bins->busy_ns);
        join_pairs(bins->unknown_ns);
    }
    return bins;
}

static void add_time(int64_t *sums, int64_t bin_ns, int64_t start_ns, int64_t end_ns)
{
    for (int64_t now_ns = greater(0, start_ns), part_ns; now_ns < end_ns; now_ns += part_ns) {
        part_ns = lesser(end_ns - now_ns, bin_ns - now_ns % bin_ns);
        sums[now_ns / bin_ns] = add_saturated(sums[now_ns / bin_ns], part_ns);
    }
}

static enum idle_cause cause_of(const struct program *program, const struct idle_time *idle)
{
    bool is_input = program->sites[program->steps[idle->step].site].stall.is_input;
    return idle->cause == IDLE_HOST_CODE && is_input ? IDLE_INPUT : idle->cause;
}

/* Pauses in host code stay apart, since each has a line of its own. */
static bool goes_on(const struct idle_time *idle)
{
    return idle->start_ns == idle[-1].end_ns && idle->cause == idle[-1].cause && idle->cause != IDLE_HOST_CODE;
}

void course_add_stretch(struct course *course, int32_t process, const struct program *program,
                        const struct idle_time *idle, int64_t first_ns, int64_t last_ns)
{
    struct busy_bins *bins = bins_until(course, process, last_ns);
    bins->has_times = true;
    struct blamer blamer = {program, &course->arena};
    int64_t busy_from_ns = first_ns;
    for (ptrdiff_t first = 0, end = 1; first < arrlen(idle); first = end++) {
        while (end < arrlen(idle) && goes_on(&idle[end]))
            end++;
        const struct idle_time *last = &idle[end - 1];
        add_time(bins->busy_ns, bins->bin_ns, busy_from_ns, lesser(idle[first].start_ns, last_ns));
        busy_from_ns = last->end_ns;
        add_idle(course,
                 (struct course_idle){idle[first].start_ns, last->end_ns, blame_idle_time(&blamer, last),
                                      program->steps[last->blamed].call_id, process, cause_of(program, last)});
    }
    add_time(bins->busy_ns, bins->bin_ns, busy_from_ns, last_ns);
    blamer_free(&blamer);
}

void course_add_estimate(struct course *course, int32_t process, int64_t start_ns, int64_t end_ns)
{
    struct busy_bins *bins = bins_until(course, process, end_ns);
    add_time(bins->busy_ns, bins->bin_ns, start_ns, end_ns);
}

void course_add_unknown(struct course *course, int32_t process, int64_t start_ns, int64_t end_ns)
{
    struct busy_bins *bins = bins_until(course, process, end_ns);
    add_time(bins->unknown_ns, bins->bin_ns, start_ns, end_ns);
}

void course_forget_phase(struct course *course, int32_t phase)
{
    ptrdiff_t kept = 0;
    arr_each(steps, course->steps)
        if (steps->phase != phase)
            course->steps[kept++] = *steps;
    arrtruncate(course->steps, kept);
}

void course_free(struct course *course)
{
    arrfree(course->steps);
    arrfree(course->idle);
    arrfree(course->busy);
    arena_free(&course->arena);
}
