/* The time from a process's first GPU work to its last, and for how much of that the GPU was busy. */
#include <math.h>

#include "advice/pace/paced_stretch.h"
#include "base/statistics.h"

enum {
    LEAST_KNOWN_PERCENT = 75 /* Of the span, for the busy time to be given. */
};

static int64_t timed_busy_ns(const struct paced_stretch *stretch, struct estimate all)
{
    struct pace *pace = stretch->pace;
    if (pace->course)
        course_add_stretch(pace->course, (int32_t)(stretch->process - pace->processes), stretch->program,
                           stretch->idle, all.start_ns, all.done_ns);
    int64_t busy_ns = all.done_ns - all.start_ns;
    arr_each(idle, stretch->idle)
        busy_ns -= idle->end_ns - idle->start_ns;
    if (stretch->program->has_spells)
        durations_learn(&stretch->process->durations, stretch->program, busy_ns);
    return busy_ns;
}

static int64_t estimated_busy_ns(const struct paced_stretch *stretch)
{
    struct pace *pace = stretch->pace;
    int64_t busy_ns = 0;
    for (ptrdiff_t i = 1; i < arrlen(stretch->program->steps); i++) {
        struct estimate own = stretch->estimates[i];
        busy_ns += own.done_ns - own.start_ns;
        if (pace->course)
            course_add_estimate(pace->course, (int32_t)(stretch->process - pace->processes), own.start_ns,
                                own.done_ns);
    }
    return busy_ns;
}

static int64_t busy_ns_of(const struct paced_process *process)
{
    double known_ns = (double)process->known.span_ns, unknown_ns = (double)process->span_ns - known_ns;
    if (process->lacks_times || known_ns * 100 < (double)process->span_ns * LEAST_KNOWN_PERCENT)
        return -1;
    return add_saturated(process->known.busy_ns,
                         (int64_t)(unknown_ns * (double)process->known.busy_ns / fmax(1, known_ns)));
}

/* Stretches may overlap on the GPU, and what lies between two windows of a recording is not known. */
void span_add_stretch(const struct paced_stretch *stretch)
{
    const struct program *program = stretch->program;
    struct paced_process *process = stretch->process;
    struct estimate all = {INT64_MAX, 0};
    steps_each(step, program) {
        if (program->is_timed ? step_has_times(step) : step_runs_on_gpu(step)) {
            struct estimate own = times_of(stretch, id_of(program, step));
            all = (struct estimate){lesser(all.start_ns, own.start_ns), greater(all.done_ns, own.done_ns)};
        }
    }
    if (all.start_ns > all.done_ns)
        return;
    int64_t span_ns =
        greater(0, all.done_ns - (process->window == program->window ? process->last_ns : all.start_ns));
    process->span_ns = add_saturated(process->span_ns, span_ns);
    if (program->is_timed || stretch->estimates) {
        int64_t busy_ns = program->is_timed ? timed_busy_ns(stretch, all) : estimated_busy_ns(stretch);
        process->known.busy_ns = add_saturated(process->known.busy_ns, lesser(busy_ns, span_ns));
        process->known.span_ns = add_saturated(process->known.span_ns, span_ns);
    } else if (stretch->pace->course) {
        course_add_unknown(stretch->pace->course, (int32_t)(process - stretch->pace->processes), all.start_ns,
                           all.done_ns);
    }
    process->lacks_times |= !program->is_timed && !program->is_between_spells;
    process->busy_ns = busy_ns_of(process);
    process->last_ns = greater(process->last_ns, all.done_ns);
    process->window = program->window;
}
