/* The loops of a process, and the time of their iterations. */
#include <inttypes.h>

#include "advice/pace/loops.h"
#include "advice/pace/paced_stretch.h"
#include "advice/pace/stalls.h"
#include "base/statistics.h"

enum {
    MOST_NESTING = 4,
    INTERLUDE_LENGTHS = 8, /* An iteration with so many times the usual calls holds another phase. */
    FEWEST_EARLY = 3       /* Warm-up is looked for in these first iterations, or in the first tenth. */
};

/* The idle time in host code before one site, in one phase. */
struct host_code {
    int64_t key;
    int64_t phase, idle_ns;
    step_id step;
};

static const char *line_of(const struct paced_stretch *stretch, const char *prefix, const struct frame *frame)
{
    return frame && frame->at.file && frame->at.line ? arena_format(&stretch->pace->arena, "%s%s:%" PRId64, prefix,
                                                                    path_base(frame->at.file), frame->at.line)
                                                     : NULL;
}

static const char *place_of(const struct paced_stretch *stretch, const char *prefix, step_id id)
{
    const struct program *program = stretch->program;
    return line_of(stretch, prefix, stack_site(model_stack(program->model, program->steps[id].stack_id)));
}

/* When each iteration starts, as an stb_ds array. Work in several streams need not start in the order of its calls,
 * and no time may count twice. */
static int64_t *starts_of(const struct paced_stretch *stretch, const struct loop *loop)
{
    int64_t *starts = NULL;
    arr_each(mark, loop->marks)
        arrput(starts, times_of(stretch, *mark).start_ns);
    if (starts)
        qsort(starts, arrlenu(starts), sizeof *starts, compare_numbers);
    return starts;
}

/* A slow iteration near the start is warm-up, and so are those before it. */
static ptrdiff_t count_warm_up(const int64_t *starts)
{
    ptrdiff_t count = arrlen(starts) - 1, warm_up = 0;
    int64_t *durations = NULL;
    for (ptrdiff_t i = 0; i < count; i++)
        arrput(durations, starts[i + 1] - starts[i]);
    int64_t usual_ns = median_of(&durations, 0);
    for (ptrdiff_t i = 0; i < lesser(count / 2, greater(FEWEST_EARLY, count / 10)); i++) {
        int64_t duration_ns = starts[i + 1] - starts[i];
        bool is_slow =
            i == warm_up ? duration_ns > usual_ns * 3 / 2 : i < FEWEST_EARLY && duration_ns > usual_ns * 2;
        warm_up = is_slow ? i + 1 : warm_up;
    }
    return warm_up;
}

static const struct idle_time *first_idle_after(const struct idle_time *all, int64_t time_ns)
{
    ptrdiff_t first = 0;
    for (ptrdiff_t end = arrlen(all); first < end;) {
        ptrdiff_t middle = (first + end) / 2;
        if (all[middle].end_ns <= time_ns)
            first = middle + 1;
        else
            end = middle;
    }
    return all + first;
}

static void mark_as_steady(const struct paced_stretch *stretch, const struct phase *phase, const step_id *mark)
{
    stretch->program->steps[mark[0]].begins_iteration = true;
    for (step_id id = mark[0]; id < mark[1]; id++)
        stretch->program->steps[id].phase = (int32_t)(phase - stretch->pace->phases) + 1;
}

static void measure_iteration(const struct paced_stretch *stretch, struct phase *phase, const step_id *mark,
                              int64_t start_ns, int64_t end_ns)
{
    const struct program *program = stretch->program;
    phase->measured_count++;
    phase->measured_ns = add_saturated(phase->measured_ns, end_ns - start_ns);
    phase->timed_count += program->is_timed;
    phase->timed_ns = add_saturated(phase->timed_ns, program->is_timed ? end_ns - start_ns : 0);
    phase->estimated_count += stretch->estimates != NULL;
    for (step_id id = mark[0]; stretch->estimates && id < mark[1]; id++)
        phase->estimated_busy_ns = add_saturated(phase->estimated_busy_ns,
                                                 stretch->estimates[id].done_ns - stretch->estimates[id].start_ns);
    for (const struct step *step = &program->steps[mark[0]]; step < &program->steps[mark[1]]; step++) {
        int64_t work_ns = step_has_times(step) ? step->done_ns - step->start_ns : 0;
        if (step->route == ROUTE_UPLOAD || step->route == ROUTE_DOWNLOAD)
            phase->copy_ns = add_saturated(phase->copy_ns, work_ns);
        else if (step_is_collective(step))
            phase->collective_ns = add_saturated(phase->collective_ns, work_ns);
        else
            phase->other_work_ns = add_saturated(phase->other_work_ns, work_ns);
    }
    for (const struct idle_time *idle = stretch->idle ? first_idle_after(stretch->idle, start_ns) : NULL;
         idle && idle < stretch->idle + arrlen(stretch->idle) && idle->start_ns < end_ns; idle++) {
        int64_t idle_ns = lesser(idle->end_ns, end_ns) - greater(idle->start_ns, start_ns);
        phase->idle_ns[idle->cause] = add_saturated(phase->idle_ns[idle->cause], idle_ns);
        if (idle->cause == IDLE_HOST_CODE) {
            int64_t index = phase - stretch->pace->phases, key = index << 32 | program->steps[idle->step].site;
            struct host_code sum = {key, index, add_saturated(hmgets(*stretch->host_code, key).idle_ns, idle_ns),
                                    idle->step};
            hmputs(*stretch->host_code, sum);
        }
    }
}

/* Sets a loader's share apart, and names the line that has the most of the rest. */
static void explain_host_code(const struct paced_stretch *stretch, const struct host_code *code)
{
    const struct program *program = stretch->program;
    const struct step *step = &program->steps[code->step];
    const struct stall *stall = &program->sites[step->site].stall;
    struct phase *phase = &stretch->pace->phases[code->phase];
    int64_t idle_ns = stalled_ns(program, step, code->idle_ns);
    if (stall->is_input) {
        phase->idle_ns[IDLE_HOST_CODE] -= idle_ns;
        phase->idle_ns[IDLE_INPUT] = add_saturated(phase->idle_ns[IDLE_INPUT], idle_ns);
        return;
    }
    const char *place =
        stall->stack_id
            ? line_of(stretch, "at ", &model_stack(program->model, stall->stack_id)->frames[stall->frame])
            : place_of(stretch, "before ", code->step);
    if (!strcmp(or_empty(place), or_empty(phase->host_code_place))) {
        phase->host_code_ns = add_saturated(phase->host_code_ns, idle_ns);
    } else if (idle_ns > phase->host_code_ns) {
        phase->host_code_place = place;
        phase->host_code_ns = idle_ns;
    }
}

static struct phase *phase_of(const struct paced_stretch *stretch, const struct loop *loop)
{
    struct pace *pace = stretch->pace;
    arr_each(index, stretch->process->phases)
        if (pace->phases[*index].marker == loop->marker)
            return &pace->phases[*index];
    arrput(stretch->process->phases, arrlen(pace->phases));
    arrput(pace->phases,
           ((struct phase){stretch->process - pace->processes, .place = place_of(stretch, "", loop->marks[0]),
                           .marker = loop->marker, .stack_id = stretch->program->steps[loop->marks[0]].stack_id}));
    return &arrlast(pace->phases);
}

static bool is_interlude(int64_t length, int64_t usual_length)
{
    return length > INTERLUDE_LENGTHS * (usual_length + 2);
}

/* At the edge of a spell, the clock changes between the GPU's and an estimate or the host's. The iteration across
 * the edge takes up the difference, so that the sum of all is right. */
static void bridge_stretches(const struct paced_stretch *stretch, struct phase *phase, const struct loop *loop,
                             const int64_t *starts, int64_t length)
{
    int64_t calls = stretch->process->calls, distance = calls + loop->marks[0] - phase->last_mark.call;
    if (phase->last_mark.window == stretch->program->window && phase->last_mark.call <= calls &&
        !is_interlude(distance, length)) {
        /* A spell may have too few marks to show the loop. */
        int64_t iterations = greater(1, (distance + length / 2) / greater(1, length));
        phase->count += iterations - 1;
        phase->measured_count += iterations;
        int64_t time_ns = starts[0] - phase->last_mark.start_ns;
        phase->measured_ns = add_saturated(phase->measured_ns, time_ns);
        /* The next was queued all that time, so the GPU never ran dry. */
        if (stretch->program->steps[loop->marks[0]].begin_ns + greater(0, time_ns) < starts[0]) {
            phase->estimated_count += iterations;
            phase->estimated_busy_ns = add_saturated(phase->estimated_busy_ns, time_ns);
        }
    }
    phase->last_mark.call = calls + arrlast(loop->marks);
    phase->last_mark.start_ns = arrlast(starts);
    phase->last_mark.window = stretch->program->window;
}

static void add_loop(const struct paced_stretch *stretch, const struct loop *loop, int64_t length)
{
    struct pace *pace = stretch->pace;
    struct phase *phase = phase_of(stretch, loop);
    int64_t *starts = starts_of(stretch, loop);
    ptrdiff_t warm_up = phase->count ? 0 : count_warm_up(starts);
    phase->count += arrlen(loop->marks);
    phase->warm_up_count += warm_up;
    phase->lacks_times |= !stretch->program->is_timed && !stretch->program->is_between_spells;
    for (ptrdiff_t i = 0; i + 1 < arrlen(starts); i++) {
        if (i >= warm_up && is_interlude(loop->marks[i + 1] - loop->marks[i], length))
            continue;
        if (i < warm_up)
            phase->warm_up_ns = add_saturated(phase->warm_up_ns, starts[i + 1] - starts[i]);
        else
            measure_iteration(stretch, phase, loop->marks + i, starts[i], starts[i + 1]);
        /* A replay shows too little of what a spell's first iteration loses, and that would be multiplied. */
        if (i >= greater(warm_up, stretch->program->has_spells))
            mark_as_steady(stretch, phase, loop->marks + i);
        if (pace->course && !phase->is_nested)
            course_add_steps(pace->course,
                             (struct course_steps){starts[i], starts[i + 1], 1, (int32_t)phase->process,
                                                   (int32_t)(phase - pace->phases), i < warm_up});
    }
    if (stretch->program->has_spells)
        bridge_stretches(stretch, phase, loop, starts, length);
    arrfree(starts);
}

/* A spell that is shorter than three steps shows only a loop inside them, such as that over a model's layers. The
 * time between the spells is longer. Frees `found` if it lies inside another loop. */
static struct loop outermost_of(const struct paced_stretch *stretch, struct loop found, step_id first, step_id end)
{
    struct loop fresh = loop_find(stretch->program, first, end, NULL);
    if (!fresh.marks || !loop_holds(&fresh, &found)) {
        arrfree(fresh.marks);
        return found;
    }
    struct phase *inner = phase_of(stretch, &found);
    inner->is_nested = true;
    if (stretch->pace->course)
        course_forget_phase(stretch->pace->course, (int32_t)(inner - stretch->pace->phases));
    arrfree(found.marks);
    return fresh;
}

static struct loop next_loop(const struct paced_stretch *stretch, step_id first, step_id end)
{
    uint32_t *known = NULL;
    arr_each(index, stretch->process->phases)
        if (!stretch->pace->phases[*index].is_nested)
            arrput(known, stretch->pace->phases[*index].marker);
    struct loop loop = loop_find(stretch->program, first, end, known);
    if (loop.marks && known && stretch->program->is_between_spells)
        loop = outermost_of(stretch, loop, first, end);
    arrfree(known);
    return loop;
}

// NOLINTNEXTLINE(misc-no-recursion): `depth` bounds it.
static void find_phases(const struct paced_stretch *stretch, step_id first, step_id end, int depth)
{
    if (end - first < FEWEST_ITERATIONS || depth == MOST_NESTING)
        return;
    struct loop loop = next_loop(stretch, first, end);
    if (!loop.marks)
        return;
    int64_t length = loop_length(&loop);
    add_loop(stretch, &loop, length);
    /* The marker may lie anywhere in its iteration. */
    find_phases(stretch, first, (step_id)(loop.marks[0] - length + 1), depth + 1);
    for (const step_id *mark = loop.marks; mark < &arrlast(loop.marks); mark++)
        if (is_interlude(mark[1] - mark[0], length))
            find_phases(stretch, (step_id)(mark[0] + length), (step_id)(mark[1] - length + 1), depth + 1);
    find_phases(stretch, (step_id)(arrlast(loop.marks) + length), end, depth + 1);
    arrfree(loop.marks);
}

void phases_add_stretch(struct paced_stretch *stretch, const struct idle_time *activity)
{
    struct host_code *host_code = NULL;
    stretch->host_code = &host_code;
    find_phases(stretch, 1, (step_id)arrlen(stretch->program->steps), 0);
    arr_each(index, stretch->process->phases) {
        struct phase *phase = &stretch->pace->phases[*index];
        if (phase->is_nested)
            phase->measured_count = phase->measured_ns = 0;
    }
    if (activity)
        stalls_blame(stretch->program, activity);
    for (ptrdiff_t i = 0; i < hmlen(host_code); i++)
        explain_host_code(stretch, &host_code[i]);
    hmfree(host_code);
    stretch->host_code = NULL;
}
