/* Ranks that keep coming late, so that the others wait inside the collectives.
 *
 * All ranks leave a collective together, so the one that waited least came last. That needs no common clock. */
#include "base/statistics.h"
#include "base/units.h"
#include "findings/rank.h"
#include "findings/wording/ranks.h"
#include "job/job_findings.h"

enum {
    FEWEST_TIMES = 3,
    LEAST_PERCENT = 5,   /* Of the time from the first collective to the last. */
    TIMES_THE_USUAL = 3, /* Someone is always last. */
    NOTICEABLE_NS = 100 * 1000
};

struct lateness {
    int64_t total_ns, longest_ns, times;
    bool is_straggler;
};

/* What the stragglers of one communicator cost. */
struct delay {
    int64_t saving_ns, times;
    struct arrival longest; /* Of a rank that waited. */
    int64_t longest_ns;
};

static int64_t waited_ns(const struct arrival *arrival)
{
    return arrival->turn->waited_ns < 0x1p56F ? (int64_t)arrival->turn->waited_ns : 0;
}

/* In the first one, the ranks connect. */
static bool next_timed_round(struct rounds *rounds)
{
    while (rounds_next(rounds)) {
        bool is_timed = rounds->sequence && arrlen(rounds->arrivals) == arrlen(rounds->meeting->sides);
        arr_each(arrival, rounds->arrivals)
            is_timed &= arrival->turn->waited_ns >= 0;
        if (is_timed)
            return true;
    }
    return false;
}

/* Against the usual rank, so that several may be late together, as those of a slow host are. */
static void measure_lateness(const struct meeting *meeting, struct lateness *lateness)
{
    struct rounds rounds = {meeting};
    while (next_timed_round(&rounds)) {
        int64_t *waits = NULL;
        arr_each(arrival, rounds.arrivals)
            arrput(waits, -waited_ns(arrival));
        int64_t usual_ns = -median_of(&waits, 0);
        arr_each(arrival, rounds.arrivals) {
            struct lateness *own = &lateness[arrival->side - meeting->sides];
            int64_t late_ns = greater(0, usual_ns - waited_ns(arrival));
            own->total_ns = add_saturated(own->total_ns, late_ns);
            own->longest_ns = greater(own->longest_ns, late_ns);
            own->times += late_ns >= NOTICEABLE_NS;
        }
    }
    rounds_free(&rounds);
}

static int64_t span_of(const struct meeting *meeting)
{
    const struct track *track = meeting->sides->track;
    return track ? greater(1, add_saturated(track->last_ns, -greater(0, track->first_ns))) : 1;
}

/* The part of that in which the waits are known. */
static int64_t timed_span_of(const struct meeting *meeting)
{
    const struct track *track = meeting->sides->track;
    return track ? greater(1, span_of(meeting) - greater(0, track->untimed_ns)) : 1;
}

/* Returns the latest, or NULL. One long delay is no habit. */
static const struct side_of_meeting *choose_stragglers(const struct meeting *meeting, struct lateness *lateness)
{
    int64_t *totals = NULL;
    for (ptrdiff_t i = 0; i < arrlen(meeting->sides); i++)
        arrput(totals, lateness[i].total_ns);
    int64_t least_ns = greater(greater(WARNING_NS, timed_span_of(meeting) / 100 * LEAST_PERCENT),
                               multiply_saturated(median_of(&totals, 0), TIMES_THE_USUAL));
    struct lateness *latest = NULL;
    for (struct lateness *own = lateness; own < lateness + arrlen(meeting->sides); own++) {
        own->is_straggler = own->times >= FEWEST_TIMES && own->total_ns - own->longest_ns >= least_ns;
        latest = own->is_straggler && (!latest || own->total_ns > latest->total_ns) ? own : latest;
    }
    return latest ? &meeting->sides[latest - lateness] : NULL;
}

/* Without the stragglers, each collective would begin when the last of the others comes. */
static struct delay measure_delay(const struct meeting *meeting, const struct lateness *lateness)
{
    struct delay delay = {0};
    struct rounds rounds = {meeting};
    while (next_timed_round(&rounds)) {
        int64_t least_ns = INT64_MAX;
        const struct arrival *last = NULL;
        arr_each(arrival, rounds.arrivals) {
            least_ns = lesser(least_ns, waited_ns(arrival));
            if (!lateness[arrival->side - meeting->sides].is_straggler &&
                (!last || waited_ns(arrival) < waited_ns(last)))
                last = arrival;
        }
        int64_t lost_ns = last ? waited_ns(last) - least_ns : 0;
        delay.saving_ns = add_saturated(delay.saving_ns, lost_ns);
        delay.times += lost_ns >= NOTICEABLE_NS;
        if (last && lost_ns > delay.longest_ns) {
            delay.longest = *last;
            delay.longest_ns = lost_ns;
        }
    }
    rounds_free(&rounds);
    return delay;
}

/* What the straggler spends more time on than a rank that waits for it. */
struct excess {
    enum pastime_kind kind;
    int64_t time_ns;
    const struct place *place; /* That has the most of it; may be NULL. */
};

static int64_t time_at(const struct job *job, const struct job_process *process, const struct pastime *sought)
{
    arr_each(pastime, process->pastimes)
        if (pastime->kind == sought->kind &&
            job->places[pastime->place].line_key == job->places[sought->place].line_key)
            return pastime->time_ns;
    return 0;
}

static struct excess excess_of(const struct job *job, const struct job_process *late,
                               const struct job_process *other, enum pastime_kind kind)
{
    struct excess excess = {kind, add_saturated(late->total_ns[kind], -greater(0, other->total_ns[kind]))};
    int64_t most_ns = 0;
    arr_each(pastime, late->pastimes) {
        int64_t more_ns = add_saturated(pastime->time_ns, -greater(0, time_at(job, other, pastime)));
        if (pastime->kind == kind && more_ns > most_ns && arrlen(job->places[pastime->place].site.stack)) {
            most_ns = more_ns;
            excess.place = &job->places[pastime->place];
        }
    }
    /* The other rank's waits for this one count among its exchanges. */
    excess.time_ns = kind == PASTIME_EXCHANGE ? most_ns : excess.time_ns;
    return excess;
}

static struct excess explain(const struct job_context *ctx, const struct side_of_meeting *late,
                             const struct delay *delay)
{
    struct excess best = {PASTIME_KIND_COUNT, delay->saving_ns / 3};
    for (enum pastime_kind kind = 0; kind < PASTIME_KIND_COUNT; kind++) {
        struct excess excess =
            excess_of(ctx->job, process_of(ctx, late), process_of(ctx, delay->longest.side), kind);
        best = excess.place && excess.time_ns > best.time_ns ? excess : best;
    }
    return best;
}

static void describe(struct job_context *ctx, struct finding *finding, const struct delay *delay,
                     struct excess excess, int64_t *ranks)
{
    const struct place *collective = place_at(ctx, delay->longest.turn);
    const char *name = name_of_ranks(ctx->arena, ranks);
    finding->message = arena_format(
        ctx->arena, "%s %s %s late to %s, and the others wait", name, arrlen(ranks) == 1 ? "comes" : "come",
        format_duration(delay->saving_ns / greater(1, delay->times)).text, or_empty(collective->site.call));
    if (excess.place) {
        bool is_host = excess.kind == PASTIME_HOST;
        job_finding_add_site(ctx, finding, excess.place, NULL, is_host ? "host" : "launch",
                             arena_format(ctx->arena, "%s of %s takes %s longer in all, most of all here",
                                          is_host ? "the host code" : "the GPU work", name,
                                          format_duration(excess.time_ns).text));
        finding->fix =
            is_host ? "Share this work among the ranks, or have another thread do it while the step goes on."
                    : "Give the ranks equal amounts of work. If they have that, look at this GPU's clocks and "
                      "at what else runs on it.";
    }
    job_finding_add_site(ctx, finding, collective, &delay->longest, "wait", "the other ranks wait here");
    arrput(finding->details, "conditional: the saving needs these ranks to be as quick as the others");
    finding->has_saving = finding->is_conditional = true;
}

static void report(struct job_context *ctx, const struct meeting *meeting, const struct lateness *lateness,
                   const struct side_of_meeting *latest)
{
    struct delay delay = measure_delay(meeting, lateness);
    if (delay.saving_ns < WARNING_NS || !delay.longest.side)
        return;
    struct excess excess = explain(ctx, latest, &delay);
    if (excess.kind == PASTIME_EXCHANGE) /* It has been waiting for another rank itself. */
        return;
    int64_t *ranks = NULL;
    arr_each(side, meeting->sides)
        if (lateness[side - meeting->sides].is_straggler)
            arrput(ranks, member_rank(ctx->job, side->member));
    struct finding *finding = job_finding(
        ctx, SEVERITY_WARNING, excess.place ? excess.place : place_at(ctx, delay.longest.turn), NULL, 0, ranks);
    double share = (double)delay.saving_ns / (double)greater(delay.saving_ns, timed_span_of(meeting));
    int64_t untimed_ns = span_of(meeting) - timed_span_of(meeting);
    int64_t saving_ns =
        add_saturated(delay.saving_ns, (int64_t)(share * (double)lesser(untimed_ns, INT64_MAX / 2)));
    /* Communicators wait side by side, so their delays do not add up. */
    if (saving_ns > finding->saving_ns) {
        finding_clear(finding);
        describe(ctx, finding, &delay, excess, ranks);
        finding->count = greater(1, delay.times);
        finding->saving_ns = saving_ns;
        finding->step_share = share;
    }
    arrfree(ranks);
}

static void on_job(struct job_context *ctx)
{
    arr_each(meeting, ctx->meetings) {
        if (!meeting->is_collective)
            continue;
        struct lateness *lateness = xcalloc(arrlenu(meeting->sides), sizeof *lateness);
        measure_lateness(meeting, lateness);
        const struct side_of_meeting *latest = choose_stragglers(meeting, lateness);
        if (latest)
            report(ctx, meeting, lateness, latest);
        free(lateness);
    }
}

const struct rule rule_straggler = {
    .id = "straggler",
    .what = "The same ranks keep coming late to a collective, and the others wait for them inside it.",
    .why = "A job goes at the pace of its slowest rank. The wait looks like slow communication on all the others.",
    .fix = "Find what these ranks do that the others do not. cuaudit stats shows where the time of each one goes.",
    .limits =
        "It needs the traces of the ranks in one report. A rank must be late three times, and for 5% of the run. "
        "Only barriers and collectives from all ranks to all count, outside graphs, and of MPI's only those "
        "that block. A wait counts only while the rank's GPU has no other work.",
    .blames_host_code = true,
    .on_job = on_job,
};
