#include "advice/program_finish.h"

#include "advice/handoffs.h"
#include "base/hash.h"
#include "base/statistics.h"
#include "trace/queries/activities.h"
#include "trace/queries/host_time.h"
#include "trace/queries/processes.h"

#define LONGEST_SAMPLE_NS (INT64_C(1) << 36)

enum {
    MOST_UNTIMED_PERCENT = 1,
    SET_UP_QUERIES = 600 /* The runtime makes about so many as it starts. */
};

struct process_facts {
    int64_t *shim_samples, shim_ns, queries;
    bool has_mpi, lacks_order;
    struct number_entry *launched; /* Kernels, with their contexts. */
};

static struct process_facts *facts_of(struct finisher *finisher, int64_t process_id)
{
    return map_state(&finisher->arena, finisher->processes, process_id);
}

static int by_call(const void *left, const void *right)
{
    const struct step *a = left, *b = right;
    return (a->call_id > b->call_id) - (a->call_id < b->call_id);
}

/* Calls come out of order only where those of several threads overlap. */
static void sort_by_call(struct program *program)
{
    bool is_sorted = true;
    steps_each(step, program)
        is_sorted &= step[-1].call_id < step->call_id;
    if (!is_sorted)
        qsort(program->steps + 1, arrlenu(program->steps) - 1, sizeof *program->steps, by_call);
}

static int64_t since_start(const struct program *program, int64_t time_ns)
{
    return time_ns <= program->process->start_ns
               ? 0
               : (int64_t)lesser_unsigned((uint64_t)time_ns - (uint64_t)program->process->start_ns, LATEST_NS);
}

static struct step *step_of_call(struct program *program, int64_t call_id)
{
    return bsearch(&(struct step){call_id}, program->steps + 1, arrlenu(program->steps) - 1, sizeof *program->steps,
                   by_call);
}

/* The same, for calls that are asked for in order. Start `next` at 0. */
static struct step *advance_to_call(struct program *program, step_id *next, int64_t call_id)
{
    while (*next + 1 < arrlen(program->steps) && program->steps[*next].call_id < call_id)
        ++*next;
    return *next && program->steps[*next].call_id == call_id ? &program->steps[*next] : NULL;
}

static void pair_with_copy(struct program *program, struct step *sync)
{
    struct step *copy = &program->steps[sync->previous];
    if (sync->previous && copy->kind == STEP_COPY && sync->kind == STEP_SYNC &&
        (sync->awaits == AWAITS_CONTEXT || sync->stream == copy->stream)) {
        copy->companion = id_of(program, sync);
        sync->companion = sync->previous;
    }
}

static void relate_steps(struct program *program, struct process_facts *facts)
{
    step_id *last_of_thread = xcalloc(arrlenu(program->thread_ids), sizeof *last_of_thread);
    struct number_entry *last_with_object = NULL;
    bool has_windows = model_has_windows(program->model, program->process->id);
    steps_each(step, program) {
        step->begin_ns = since_start(program, step->begin_ns);
        step->return_ns = greater(step->begin_ns, since_start(program, step->return_ns));
        step->ordinal = program->sites[step->site].count++;
        step->previous = last_of_thread[step->thread];
        last_of_thread[step->thread] = id_of(program, step);
        program->streams[step->stream].has_work |= step_runs_on_gpu(step);
        program->last_work = step_runs_on_gpu(step) ? id_of(program, step) : program->last_work;
        pair_with_copy(program, step);
        if (step->kind == STEP_KERNEL) {
            uint64_t key =
                hash_number(step->object_id, program->context_ids[program->streams[step->stream].context]);
            step->is_first_launch = !hmget(facts->launched, key) && !has_windows;
            hmput(facts->launched, key, true);
            continue;
        }
        step_id last = step->object_id ? (step_id)hmget(last_with_object, step->object_id) : 0;
        if (step->kind == STEP_TIMER) {
            const step_id records[] = {last, (step_id)hmget(last_with_object, step->other_id)};
            for (size_t i = 0; i < COUNT_OF(records); i++)
                program->steps[records[i]].is_timed_record = program->steps[records[i]].kind == STEP_RECORD;
        }
        if (step->kind == STEP_EVENT_WAIT || step->awaits == AWAITS_EVENT || step->kind == STEP_GRAPH ||
            step->kind == STEP_FREE)
            step->follows = last;
        if (step->kind == STEP_RECORD || step->kind == STEP_GRAPH || step->kind == STEP_ALLOCATE)
            hmput(last_with_object, step->object_id, id_of(program, step));
    }
    free(last_of_thread);
    hmfree(last_with_object);
}

/* A graph's launch, or a copy in pieces, has several. */
static void add_activity(struct program *program, step_id *next, const struct activity_time *activity)
{
    struct step *step = advance_to_call(program, next, activity->call_id);
    if (!step || !step_runs_on_gpu(step))
        return;
    int64_t start = since_start(program, activity->start_ns);
    int64_t done = greater(start, since_start(program, add_saturated(activity->start_ns, activity->duration_ns)));
    if (!step_has_times(step) || start < step->start_ns) {
        step->start_ns = start;
        step->queue = (int32_t)(activity->queue & INT32_MAX);
    }
    step->done_ns = greater(step->done_ns, done);
}

static void add_content(struct program *program, const struct content_row *content)
{
    struct step *step = step_of_call(program, content->call_id);
    if (!step || step->kind != STEP_COPY)
        return;
    step->content = content->kind;
    step->is_content_confirmed = content->is_confirmed;
    step->check_ns = greater(0, lesser(content->check_ns, LATEST_NS));
    program->has_repeated_copies |= content->kind != CONTENT_NEW;
}

/* `index_of` gives each process's place among the programs, from 1. */
static void add_call_details(struct store *store, struct program *programs, struct number_entry *index_of)
{
    int64_t first_id = INT64_MAX, last_id = 0;
    arr_each(program, programs) {
        first_id = lesser(first_id, program->steps[1].call_id);
        last_id = greater(last_id, arrlast(program->steps).call_id);
    }
    step_id *next = xcalloc(arrlenu(programs), sizeof *next);
    cursor_each(struct activity_time, activity, timed_activities(store, first_id, last_id)) {
        int64_t index = hmget(index_of, activity.process_id) - 1;
        if (index >= 0)
            add_activity(&programs[index], &next[index], &activity);
    }
    free(next);
    cursor_each(struct content_row, content, contents_between(store, first_id, last_id))
        arr_each(program, programs)
            add_content(program, &content);
}

static void add_samples(struct store *store, struct program *program)
{
    struct number_entry *index_of = NULL;
    for (ptrdiff_t i = 1; i < arrlen(program->thread_ids); i++)
        hmput(index_of, program->thread_ids[i], i);
    int64_t start_ns = program->process->start_ns;
    struct cursor *rows =
        host_samples_between(store, program->process->id, add_saturated(start_ns, program->steps[1].begin_ns),
                             add_saturated(start_ns, arrlast(program->steps).begin_ns));
    cursor_each(struct host_sample_row, row, rows) {
        struct host_sample sample = {since_start(program, row.time_ns),
                                     greater(1, lesser(row.duration_ns, LONGEST_SAMPLE_NS)), row.stack_id,
                                     (int32_t)hmget(index_of, row.thread_id), row.state};
        arrput(program->samples, sample);
    }
    hmfree(index_of);
}

static void read_processes(struct finisher *finisher, struct store *store)
{
    cursor_each(struct overhead_sample, sample, overhead_samples(store)) {
        struct process_facts *facts = facts_of(finisher, sample.process_id);
        arrput(facts->shim_samples, greater(0, lesser(sample.duration_ns, NS_PER_SECOND)));
    }
    cursor_each(struct query_count, count, driver_query_counts(store)) {
        struct process_facts *facts = facts_of(finisher, count.process_id);
        int64_t submissions = greater(1, arrlen(facts->shim_samples) * OVERHEAD_SAMPLE_PERIOD);
        facts->queries = (greater(count.count, SET_UP_QUERIES) - SET_UP_QUERIES) / submissions;
    }
    map_each(facts, finisher->processes)
        facts->shim_ns = median_of(&facts->shim_samples, 0);
    cursor_each(int64_t, id, processes_with_mpi(store))
        facts_of(finisher, id)->has_mpi = true;
    cursor_each(int64_t, id, processes_lacking_calls(store))
        facts_of(finisher, id)->lacks_order = true;
    cursor_each(int64_t, id, processes_with_unknown_ordering_calls(store))
        facts_of(finisher, id)->lacks_order = true;
    finisher->has_read_processes = true;
}

static void apply_facts(struct program *program, const struct process_facts *facts)
{
    program->shim_ns = facts->shim_ns;
    program->has_spells = model_has_spells(program->model, program->process->id);
    /* Queries are counted over the whole run, and submissions only in what is kept of it. */
    program->queries = model_has_windows(program->model, program->process->id) ? 0 : facts->queries;
    program->shares_memory |= facts->has_mpi;
    program->order_incomplete |= facts->lacks_order;
    program->loads_eagerly =
        !strcmp(or_empty(model_variable(program->model, program->process->id, "CUDA_MODULE_LOADING")), "EAGER");
}

/* Kernels use textures and surfaces through handles, which show no address. */
static void note_guesses(struct program *program, const struct reach *reach)
{
    if (!reach)
        return;
    program->rests_on_arguments |= reach->rests_on_arguments;
    arr_each(span, program->has_guessed_extents ? NULL : reach->spans)
        program->has_guessed_extents |= span->is_guess;
}

static void apply_limits(struct program *program, unsigned limits)
{
    int64_t timed = 0, untimed = 0;
    program->shares_memory |= !!(limits & LIMIT_OTHER_PROCESSES);
    program->order_incomplete |= !!(limits & LIMIT_ALIASES); /* Dependencies go by addresses. */
    steps_each(step, program) {
        step->is_unknown =
            step->reach && (step->reach->is_unknown || (step->reach->has_kernel && limits & LIMIT_TEXTURES));
        step->needs_all = step->needed_by_all = step->is_unknown && step_is_in_stream(step);
        note_guesses(program, step->reach);
        timed += step_has_times(step);
        untimed += !step_has_times(step) && step_runs_on_gpu(step) &&
                   (step->kind != STEP_COPY || (step->route && step->bytes));
    }
    program->is_timed = timed && untimed * 100 <= timed * MOST_UNTIMED_PERCENT;
}

void programs_finish(struct finisher *finisher, struct program *programs)
{
    if (!programs)
        return;
    struct store *store = model_store(programs->model);
    struct number_entry *index_of = NULL;
    if (!finisher->has_read_processes)
        read_processes(finisher, store);
    arr_each(program, programs) {
        struct process_facts *facts = facts_of(finisher, program->process->id);
        sort_by_call(program);
        relate_steps(program, facts);
        apply_facts(program, facts);
        add_samples(store, program);
        hmput(index_of, program->process->id, program - programs + 1);
    }
    add_call_details(store, programs, index_of);
    arr_each(program, programs) {
        handoffs_find(program);
        apply_limits(program, analysis_limits(finisher->analysis, program->process->id));
    }
    hmfree(index_of);
}

void finisher_free(struct finisher *finisher)
{
    map_each(facts, finisher->processes)
        hmfree(facts->launched);
    hmfree(finisher->processes);
    arena_free(&finisher->arena);
}
