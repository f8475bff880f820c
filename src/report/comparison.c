#include "report/comparison.h"

#include <math.h>
#include <stdio.h>

#include "base/hash.h"
#include "base/units.h"
#include "trace/queries/totals.h"

enum {
    MOST_UNTIMED_PERCENT = 1,
    NOISE_PERCENT = 1 /* Of all kernels' old time. One kernel's growth below it exceeds no percentage. */
};

const struct words metric_words = {(const char *const[]){"syncs", "blocking-copies", "pageable-bytes", "launches",
                                                         "idle-share", "step-time", "gpu-time", "kernel-time"},
                                   METRIC_COUNT};

/* 0 for a unit that the metric does not have. A time must name its unit. */
static double scale_of(enum metric metric, const char *unit)
{
    bool is_time = metric >= METRIC_STEP_TIME;
    if (!*unit || !strcmp(unit, "%"))
        return *unit || !is_time;
    char one[32];
    snprintf(one, sizeof one, "1 %s", unit);
    int64_t scale = is_time ? parse_duration(one) : metric == METRIC_PAGEABLE_BYTES ? parse_bytes(one) : 0;
    return scale < 0 ? 0 : (double)scale;
}

const char *comparison_set_limit(struct comparison *comparison, const char *text)
{
    struct arena *arena = &comparison->arena;
    const char *name = arena_format(arena, "%.*s", (int)strcspn(text, "="), text), *amount = text + strlen(name);
    int metric = word_value(&metric_words, name);
    if (metric < 0)
        return arena_format(arena,
                            "unknown metric '%s'; use syncs, blocking-copies, pageable-bytes, launches, "
                            "idle-share, step-time, gpu-time or kernel-time",
                            name);
    char *unit;
    amount += *amount == '=';
    double number = strtod(amount, &unit), scale = scale_of(metric, unit + strspn(unit, " "));
    if (unit == amount || !isfinite(number) || number < 0 || scale == 0)
        return arena_format(arena, "%s takes a growth like 10%% or %s, not '%s'", name,
                            metric >= METRIC_STEP_TIME        ? "2ms"
                            : metric == METRIC_PAGEABLE_BYTES ? "4MiB"
                                                              : "3",
                            amount);
    /* A share grows by points. */
    comparison->limits[metric] = metric == METRIC_IDLE_SHARE
                                     ? (struct growth_limit){true, false, number * 100, amount}
                                     : (struct growth_limit){true, ends_with(unit, "%"), number * scale, amount};
    return NULL;
}

static void add_kernel(struct comparison *comparison, enum run_side side, const struct total *launches)
{
    const char *name = launches->name ? launches->name : "(unnamed)";
    uint64_t key = hash_text(0, name);
    if (!hmget(comparison->kernel_of_name, key)) {
        arrput(comparison->kernels, (struct kernel_change){arena_text(&comparison->arena, name)});
        hmput(comparison->kernel_of_name, key, arrlen(comparison->kernels));
    }
    struct kernel_change *kernel = &comparison->kernels[hmget(comparison->kernel_of_name, key) - 1];
    int64_t ns = launches->gpu_ns > 0 ? launches->gpu_ns : 0,
            *total = &comparison->totals[METRIC_GPU_TIME].values[side];
    kernel->counts[side] += launches->count;
    kernel->time.values[side] = add_saturated(kernel->time.values[side], ns);
    *total = add_saturated(*total, ns);
}

/* Of the main phase of the longest process, or else of its whole run. */
static void read_pace(struct comparison *comparison, enum run_side side, const struct pace *pace)
{
    const struct paced_process *process = pace_longest_process(pace);
    const struct phase **phases = process ? pace_main_phases(pace, process) : NULL;
    bool is_timed = phases ? phase_is_timed(phases[0]) : process && process->busy_ns >= 0;
    double busy = !is_timed ? 0
                  : phases  ? phase_busy_share(phases[0])
                            : (double)process->busy_ns / (double)process->span_ns;
    comparison->totals[METRIC_STEP_TIME].values[side] = phases ? phase_step_ns(phases[0]) : NO_VALUE;
    comparison->totals[METRIC_IDLE_SHARE].values[side] = is_timed ? (int64_t)((1 - busy) * 100 * 100) : NO_VALUE;
    arrfree(phases);
}

void comparison_read(struct comparison *comparison, enum run_side side, struct store *store,
                     const struct pace *pace)
{
    read_pace(comparison, side, pace);
    comparison->has_whole_graphs[side] = has_whole_graphs(store);
    struct timing_coverage launches = count_launches(store);
    comparison->totals[METRIC_SYNCS].values[side] = count_syncs(store);
    comparison->totals[METRIC_BLOCKING_COPIES].values[side] = count_blocking_copies(store);
    comparison->totals[METRIC_PAGEABLE_BYTES].values[side] = count_pageable_bytes(store);
    comparison->totals[METRIC_LAUNCHES].values[side] = launches.calls;
    cursor_each(struct total, kernel, totals_by_kernel(store))
        add_kernel(comparison, side, &kernel);
    if (launches.untimed * 100 > launches.calls * MOST_UNTIMED_PERCENT)
        comparison->totals[METRIC_GPU_TIME].values[side] = NO_VALUE;
}

static double growth_of(const struct figure_change *change)
{
    return change->values[OLD] == NO_VALUE || change->values[NEW] == NO_VALUE
               ? 0
               : (double)change->values[NEW] - (double)change->values[OLD];
}

static void judge(struct comparison *comparison, struct figure_change *change, enum metric metric, double noise)
{
    const struct growth_limit *limit = &comparison->limits[metric];
    double allowed =
        limit->is_percent ? fmax(noise, (double)change->values[OLD] * limit->amount / 100) : limit->amount;
    change->exceeds = limit->is_set && growth_of(change) > fmax(0, allowed);
    comparison->exceeded += change->exceeds;
}

static int largest_first(const void *left, const void *right)
{
    const struct kernel_change *a = left, *b = right;
    const double ours[] = {a->time.exceeds, fabs(growth_of(&a->time)),
                           (double)llabs(a->counts[NEW] - a->counts[OLD])};
    const double theirs[] = {b->time.exceeds, fabs(growth_of(&b->time)),
                             (double)llabs(b->counts[NEW] - b->counts[OLD])};
    for (size_t i = 0; i < COUNT_OF(ours); i++)
        if (ours[i] != theirs[i])
            return ours[i] > theirs[i] ? -1 : 1;
    return strcmp(a->name, b->name);
}

const char *comparison_finish(struct comparison *comparison)
{
    const int64_t *times = comparison->totals[METRIC_GPU_TIME].values;
    for (enum metric metric = 0; metric < METRIC_KERNEL_TIME; metric++)
        judge(comparison, &comparison->totals[metric], metric, 0);
    arr_each(kernel, comparison->kernels) {
        for (enum run_side side = OLD; side <= NEW; side++)
            kernel->time.values[side] = times[side] == NO_VALUE ? NO_VALUE : kernel->time.values[side];
        judge(comparison, &kernel->time, METRIC_KERNEL_TIME, (double)times[OLD] * NOISE_PERCENT / 100);
    }
    if (comparison->kernels)
        qsort(comparison->kernels, arrlenu(comparison->kernels), sizeof *comparison->kernels, largest_first);
    const int64_t *steps = comparison->totals[METRIC_STEP_TIME].values,
                  *idle = comparison->totals[METRIC_IDLE_SHARE].values;
    if (comparison->limits[METRIC_STEP_TIME].is_set && (steps[OLD] == NO_VALUE || steps[NEW] == NO_VALUE))
        return arena_format(&comparison->arena,
                            "the %s trace has no repeating steps, so the limit on step-time cannot be judged",
                            steps[OLD] == NO_VALUE ? "old" : "new");
    if (comparison->limits[METRIC_IDLE_SHARE].is_set && (idle[OLD] == NO_VALUE || idle[NEW] == NO_VALUE))
        return arena_format(&comparison->arena,
                            "the %s trace lacks GPU times, so the limit on idle-share cannot be judged",
                            idle[OLD] == NO_VALUE ? "old" : "new");
    const bool *whole = comparison->has_whole_graphs;
    if (comparison->limits[METRIC_KERNEL_TIME].is_set && (whole[OLD] || whole[NEW]))
        return arena_format(
            &comparison->arena,
            "the %s trace times its graphs as a whole, so the limit on kernel-time cannot be judged",
            whole[OLD] ? "old" : "new");
    bool limits_time = comparison->limits[METRIC_GPU_TIME].is_set || comparison->limits[METRIC_KERNEL_TIME].is_set;
    if (!limits_time || (times[OLD] != NO_VALUE && times[NEW] != NO_VALUE))
        return NULL;
    return arena_format(&comparison->arena, "the %s trace lacks GPU times, so a limit on time cannot be judged",
                        times[OLD] == NO_VALUE ? "old" : "new");
}

void comparison_free(struct comparison *comparison)
{
    arrfree(comparison->kernels);
    hmfree(comparison->kernel_of_name);
    arena_free(&comparison->arena);
}
