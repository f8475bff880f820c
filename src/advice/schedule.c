/* A discrete-event simulation. An instant is the latest of its edges; only engines need time to pass in order. */
#include "advice/schedule.h"

#include <math.h>

#include "advice/tracer_cost.h"
#include "base/statistics.h"

struct edge {
    int64_t lag_ns;
    int32_t to, next;
};

struct running {
    double goal; /* The engine's progress at which it is done. */
    step_id id;
};

struct engine {
    struct running *running;
    step_id *queued; /* In the order in which they became ready. */
    ptrdiff_t first_queued;
    double room, load, progress;
    int64_t time_ns;
};

struct run {
    const struct program *program;
    const struct timing *timing;
    const changes *plan;
    bool without_tracer;
    struct instant *instants;
    struct edge *edges;
    int32_t *settled;
    step_id *ready; /* A heap. */
    struct engine *engines;
    int32_t engine_count;
    int64_t cold_ns;
};

static changes changes_of(const struct run *run, step_id id)
{
    return run->plan ? run->plan[id] : 0;
}

/* Edges */

static void connect(struct run *run, int32_t from, int32_t to, int64_t lag_ns)
{
    arrput(run->edges, ((struct edge){lag_ns, to, run->instants[from].first_edge}));
    run->instants[from].first_edge = (int32_t)arrlen(run->edges);
    run->instants[to].waiting++;
}

/* No copy is slower than this on its own. For the rest, it waited for a GPU that another process held. */
static int64_t beyond_slowest_copy(const struct step *copy, int64_t time_ns)
{
    enum {
        NS_PER_BYTE = 4,
        LATENCY_NS = 2 * TOLERANCE_NS
    };
    int64_t slowest_ns = add_saturated(LATENCY_NS, multiply_saturated(greater(0, copy->bytes), NS_PER_BYTE));
    return time_ns > slowest_ns ? time_ns - slowest_ns : 0;
}

/* The step's timing as the plan leaves it. */
static struct step_timing changed_timing(const struct run *run, const struct step *step, changes changed)
{
    const struct timing *typical = run->timing;
    struct step_timing own = typical->steps[id_of(run->program, step)];
    if (changed & (CHANGE_NO_WAIT | CHANGE_FAST) && step->kind == STEP_COPY && (own.waits || step->is_pageable)) {
        int64_t held_ns = beyond_slowest_copy(step, own.call_ns + own.submit_ns),
                late_ns = beyond_slowest_copy(step, own.follow_ns);
        own.waits &= !(changed & CHANGE_NO_WAIT);
        own.call_ns = own.waits ? typical->wake_ns : typical->launch_ns + held_ns;
        own.submit_ns = typical->submit_ns + (own.waits ? typical->launch_ns + held_ns : 0);
        own.follow_ns = lesser(own.follow_ns, 4 * typical->follow_ns) + late_ns;
    }
    if (run->without_tracer)
        leave_out_tracer(run->program, typical, step, &own);
    /* A batch comes when the workers have it, however soon the loop asks. As traced, the gap says the same. */
    if (changed & CHANGE_NO_STALL || !run->without_tracer)
        own.paced_by = 0;
    if (changed & CHANGE_NO_STALL || own.paced_by)
        own.gap_ns -= stalled_ns(run->program, step, own.gap_ns);
    if (step_is_gone(step, changed)) {
        own.call_ns = own.submit_ns = own.follow_ns = own.stalled_by = 0;
        own.waits = false;
    }
    if (changed & CHANGE_GRAPH) {
        own.gap_ns = own.call_ns = own.follow_ns = 0;
        own.submit_ns = lesser(own.submit_ns, typical->submit_ns);
    }
    if (changed & CHANGE_PRELOAD && own.stalls_to_load) {
        own.stalled_by = 0;
        own.call_ns = typical->launch_ns;
    }
    if (own.hold == HOLD_QUEUE
            ? (changed | changes_of(run, own.held_by)) & (CHANGE_OWN_QUEUE | CHANGES_OF_STREAM)
            : changes_of(run, own.hold == HOLD_LOAD ? id_of(run->program, step) : own.held_by) & CHANGE_PRELOAD) {
        own.follow_ns = own.hold == HOLD_LOAD ? typical->follow_ns : own.follow_ns;
        own.held_by = 0;
    }
    return own;
}

static void connect_link(struct run *run, const struct link *link, const struct step_timing *own)
{
    const struct step *step = &run->program->steps[link->to];
    int64_t recorded_done = run->timing->steps[link->from].done_ns;
    int32_t done = instant_of(link->from, POINT_DONE);
    if (link->holds_host && (link->is_repair || (own->waits && recorded_done <= step->return_ns + TOLERANCE_NS)))
        connect(run, done, instant_of(link->to, POINT_RETURN),
                own->call_ns + (link->is_repair ? run->timing->wake_ns : 0));
    else if (!link->holds_host && (!step_has_times(step) || recorded_done <= step->start_ns + TOLERANCE_NS))
        connect(run, done, instant_of(link->to, POINT_READY), own->follow_ns);
}

static void connect_step(struct run *run, const struct step *step, const struct step_timing *own)
{
    step_id id = id_of(run->program, step);
    int32_t call = instant_of(id, POINT_CALL), back = instant_of(id, POINT_RETURN),
            ready = instant_of(id, POINT_READY);
    connect(run, instant_of(own->hook, POINT_RETURN), call, own->gap_ns);
    if (step->previous != own->hook)
        connect(run, instant_of(step->previous, POINT_RETURN), call, 0);
    if (own->paced_by)
        connect(run, instant_of(own->paced_by, POINT_CALL), call,
                step->begin_ns - run->program->steps[own->paced_by].begin_ns);
    connect(run, call, back, own->call_ns);
    if (own->stalled_by)
        connect(run, instant_of(own->stalled_by, POINT_DONE), back, own->call_ns);
    if (!step_is_in_stream(step))
        return;
    bool waits = waits_for_own_work(step, own);
    connect(run, waits || !step_has_times(step) ? call : back, ready, own->submit_ns);
    if (waits) {
        bool until_start = step->awaits == AWAITS_OWN_START && !(changes_of(run, id) & CHANGE_FAST);
        connect(run, instant_of(id, until_start ? POINT_START : POINT_DONE), back, own->call_ns);
    }
    if (own->held_by)
        connect(run, instant_of(own->held_by, own->hold == HOLD_LOAD ? POINT_DONE : POINT_START), ready,
                own->follow_ns);
}

static void connect_all(struct run *run, const struct link *links)
{
    const struct link *link = links, *last = links + arrlen(links);
    steps_each(step, run->program) {
        step_id id = id_of(run->program, step);
        struct step_timing own = changed_timing(run, step, changes_of(run, id));
        connect_step(run, step, &own);
        for (; link < last && link->to == id; link++)
            connect_link(run, link, &own);
    }
}

/* The heap of ready work */

static bool is_earlier(const struct run *run, step_id one, step_id other)
{
    int64_t a = run->instants[instant_of(one, POINT_READY)].time_ns,
            b = run->instants[instant_of(other, POINT_READY)].time_ns;
    return a != b ? a < b : one < other;
}

static void push_ready(struct run *run, step_id id)
{
    ptrdiff_t at = arrlen(run->ready);
    arrput(run->ready, id);
    for (; at && is_earlier(run, id, run->ready[(at - 1) / 2]); at = (at - 1) / 2)
        run->ready[at] = run->ready[(at - 1) / 2];
    run->ready[at] = id;
}

static step_id pop_ready(struct run *run)
{
    step_id first = run->ready[0], moved = arrpop(run->ready);
    ptrdiff_t at = 0, count = arrlen(run->ready);
    for (ptrdiff_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && is_earlier(run, run->ready[child + 1], run->ready[child]);
        if (!is_earlier(run, run->ready[child], moved))
            break;
        run->ready[at] = run->ready[child];
    }
    if (count)
        run->ready[at] = moved;
    return first;
}

/* Time */

static int64_t work_of(const struct run *run, step_id id)
{
    const struct step *step = &run->program->steps[id];
    int64_t work_ns = changes_of(run, id) & CHANGE_SKIP ? 0 : run->timing->steps[id].work_ns;
    if (!step->route || !(changes_of(run, id) & (CHANGE_FAST | CHANGE_MERGE)))
        return work_ns;
    struct fast_copy fast = fast_copy_of(run->program, run->timing, step);
    double fast_ns =
        changes_of(run, id) & CHANGE_MERGE ? (double)step->bytes / fast.bytes_per_ns : fast.duration_ns;
    return fast_ns >= 0 && fast_ns < (double)work_ns
               ? lesser(work_ns, (int64_t)fast_ns + beyond_slowest_copy(step, work_ns))
               : work_ns;
}

static void set_instant(struct run *run, step_id id, enum point point, int64_t time_ns, int32_t cause)
{
    struct instant *instant = &run->instants[instant_of(id, point)];
    instant->time_ns = time_ns;
    instant->cause = cause;
    arrput(run->settled, instant_of(id, point));
}

static void become_ready(struct run *run, step_id id)
{
    int32_t ready = instant_of(id, POINT_READY);
    if (engine_of(run->program, &run->program->steps[id])) {
        push_ready(run, id);
        return;
    }
    set_instant(run, id, POINT_START, run->instants[ready].time_ns, ready);
    set_instant(run, id, POINT_DONE, add_saturated(run->instants[ready].time_ns, work_of(run, id)),
                instant_of(id, POINT_START));
}

/* Python runs slowly after a long wait, until it is back in the processor's caches. The recorded gaps hold that for
 * the waits as they were. If a fix only moves the waiting to a later call, the slow start comes there too. */
static void add_cold_start(struct run *run, step_id id)
{
    enum {
        COLDEST_AFTER_NS = 16 * 1000 * 1000,
        COLD_START_PERCENT = 2
    };
    int64_t most_ns = run->timing->steps[id].most_cold_ns;
    if (!most_ns)
        return;
    const struct step *step = &run->program->steps[id];
    int64_t *return_ns = &run->instants[instant_of(id, POINT_RETURN)].time_ns;
    int64_t wait_ns = lesser(*return_ns - run->instants[instant_of(id, POINT_CALL)].time_ns, COLDEST_AFTER_NS);
    int64_t growth_ns = greater(0, wait_ns - (step->return_ns - step->begin_ns));
    int64_t cold_ns = lesser(growth_ns / 100 * COLD_START_PERCENT, most_ns);
    *return_ns = add_saturated(*return_ns, cold_ns);
    run->cold_ns += cold_ns;
}

static void propagate(struct run *run)
{
    while (arrlen(run->settled)) {
        int32_t from = arrpop(run->settled);
        if (from % POINT_COUNT == POINT_READY)
            become_ready(run, from / POINT_COUNT);
        else if (from % POINT_COUNT == POINT_RETURN && run->without_tracer)
            add_cold_start(run, from / POINT_COUNT);
        for (int32_t index = run->instants[from].first_edge; index; index = run->edges[index - 1].next) {
            const struct edge *edge = &run->edges[index - 1];
            struct instant *to = &run->instants[edge->to];
            int64_t time_ns = add_saturated(run->instants[from].time_ns, edge->lag_ns);
            if (time_ns >= to->time_ns) {
                to->time_ns = time_ns;
                to->cause = from;
            }
            if (!--to->waiting)
                arrput(run->settled, edge->to);
        }
    }
}

static void advance(struct engine *engine, int64_t time_ns)
{
    if (time_ns <= engine->time_ns)
        return;
    engine->progress += (double)(time_ns - engine->time_ns) * engine_speed(engine->load);
    engine->time_ns = time_ns;
}

static void start(struct run *run, struct engine *engine, step_id id, int32_t cause)
{
    engine->room += run->program->steps[id].room;
    engine->load += run->program->steps[id].load;
    arrput(engine->running, ((struct running){engine->progress + (double)work_of(run, id), id}));
    set_instant(run, id, POINT_START, engine->time_ns, cause);
}

static void admit(struct run *run, step_id id)
{
    struct engine *engine = &run->engines[engine_of(run->program, &run->program->steps[id])];
    int32_t ready = instant_of(id, POINT_READY);
    advance(engine, run->instants[ready].time_ns);
    if (engine_is_full(engine->room) && !run->timing->steps[id].jumps)
        arrput(engine->queued, id);
    else
        start(run, engine, id, ready);
}

/* The work that an engine would finish first, and when. */
static struct running *next_done(const struct engine *engine, int64_t *time_ns)
{
    struct running *first = engine->running;
    arr_each(other, engine->running)
        first = other->goal < first->goal ? other : first;
    double left = fmin(fmax(0, first->goal - engine->progress) / engine_speed(engine->load), 1e18);
    *time_ns = add_saturated(engine->time_ns, (int64_t)left);
    return first;
}

static void finish(struct run *run, struct engine *engine, struct running *running, int64_t time_ns)
{
    step_id id = running->id;
    advance(engine, time_ns);
    arrdelswap(engine->running, running - engine->running);
    engine->room = arrlen(engine->running) ? engine->room - run->program->steps[id].room : 0;
    engine->load = arrlen(engine->running) ? engine->load - run->program->steps[id].load : 0;
    set_instant(run, id, POINT_DONE, time_ns, instant_of(id, POINT_START));
    while (engine->first_queued < arrlen(engine->queued) && !engine_is_full(engine->room))
        start(run, engine, engine->queued[engine->first_queued++], instant_of(id, POINT_DONE));
}

/* Returns false if nothing is left to happen. */
static bool take_next_event(struct run *run)
{
    struct engine *first = NULL;
    struct running *running = NULL;
    int64_t first_ns =
        arrlen(run->ready) ? run->instants[instant_of(run->ready[0], POINT_READY)].time_ns : INT64_MAX;
    for (struct engine *engine = run->engines; engine < run->engines + run->engine_count; engine++) {
        int64_t time_ns;
        struct running *next = arrlen(engine->running) ? next_done(engine, &time_ns) : NULL;
        if (next && time_ns <= first_ns) {
            first = engine;
            running = next;
            first_ns = time_ns;
        }
    }
    if (first)
        finish(run, first, running, first_ns);
    else if (arrlen(run->ready))
        admit(run, pop_ready(run));
    else
        return false;
    return true;
}

struct schedule schedule_run(const struct program *program, const struct timing *timing, const changes *plan,
                             const struct link *links, bool without_tracer)
{
    struct run run = {program, timing, plan, without_tracer, .engine_count = engine_count(program)};
    run.instants = xcalloc(arrlenu(program->steps) * POINT_COUNT, sizeof *run.instants);
    run.engines = xcalloc(run.engine_count, sizeof *run.engines);
    arrsetcap(run.edges, 4 * arrlenu(program->steps) + arrlenu(links));
    connect_all(&run, links);
    arrput(run.settled, instant_of(0, POINT_RETURN));
    do
        propagate(&run);
    while (take_next_event(&run));

    struct schedule schedule = {run.instants, .cold_ns = run.cold_ns};
    steps_each(step, program) {
        int32_t done = instant_of(id_of(program, step), POINT_DONE);
        if (step_has_times(step) && run.instants[done].time_ns >= run.instants[schedule.last].time_ns)
            schedule.last = done;
    }
    for (int32_t i = 0; i < run.engine_count; i++) {
        arrfree(run.engines[i].running);
        arrfree(run.engines[i].queued);
    }
    free(run.engines);
    arrfree(run.edges);
    arrfree(run.settled);
    arrfree(run.ready);
    return schedule;
}
