#include "advice/pace/pace.h"

#include <inttypes.h>
#include <math.h>

#include "advice/pace/loops.h"
#include "advice/pace/stalls.h"
#include "base/statistics.h"

enum {
    MOST_NESTING = 4,
    INTERLUDE_LENGTHS = 8, /* An iteration with so many times the usual calls holds another phase. */
    FEWEST_EARLY = 3,      /* Warm-up is looked for in these first iterations, or in the first tenth. */
    LEAST_PHASE_PERCENT = 5
};

/* The idle time in host code before one site, in one phase. */
struct host_code {
    int64_t key;
    int64_t phase, idle_ns;
    step_id step;
};

struct paced_stretch {
    struct pace *pace;
    struct program *program;
    struct paced_process *process;
    struct idle_time *idle;
    struct host_code **host_code; /* An stb_ds map. */
};

void pace_begin_trace(struct pace *pace)
{
    hmfree(pace->index_of_process);
    pace->traces++;
}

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

/* The host may run far ahead, so the GPU's clock counts where there is one. */
static int64_t time_of(const struct program *program, step_id id)
{
    const struct step *step = &program->steps[id];
    return program->is_timed && step_has_times(step) ? step->start_ns : step->begin_ns;
}

/* When each iteration starts, as an stb_ds array. Work in several streams need not start in the order of its calls,
 * and no time may count twice. */
static int64_t *starts_of(const struct program *program, const struct loop *loop)
{
    int64_t *starts = NULL;
    arr_each(mark, loop->marks)
        arrput(starts, time_of(program, *mark));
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

static void measure_iteration(const struct paced_stretch *stretch, struct phase *phase, const step_id *mark,
                              int64_t start_ns, int64_t end_ns)
{
    struct program *program = stretch->program;
    phase->measured_count++;
    phase->measured_ns = add_saturated(phase->measured_ns, end_ns - start_ns);
    phase->timed_count += program->is_timed;
    phase->timed_ns = add_saturated(phase->timed_ns, program->is_timed ? end_ns - start_ns : 0);
    program->steps[mark[0]].begins_iteration = true;
    for (struct step *step = &program->steps[mark[0]]; step < &program->steps[mark[1]]; step++) {
        step->phase = (int32_t)(phase - stretch->pace->phases) + 1;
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

static bool is_interlude(const step_id *mark, int64_t usual_length)
{
    return mark[1] - mark[0] > INTERLUDE_LENGTHS * (usual_length + 2);
}

static void add_loop(const struct paced_stretch *stretch, const struct loop *loop, int64_t length)
{
    struct pace *pace = stretch->pace;
    struct phase *phase = phase_of(stretch, loop);
    int64_t *starts = starts_of(stretch->program, loop);
    ptrdiff_t warm_up = phase->count ? 0 : count_warm_up(starts);
    phase->count += arrlen(loop->marks);
    phase->warm_up_count += warm_up;
    phase->lacks_times |= !stretch->program->is_timed && !stretch->program->is_between_spells;
    for (ptrdiff_t i = 0; i + 1 < arrlen(starts); i++) {
        if (i >= warm_up && is_interlude(loop->marks + i, length))
            continue;
        if (i < warm_up)
            phase->warm_up_ns = add_saturated(phase->warm_up_ns, starts[i + 1] - starts[i]);
        else
            measure_iteration(stretch, phase, loop->marks + i, starts[i], starts[i + 1]);
        if (pace->course)
            course_add_steps(pace->course,
                             (struct course_steps){starts[i], starts[i + 1], 1, (int32_t)phase->process,
                                                   (int32_t)(phase - pace->phases), i < warm_up});
    }
    arrfree(starts);
}

// NOLINTNEXTLINE(misc-no-recursion): `depth` bounds it.
static void find_phases(const struct paced_stretch *stretch, step_id first, step_id end, int depth)
{
    if (end - first < FEWEST_ITERATIONS || depth == MOST_NESTING)
        return;
    uint32_t *known = NULL;
    arr_each(index, stretch->process->phases)
        arrput(known, stretch->pace->phases[*index].marker);
    struct loop loop = loop_find(stretch->program, first, end, known);
    arrfree(known);
    if (!loop.marks)
        return;
    int64_t length = loop_length(&loop);
    add_loop(stretch, &loop, length);
    /* The marker may lie anywhere in its iteration. */
    find_phases(stretch, first, (step_id)(loop.marks[0] - length + 1), depth + 1);
    for (const step_id *mark = loop.marks; mark < &arrlast(loop.marks); mark++)
        if (is_interlude(mark, length))
            find_phases(stretch, (step_id)(mark[0] + length), (step_id)(mark[1] - length + 1), depth + 1);
    find_phases(stretch, (step_id)(arrlast(loop.marks) + length), end, depth + 1);
    arrfree(loop.marks);
}

/* Stretches may overlap on the GPU, and what lies between two windows of a recording is not known. */
static void add_span(const struct paced_stretch *stretch)
{
    const struct program *program = stretch->program;
    struct paced_process *process = stretch->process;
    int64_t first_ns = INT64_MAX, last_ns = 0;
    steps_each(step, program) {
        if (program->is_timed ? step_has_times(step) : step_runs_on_gpu(step)) {
            first_ns = lesser(first_ns, time_of(program, id_of(program, step)));
            last_ns = greater(last_ns, program->is_timed ? step->done_ns : step->return_ns);
        }
    }
    if (first_ns > last_ns)
        return;
    if (stretch->pace->course && program->is_timed)
        course_add_stretch(stretch->pace->course, (int32_t)(process - stretch->pace->processes), program,
                           stretch->idle, first_ns, last_ns);
    int64_t busy_ns = last_ns - first_ns;
    arr_each(idle, stretch->idle)
        busy_ns -= idle->end_ns - idle->start_ns;
    int64_t span_ns = greater(0, last_ns - (process->window == program->window ? process->last_ns : first_ns));
    process->span_ns = add_saturated(process->span_ns, span_ns);
    if (program->is_timed)
        process->busy_share = (double)lesser(busy_ns, span_ns) / (double)greater(1, span_ns);
    else
        busy_ns = (int64_t)(process->busy_share * (double)span_ns);
    bool is_known =
        (program->is_timed || (program->is_between_spells && process->busy_share > 0)) && process->busy_ns >= 0;
    process->busy_ns = is_known ? add_saturated(process->busy_ns, lesser(busy_ns, span_ns)) : -1;
    process->last_ns = greater(process->last_ns, last_ns);
    process->window = program->window;
}

void pace_add_stretch(struct pace *pace, struct program *program)
{
    if (!hmget(pace->index_of_process, program->process->id)) {
        arrput(pace->processes,
               ((struct paced_process){program->process->pid, program->process->rank, pace->traces,
                                       program->process->id,
                                       .is_rank = model_is_rank(program->model, program->process->id)}));
        hmput(pace->index_of_process, program->process->id, arrlen(pace->processes));
    }
    struct idle_time *activity = program->is_timed ? host_activity(program) : NULL;
    struct host_code *host_code = NULL;
    struct paced_stretch stretch = {pace, program,
                                    &pace->processes[hmget(pace->index_of_process, program->process->id) - 1],
                                    activity ? idle_times_of(program, activity) : NULL, &host_code};
    find_phases(&stretch, 1, (step_id)arrlen(program->steps), 0);
    if (activity)
        stalls_blame(program, activity);
    for (ptrdiff_t i = 0; i < hmlen(host_code); i++)
        explain_host_code(&stretch, &host_code[i]);
    add_span(&stretch);
    hmfree(host_code);
    arrfree(activity);
    arrfree(stretch.idle);
}

const struct paced_process *pace_longest_process(const struct pace *pace)
{
    const struct paced_process *longest = NULL;
    arr_each(process, pace->processes)
        longest = process->span_ns > (longest ? longest->span_ns : 0) ? process : longest;
    return longest;
}

static int longest_first(const void *left, const void *right)
{
    const struct phase *a = *(const struct phase *const *)left, *b = *(const struct phase *const *)right;
    return a->measured_ns != b->measured_ns ? compare_numbers(&b->measured_ns, &a->measured_ns) : (a > b) - (a < b);
}

const struct phase **pace_main_phases(const struct pace *pace, const struct paced_process *process)
{
    const struct phase **phases = NULL;
    arr_each(index, process->phases) {
        const struct phase *phase = &pace->phases[*index];
        if (phase->measured_ns)
            arrput(phases, phase);
    }
    if (phases)
        qsort(phases, arrlenu(phases), sizeof(const struct phase *), longest_first);
    while (arrlen(phases) > 1 && arrlast(phases)->measured_ns < process->span_ns / 100 * LEAST_PHASE_PERCENT)
        (void)arrpop(phases);
    return phases;
}

void pace_free(struct pace *pace)
{
    arr_each(process, pace->processes)
        arrfree(process->phases);
    arrfree(pace->processes);
    arrfree(pace->phases);
    hmfree(pace->index_of_process);
    arena_free(&pace->arena);
}

int64_t phase_step_ns(const struct phase *phase)
{
    return phase->measured_ns / greater(1, phase->measured_count);
}

bool phase_is_timed(const struct phase *phase)
{
    return phase->timed_count && !phase->lacks_times;
}

static double timed_idle_ns(const struct phase *phase)
{
    double idle_ns = 0;
    for (enum idle_cause cause = 0; cause < IDLE_CAUSE_COUNT; cause++)
        idle_ns += (double)phase->idle_ns[cause];
    return idle_ns;
}

/* The GPU is taken to work as long in each step as it does in the timed ones. */
double phase_busy_share(const struct phase *phase)
{
    double busy_ns = ((double)phase->timed_ns - timed_idle_ns(phase)) / (double)greater(1, phase->timed_count);
    return fmin(1, busy_ns * (double)phase->measured_count / (double)greater(1, phase->measured_ns));
}

int64_t phase_idle_ns(const struct phase *phase, enum idle_cause cause)
{
    if (phase->timed_count == phase->measured_count)
        return phase->idle_ns[cause] / greater(1, phase->measured_count);
    double share = (double)phase->idle_ns[cause] / fmax(1, timed_idle_ns(phase));
    return (int64_t)(share * (1 - phase_busy_share(phase)) * (double)phase_step_ns(phase));
}
