/* Splits the recorded times into the host's gaps, the calls' own costs, latencies and waits. */
#include "advice/timing.h"

#include "base/statistics.h"

enum {
    CLOCK_ERROR_NS = 20 * 1000,
    POLL_NS = 200 * 1000, /* A query so soon after the work's end was probably the last of a loop. */
    LOAD_NS = 2 * 1000 * 1000,
    LONG_WAIT_NS = 1000 * 1000, /* A shorter one leaves the processor's caches warm. */
    SHORTEST_BATCH_WAIT_NS = 1000 * 1000,
    STARVED_PERCENT = 25, /* Since the last wait. Less may get no finding, and must not hide the others. */
    MOST_WORKERS = 16,
    QUEUE_DEPTH = 1024, /* Of unfinished work in a stream, before a launch blocks. */
    LONG_BACKLOG = 128,
    DEFAULT_QUEUES = 8,
    /* For a run that has no example. */
    USUAL_CALL_NS = 4000,
    USUAL_LATENCY_NS = 3000,
    USUAL_UPLOAD_FOLLOW_NS = 2100
};

/* The recorded ends of what a step follows on the GPU, and of what the host waits for in it. */
struct ends {
    int64_t followed_ns, awaited_ns;
    bool follows_untimed;
};

struct survey {
    const struct program *program;
    struct timing *timing;
    struct ends *ends;
};

/* An edge that the times contradict did not hold the step, as with a programmatic launch. */
static void find_ends(struct survey *survey, const struct link *links)
{
    const struct link *link = links, *last = links + arrlen(links);
    steps_each(step, survey->program) {
        step_id id = id_of(survey->program, step);
        struct ends *ends = &survey->ends[id];
        for (; link < last && link->to == id; link++) {
            const struct step *from = &survey->program->steps[link->from];
            int64_t done = survey->timing->steps[link->from].done_ns;
            if (link->holds_host && done <= step->return_ns + TOLERANCE_NS)
                ends->awaited_ns = greater(ends->awaited_ns, done);
            else if (!link->holds_host && (!step_has_times(step) || done <= step->start_ns + TOLERANCE_NS))
                ends->followed_ns = greater(ends->followed_ns, done);
            ends->follows_untimed |= !link->holds_host && !step_has_times(from) &&
                                     (from->needed_by_all || survey->ends[link->from].follows_untimed);
        }
        survey->timing->steps[id].done_ns =
            step_has_times(step) ? step->done_ns : greater(ends->followed_ns, step->begin_ns);
    }
}

/* One starts later after the work before it than other work does, and that sets the pace of a series of them. */
static bool is_small_upload(const struct step *step)
{
    return step->route == ROUTE_UPLOAD && step->bytes <= SMALL_COPY_BYTES;
}

/* Frees the examples. */
static int64_t typical_latency(struct latency *latency, int64_t **examples, int64_t usual_ns)
{
    if (*examples)
        *latency = (struct latency){greater(median_of(examples, 0), 0), true};
    return latency->is_measured ? latency->ns : usual_ns;
}

static void find_typical(struct survey *survey)
{
    struct timing *timing = survey->timing;
    int64_t *calls = NULL, *submits = NULL, *follows = NULL, *upload_follows = NULL, *wakes = NULL;
    timing->first_ns = INT64_MAX;
    steps_each(step, survey->program) {
        const struct ends *ends = &survey->ends[id_of(survey->program, step)];
        if (step->kind == STEP_SYNC && ends->awaited_ns > step->begin_ns)
            arrput(wakes, step->return_ns - ends->awaited_ns);
        if (!step_has_times(step))
            continue;
        /* An earlier stretch may have left a backlog. */
        timing->first_ns = lesser(timing->first_ns, survey->program->has_edges ? step->start_ns : step->begin_ns);
        timing->last_ns = greater(timing->last_ns, step->done_ns);
        if (step->awaits || step->is_pageable || step->kind == STEP_GRAPH)
            continue;
        if (!step->is_first_launch)
            arrput(calls, step->return_ns - step->begin_ns);
        if (ends->followed_ns < step->begin_ns && step->start_ns - step->return_ns < TOLERANCE_NS)
            arrput(submits, step->start_ns - step->return_ns);
        int64_t follow_ns = step->start_ns - ends->followed_ns;
        if (ends->followed_ns <= step->return_ns + CLOCK_ERROR_NS || follow_ns >= TOLERANCE_NS)
            continue;
        arrput(follows, follow_ns);
        if (is_small_upload(step))
            arrput(upload_follows, follow_ns);
    }
    timing->launch_ns = lesser(median_of(&calls, USUAL_CALL_NS), TOLERANCE_NS);
    timing->submit_ns = greater(median_of(&submits, USUAL_LATENCY_NS), -timing->launch_ns);
    struct latencies *known = survey->program->latencies;
    timing->follow_ns = typical_latency(&known->follow, &follows, USUAL_LATENCY_NS / 2);
    timing->upload_follow_ns = typical_latency(&known->upload_follow, &upload_follows, USUAL_UPLOAD_FOLLOW_NS);
    timing->wake_ns = greater(0, lesser(median_of(&wakes, USUAL_LATENCY_NS), TOLERANCE_NS));
}

/* Threads hand work to each other by means that the trace does not show. So a call hangs on the latest that had
 * returned, unless that only looked at the GPU. */
static void find_hooks(struct survey *survey)
{
    const struct program *program = survey->program;
    step_id *open = NULL, latest = 0;
    steps_each(step, program) {
        for (ptrdiff_t i = arrlen(open); i-- > 0;) {
            int64_t returned = program->steps[open[i]].return_ns;
            if (returned > step->begin_ns)
                continue;
            latest = returned >= program->steps[latest].return_ns ? open[i] : latest;
            arrdelswap(open, i);
        }
        struct step_timing *own = &survey->timing->steps[id_of(program, step)];
        own->hook =
            program->steps[step->previous].return_ns >= program->steps[latest].return_ns ? step->previous : latest;
        own->gap_ns = greater(0, step->begin_ns - program->steps[own->hook].return_ns);
        if (step->kind != STEP_POLL && step->kind != STEP_TIMER)
            arrput(open, id_of(program, step));
    }
    arrfree(open);
}

/* How long the thread waited for a loader's workers before the step. */
static int64_t batch_wait_ns(const struct program *program, const struct step *step)
{
    const struct stall *stall = &program->sites[step->site].stall;
    return step->phase && stall->awaits_batch && stall->state == THREAD_BLOCKED
               ? stalled_ns(program, step, step->begin_ns - program->steps[step->previous].return_ns)
               : 0;
}

/* A loader that the loop keeps waiting for has nothing in stock, so its workers set the pace. They tend to finish
 * together, with a batch each. A rarer wait may be for the start of an epoch, and says nothing of the pace. */
static void find_paces(struct survey *survey)
{
    const struct program *program = survey->program;
    const struct step *last = NULL;
    int64_t iterations = 0;
    steps_each(step, program) {
        if (last && (step->phase != last->phase || iterations > MOST_WORKERS))
            last = NULL;
        int64_t wait_ns = batch_wait_ns(program, step);
        if (wait_ns >= SHORTEST_BATCH_WAIT_NS &&
            (!last || wait_ns >= (step->begin_ns - last->begin_ns) / 100 * STARVED_PERCENT)) {
            survey->timing->steps[id_of(program, step)].paced_by = last ? id_of(program, last) : 0;
            last = step;
            iterations = 0;
        }
        iterations += step->begins_iteration;
    }
}

/* Of a slow start, only what lies before the next wait can move. That is taken to be a quarter of the time at most.
 */
static void find_cold_starts(struct survey *survey)
{
    const struct program *program = survey->program;
    const struct step **long_waits = xcalloc(arrlenu(program->thread_ids), sizeof *long_waits);
    steps_each(step, program) {
        if (!step->awaits || !program->sites[step->site].is_python)
            continue;
        if (long_waits[step->thread])
            survey->timing->steps[id_of(program, step)].most_cold_ns =
                greater(0, step->begin_ns - long_waits[step->thread]->return_ns) / 4;
        if (step->return_ns - step->begin_ns >= LONG_WAIT_NS)
            long_waits[step->thread] = step;
    }
    free(long_waits);
}

static void measure_call(struct survey *survey, const struct step *step, struct step_timing *own)
{
    int64_t awaited = survey->ends[id_of(survey->program, step)].awaited_ns;
    if (step_is_in_stream(step)) {
        awaited = step->awaits == AWAITS_OWN_START && step_has_times(step) ? step->start_ns : own->done_ns;
        own->waits =
            step->awaits && awaited <= step->return_ns + (step->awaits == AWAITS_OWN_END ? TOLERANCE_NS : 0);
    } else if (step->kind == STEP_POLL) { /* Those that fail are not logged. */
        own->waits = awaited > step->begin_ns - own->gap_ns && awaited > step->begin_ns - POLL_NS;
        own->gap_ns = own->waits ? 0 : own->gap_ns;
    } else {
        own->waits = step->awaits;
    }
    int64_t from = own->waits ? greater(awaited, step->kind == STEP_POLL ? 0 : step->begin_ns) : step->begin_ns;
    if (own->stalled_by)
        from = greater(from, survey->program->steps[own->stalled_by].done_ns);
    own->call_ns = step->return_ns - from;
}

/* Whichever of the submission and the work before it came later has the rest of the delay. */
static void measure_start(struct survey *survey, const struct step *step, struct step_timing *own)
{
    const struct timing *timing = survey->timing;
    const struct ends *ends = &survey->ends[id_of(survey->program, step)];
    const struct step *holder = &survey->program->steps[own->held_by];
    int64_t hold_end = !own->held_by ? 0 : own->hold == HOLD_LOAD ? holder->done_ns : holder->start_ns;
    int64_t followed = greater(ends->followed_ns, hold_end);
    bool waits = waits_for_own_work(step, own);
    int64_t submitted = waits ? step->begin_ns : step->return_ns;
    own->submit_ns = lesser(timing->submit_ns + (waits ? timing->launch_ns : 0), step->start_ns - submitted);
    own->follow_ns =
        lesser(is_small_upload(step) ? timing->upload_follow_ns : timing->follow_ns, step->start_ns - followed);
    bool is_by_host = submitted + own->submit_ns >= followed + own->follow_ns;
    int64_t rest = step->start_ns - greater(submitted + own->submit_ns, followed + own->follow_ns);
    bool may_follow_backlog = survey->program->has_edges && !ends->followed_ns;
    if (rest <= TOLERANCE_NS || ends->follows_untimed || may_follow_backlog ||
        (waits && (step->is_pageable || step->asker)) || own->hold == HOLD_LOAD)
        *(is_by_host ? &own->submit_ns : &own->follow_ns) += rest;
    bool may_follow_more = ends->follows_untimed || may_follow_backlog || survey->program->order_incomplete;
    own->was_queued = (may_follow_more ? step->start_ns : ends->followed_ns) > step->return_ns + CLOCK_ERROR_NS;
    own->was_held = hold_end > greater(ends->followed_ns, submitted + timing->submit_ns) + CLOCK_ERROR_NS;
}

struct backlog {
    step_id *work; /* Oldest first. */
    ptrdiff_t done;
};

/* A launch into a full queue blocks until the GPU has made room. */
static void find_stall(struct survey *survey, const struct step *step, struct step_timing *own,
                       struct backlog *backlog)
{
    const struct step *steps = survey->program->steps;
    ptrdiff_t count = arrlen(backlog->work);
    while (backlog->done < count && steps[backlog->work[backlog->done]].done_ns <= step->return_ns)
        backlog->done++;
    bool blocked =
        count - backlog->done >= LONG_BACKLOG && step->return_ns - step->begin_ns > 3 * survey->timing->launch_ns;
    ptrdiff_t needed = blocked ? backlog->done : lesser(backlog->done, count - QUEUE_DEPTH);
    if (needed > 0 && !step->awaits)
        own->stalled_by = backlog->work[needed - 1];
    arrput(backlog->work, id_of(survey->program, step));
}

/* Loading a kernel waits for all work, on the GPU or in the call, and what comes later waits for the load. A late
 * start shows that only if no order that the steps lack can explain it. */
static void find_load(struct survey *survey, const struct step *step, struct step_timing *own, step_id latest_done,
                      step_id loader)
{
    const struct step *steps = survey->program->steps;
    int64_t free_at =
        greater(survey->ends[id_of(survey->program, step)].followed_ns, step->return_ns) + TOLERANCE_NS;
    int64_t drained = latest_done ? steps[latest_done].done_ns : 0;
    bool may_load = step->is_first_launch && !survey->program->loads_eagerly;
    bool may_follow_more =
        survey->program->order_incomplete || survey->ends[id_of(survey->program, step)].follows_untimed;
    if (may_load && drained > step->begin_ns + TOLERANCE_NS && drained <= step->return_ns &&
        step->return_ns - drained < LOAD_NS) {
        own->stalled_by = latest_done;
        own->stalls_to_load = true;
    } else if (may_load && !may_follow_more && drained > free_at && drained <= step->start_ns &&
               step->start_ns - drained < LOAD_NS) {
        own->held_by = latest_done;
        own->hold = HOLD_LOAD;
    } else if (loader && steps[loader].start_ns > free_at &&
               steps[loader].start_ns <= step->start_ns + CLOCK_ERROR_NS) {
        own->held_by = loader;
        own->hold = HOLD_BEHIND_LOAD;
    }
}

static void find_holds(struct survey *survey)
{
    const struct program *program = survey->program;
    struct backlog *backlogs = xcalloc(arrlenu(program->streams), sizeof *backlogs);
    step_id *latest_done = xcalloc(arrlenu(program->context_devices), sizeof *latest_done);
    step_id *loaders = xcalloc(arrlenu(program->context_devices), sizeof *loaders);
    struct number_entry *last_in_queue = NULL;
    steps_each(step, program) {
        if (!step_has_times(step))
            continue;
        step_id id = id_of(program, step);
        int32_t context = program->streams[step->stream].context;
        struct step_timing *own = &survey->timing->steps[id];
        uint64_t queue = (uint64_t)context << 32 | (uint32_t)step->queue;
        const struct step *ahead = &program->steps[hmget(last_in_queue, queue)];
        if (ahead->stream && ahead->stream != step->stream && ahead->start_ns <= step->start_ns) {
            own->held_by = id_of(program, ahead);
            own->hold = HOLD_QUEUE;
        }
        find_stall(survey, step, own, &backlogs[step->stream]);
        find_load(survey, step, own, latest_done[context], loaders[context]);
        hmput(last_in_queue, queue, id);
        loaders[context] = own->hold == HOLD_LOAD ? id : loaders[context];
        latest_done[context] =
            step->done_ns >= program->steps[latest_done[context]].done_ns ? id : latest_done[context];
    }
    for (ptrdiff_t i = 0; i < arrlen(program->streams); i++)
        arrfree(backlogs[i].work);
    hmfree(last_in_queue);
    free(backlogs);
    free(latest_done);
    free(loaders);
}

/* The driver gives a stream that waits for another the same queue, and would not once the wait is gone. */
static void drop_idle_queue_holds(struct survey *survey)
{
    int64_t streams = 0;
    arr_each(stream, survey->program->streams)
        streams += stream->has_work;
    for (ptrdiff_t i = 1; streams <= DEFAULT_QUEUES && i < arrlen(survey->program->steps); i++) {
        struct step_timing *own = &survey->timing->steps[i];
        if (own->hold == HOLD_QUEUE && !own->was_held) {
            own->hold = HOLD_NONE;
            own->held_by = 0;
        }
    }
}

struct timing timing_measure(const struct program *program)
{
    struct timing timing = {xcalloc(arrlenu(program->steps), sizeof *timing.steps)};
    struct survey survey = {program, &timing, xcalloc(arrlenu(program->steps), sizeof *survey.ends)};
    struct outcome as_is = order_with(program, NULL);
    find_ends(&survey, as_is.links);
    find_typical(&survey);
    find_hooks(&survey);
    find_paces(&survey);
    find_cold_starts(&survey);
    find_holds(&survey);
    steps_each(step, program) {
        struct step_timing *own = &timing.steps[id_of(program, step)];
        measure_call(&survey, step, own);
        if (step_has_times(step))
            measure_start(&survey, step, own);
    }
    drop_idle_queue_holds(&survey);
    engines_measure(program, &timing);
    arrfree(as_is.links);
    free(survey.ends);
    return timing;
}
