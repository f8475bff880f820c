#include "advice/handoffs.h"

#include "advice/step_patterns.h"
#include "advice/timing.h"
#include "base/hash.h"
#include "base/statistics.h"
#include "trace/frameworks.h"

enum {
    FEWEST_SAMPLES = 3,
    LEAST_WAITING_PERCENT = 25
};

/* A download of the results of the user's latest work, which ends before the user's thread makes another call. */
struct download {
    step_id copy, asker;
    step_id after;    /* That call. */
    int64_t since_ns; /* The thread may wait for it from here on. */
    uint64_t place;   /* The same for the same download of each step. */
};

/* What the samples of the user's thread show during the downloads of one place. */
struct evidence {
    uint64_t key;
    int64_t samples, waiting, best_count, stack_id;
};

static void find_uploads(struct program *program)
{
    step_id *upload_in = xcalloc(arrlenu(program->streams), sizeof *upload_in);
    struct number_entry *upload_before = NULL;
    steps_each(step, program) {
        bool is_own = is_own_code(program, step);
        if (step_runs_on_gpu(step)) {
            upload_in[step->stream] = step->route == ROUTE_UPLOAD && !is_own ? id_of(program, step) : 0;
        } else if (step->kind == STEP_RECORD && upload_in[step->stream]) {
            hmput(upload_before, id_of(program, step), upload_in[step->stream]);
        } else if (step->kind == STEP_EVENT_WAIT && is_own && hmget(upload_before, step->follows)) {
            struct step *upload = &program->steps[hmget(upload_before, step->follows)];
            if (!upload->asker && upload->thread != step->thread)
                upload->asker = id_of(program, step);
        }
    }
    free(upload_in);
    hmfree(upload_before);
}

/* The user's record that another thread waits for just before it downloads, or NULL. */
static const struct step *record_behind(const struct program *program, const struct step *copy)
{
    const struct step *wait = &program->steps[copy->previous], *record = &program->steps[wait->follows];
    bool is_handed_off = copy->route == ROUTE_DOWNLOAD && !copy->awaits && step_has_times(copy) &&
                         !is_own_code(program, copy) && wait->kind == STEP_EVENT_WAIT &&
                         wait->stream == copy->stream && wait->follows;
    return is_handed_off && is_own_code(program, record) && record->thread != copy->thread ? record : NULL;
}

/* Returns an stb_ds array, in order. */
static struct download *list_downloads(const struct program *program)
{
    struct thread_state {
        step_id last, last_work;
        struct download *open;
    } *threads = xcalloc(arrlenu(program->thread_ids), sizeof *threads);
    struct download *found = NULL;
    steps_each(step, program) {
        struct thread_state *own = &threads[step->thread];
        int64_t since_ns = program->steps[own->last].return_ns;
        arr_each(open, own->open) {
            const struct step *copy = &program->steps[open->copy];
            if (copy->done_ns > step->begin_ns || since_ns > copy->begin_ns)
                break;
            uint64_t place = hash_number(program->steps[own->last].site, open - own->open);
            arrput(found, ((struct download){open->copy, open->asker, id_of(program, step), since_ns, place}));
            since_ns = copy->done_ns;
        }
        arrclear(own->open);
        own->last = id_of(program, step);
        own->last_work = step_runs_on_gpu(step) ? own->last : own->last_work;
        const struct step *record = record_behind(program, step);
        struct thread_state *user = record ? &threads[record->thread] : NULL;
        if (user && user->last_work && user->last_work < id_of(program, record))
            arrput(user->open, ((struct download){own->last, user->last_work}));
    }
    for (ptrdiff_t i = 0; i < arrlen(program->thread_ids); i++)
        arrfree(threads[i].open);
    free(threads);
    return found;
}

static bool waits_for_value(const struct program *program, const struct host_sample *sample)
{
    const struct stack *stack = model_stack(program->model, sample->stack_id);
    return sample->state == THREAD_BLOCKED && stack_fetches_value(stack) && stack_has_own_site(stack);
}

/* Returns an stb_ds map. A thread that asks for a download early and goes on with other work is not blocked. */
static struct evidence *weigh_samples(const struct program *program, const struct download *downloads)
{
    struct evidence *places = NULL;
    struct number_entry *count_of_stack = NULL;
    const struct host_sample *first = program->samples, *end = first + arrlen(program->samples);
    arr_each(download, downloads) {
        while (first < end && first->time_ns < download->since_ns)
            first++;
        while (first > program->samples && first[-1].time_ns >= download->since_ns) /* Another thread's. */
            first--;
        struct evidence place = hmgets(places, download->place);
        place.key = download->place;
        for (const struct host_sample *sample = first;
             sample < end && sample->time_ns < program->steps[download->copy].done_ns; sample++) {
            if (sample->thread != program->steps[download->asker].thread)
                continue;
            place.samples++;
            if (!waits_for_value(program, sample))
                continue;
            place.waiting++;
            uint64_t key = hash_number(place.key, sample->stack_id);
            int64_t count = hmget(count_of_stack, key) + 1;
            hmput(count_of_stack, key, count);
            place.stack_id = count > place.best_count ? sample->stack_id : place.stack_id;
            place.best_count = greater(place.best_count, count);
        }
        hmputs(places, place);
    }
    hmfree(count_of_stack);
    return places;
}

/* The host functions that start one after another once the copy is done tell the user's thread. */
static int64_t told_ns(const struct program *program, const struct download *download)
{
    const struct step *copy = &program->steps[download->copy], *told = NULL;
    for (const struct step *step = copy + 1; step < program->steps + download->after && !step_runs_on_gpu(step);
         step++)
        if (step->is_callback && step->begin_ns >= copy->done_ns &&
            (!told || step->begin_ns - told->begin_ns < TOLERANCE_NS))
            told = step;
    return told ? told->begin_ns : greater(copy->return_ns, copy->done_ns);
}

static bool is_frameworks_own(const struct program *program, const struct step *step)
{
    return !step_runs_on_gpu(step) && !is_own_code(program, step);
}

/* What the framework's threads do meanwhile is part of the wait, so it takes no time of its own. */
static void make_blocking(struct program *program, const struct download *download, const struct evidence *place)
{
    struct step *copy = &program->steps[download->copy], *after = &program->steps[download->after];
    const struct step *before = &program->steps[after->previous];
    int64_t end_ns = lesser(told_ns(program, download), after->begin_ns);
    double share = place->samples ? (double)place->waiting / (double)place->samples : 1;
    int64_t begin_ns = end_ns - (int64_t)(share * (double)greater(0, end_ns - before->return_ns));
    begin_ns = lesser(begin_ns, copy->begin_ns);
    for (struct step *step = copy - 1; step > before && step->return_ns > begin_ns; step--)
        if (is_frameworks_own(program, step))
            step->begin_ns = step->return_ns = begin_ns;
    for (struct step *step = copy + 1; step < after && step->begin_ns < end_ns; step++)
        if (is_frameworks_own(program, step))
            step->begin_ns = step->return_ns = end_ns;
    copy->asker = download->asker;
    copy->stack_id = place->stack_id ? place->stack_id : before->stack_id;
    copy->thread = after->thread;
    copy->begin_ns = begin_ns;
    copy->return_ns = end_ns;
    copy->awaits = AWAITS_OWN_END;
    copy->previous = after->previous;
    after->previous = download->copy;
}

void handoffs_find(struct program *program)
{
    if (arrlen(program->thread_ids) <= 2)
        return;
    find_uploads(program);
    struct download *downloads = list_downloads(program);
    struct evidence *places = weigh_samples(program, downloads);
    arr_each(download, downloads) {
        const struct evidence *place = hmgetp(places, download->place);
        /* A second value is ready at once, so samples rarely show the wait for it. */
        if (follows_handed_off_wait(program, &program->steps[download->after]) ||
            (place->waiting >= FEWEST_SAMPLES && 100 * place->waiting >= LEAST_WAITING_PERCENT * place->samples))
            make_blocking(program, download, place);
    }
    arrfree(downloads);
    hmfree(places);
}
