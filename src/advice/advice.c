#include "advice/advice.h"

#include "base/statistics.h"

enum {
    MOST_WEIGHED = 32,
    FEWEST_WEIGHED = 6,
    STEPS_TO_WEIGH = 3 * 1000 * 1000, /* Causes times steps, which bounds the time that it takes. */
    PREFERRED_PERCENT = 80,           /* Of a rival's saving. */
    AFTERTHOUGHT_PERCENT = 25         /* Of its saving alone. */
};

struct selection {
    const struct replay *replay;
    const struct program *program;
    struct cause **ranked;
    changes *plan;
};

struct trial {
    bool is_safe, leaves_host_uses;
    struct link *links;
};

static void add_to_plan(changes *plan, const struct cause *cause)
{
    arr_each(edit, cause->edits)
        plan[edit->step] |= edit->change;
}

/* With `alone`, or else with all that are advised. */
static struct trial try_plan(struct selection *selection, const struct cause *alone)
{
    memset(selection->plan, 0, arrlenu(selection->program->steps) * sizeof *selection->plan);
    arr_each(cause, selection->ranked)
        if (alone ? *cause == alone : (*cause)->is_advised)
            add_to_plan(selection->plan, *cause);
    struct outcome outcome = order_with(selection->program, selection->plan);
    return (struct trial){!outcome.is_unsafe, outcome.leaves_host_uses, outcome.links};
}

/* Frees the trial. */
static int64_t saving_of(struct selection *selection, struct trial *trial)
{
    int64_t saving_ns = selection->replay->is_faithful && trial->is_safe
                            ? replay_saving(selection->replay, selection->plan, trial->links)
                            : 0;
    arrfree(trial->links);
    return saving_ns;
}

static int64_t saving_of_advised(struct selection *selection)
{
    const struct cause *advised = NULL;
    int64_t count = 0;
    arr_each(cause, selection->ranked) {
        advised = (*cause)->is_advised ? *cause : advised;
        count += (*cause)->is_advised;
    }
    if (count <= 1)
        return advised ? advised->saving_ns : 0;
    struct trial trial = try_plan(selection, NULL);
    return saving_of(selection, &trial);
}

static bool has_repair(const struct program *program, const struct cause *cause, const struct link *repair)
{
    const struct step *steps = program->steps;
    arr_each(known, cause->repairs)
        if (steps[known->to].site == steps[repair->to].site && known->holds_host == repair->holds_host &&
            (steps[known->from].site == steps[repair->from].site || steps[repair->to].kind == STEP_FREE))
            return true;
    return false;
}

/* Gives the cause the repairs that no advised cause tells of. Returns false if that is too many. */
static bool take_repairs(struct selection *selection, struct cause *cause, const struct link *links, bool is_alone)
{
    arr_each(link, links) {
        bool is_told = !link->is_repair || has_repair(selection->program, cause, link);
        arr_each(other, is_told || is_alone ? NULL : selection->ranked)
            is_told |= (*other)->is_advised && has_repair(selection->program, *other, link);
        if (is_told)
            continue;
        if (arrlen(cause->repairs) == MOST_REPAIRS)
            return false;
        arrput(cause->repairs, *link);
    }
    return true;
}

/* Whether the repairs only put back what the change took out. */
static bool is_futile(const struct selection *selection, const struct cause *cause, const struct link *links)
{
    struct number_entry *restored = NULL;
    bool frees_any = false, frees_none = true;
    arr_each(link, links)
        if (link->is_repair)
            hmput(restored, link->from, true);
    arr_each(edit, cause->edits) {
        const struct step *step = &selection->program->steps[edit->step];
        bool is_event_wait = step->kind == STEP_EVENT_WAIT && step->after;
        frees_none &= !is_event_wait;
        frees_any |= is_event_wait && !hmget(restored, step->after);
    }
    hmfree(restored);
    return !frees_none && !frees_any;
}

static bool changes_order(const struct cause *cause)
{
    arr_each(edit, cause->edits)
        if (edit->change & CHANGES_OF_ORDER)
            return true;
    return false;
}

static bool frees_host(const struct program *program, const struct cause *cause)
{
    arr_each(edit, cause->edits)
        if (edit->change & CHANGES_OF_ORDER && program->steps[edit->step].awaits)
            return true;
    return false;
}

static bool leaves_timer(const struct program *program, const struct cause *cause)
{
    step_id first = 0, last = 0;
    steps_each(step, program) {
        last = step->is_timed_record ? id_of(program, step) : last;
        first = first ? first : last;
    }
    arr_each(edit, cause->edits) {
        const struct step *step = &program->steps[edit->step];
        bool escapes = step->kind == STEP_EVENT_WAIT || (edit->change & CHANGES_OF_STREAM && !step->awaits);
        if (escapes && first < edit->step && edit->step < last)
            return true;
    }
    return false;
}

static bool concerns_kernels(const struct program *program, const struct cause *cause)
{
    bool has_kernels = false;
    arr_each(site, program->sites)
        has_kernels |= site->kernel_id;
    arr_each(edit, cause->edits) {
        const struct reach *awaited = program->steps[program->steps[edit->step].after].reach;
        has_kernels |= awaited && awaited->has_kernel;
    }
    return has_kernels;
}

/* Taking out a host wait cannot part work that one stream holds. */
static bool parts_work(const struct program *program, const struct cause *cause)
{
    int64_t streams = 0;
    bool moves = false;
    arr_each(stream, program->streams)
        streams += stream->has_work;
    arr_each(edit, cause->edits)
        moves |= edit->change & CHANGES_OF_STREAM;
    return changes_order(cause) && (moves || streams > 1);
}

static bool weigh_alone(struct selection *selection, struct cause *cause)
{
    struct trial trial = try_plan(selection, cause);
    trial.is_safe = trial.is_safe && take_repairs(selection, cause, trial.links, true) &&
                    (selection->replay->is_faithful || !is_futile(selection, cause, trial.links));
    cause->leaves_host_uses = trial.leaves_host_uses;
    cause->leaves_timer = leaves_timer(selection->program, cause);
    cause->changes_order = changes_order(cause);
    cause->frees_host = frees_host(selection->program, cause);
    const struct program *program = selection->program;
    bool needs_kernels = !cause->is_implied && concerns_kernels(program, cause);
    cause->is_unverified = needs_kernels && (program->rests_on_arguments || program->has_guessed_extents) &&
                           parts_work(program, cause);
    cause->leaves_kernels = needs_kernels && program->rests_on_arguments && cause->frees_host;
    if (selection->replay->is_faithful && trial.is_safe) {
        struct saving saving = replay_saving_in(selection->replay, selection->plan, trial.links, cause->phase);
        cause->saving_ns = saving.total_ns;
        cause->steady_saving_ns = greater(0, lesser(saving.steady_ns, saving.total_ns));
    }
    arrfree(trial.links);
    return trial.is_safe;
}

static int costliest_first(const void *left, const void *right)
{
    const struct cause *a = *(struct cause *const *)left, *b = *(struct cause *const *)right;
    const int64_t ours[] = {!a->is_afterthought, a->saving_ns, a->bound_ns, a->count, b - a};
    const int64_t theirs[] = {!b->is_afterthought, b->saving_ns, b->bound_ns, b->count, a - b};
    size_t i = 0;
    while (i + 1 < COUNT_OF(ours) && ours[i] == theirs[i])
        i++;
    return compare_numbers(&theirs[i], &ours[i]);
}

static void sort(struct selection *selection)
{
    if (selection->ranked)
        qsort(selection->ranked, arrlenu(selection->ranked), sizeof(struct cause *), costliest_first);
}

/* Returns how many are left out. */
static int64_t rank(struct selection *selection, struct cause *causes)
{
    arr_each(cause, causes)
        if (cause->count && !(selection->program->order_incomplete && changes_order(cause)) &&
            (!selection->replay->is_faithful || cause->is_implied || cause->bound_ns >= LEAST_SAVING_NS))
            arrput(selection->ranked, cause);
    sort(selection);
    int64_t quota = greater(FEWEST_WEIGHED,
                            lesser(MOST_WEIGHED, STEPS_TO_WEIGH / greater(1, arrlen(selection->program->steps))));
    int64_t taken[2] = {0}, left_out = 0;
    ptrdiff_t kept = 0;
    arr_each(cause, selection->ranked) {
        bool is_late = (*cause)->is_afterthought;
        if (taken[is_late]++ < (is_late ? quota / 2 : quota))
            selection->ranked[kept++] = *cause;
        else
            left_out += !is_late;
    }
    arrtruncate(selection->ranked, kept);
    return left_out;
}

/* Whether `rival` is the better fix for the same place. */
static bool yields_to(const struct cause *cause, const struct cause *rival)
{
    if (rival == cause || rival->rivalry != cause->rivalry || rival->is_afterthought != cause->is_afterthought)
        return false;
    const struct cause *preferred = rival < cause ? rival : cause, *second = rival < cause ? cause : rival;
    bool prefers =
        second->saving_ns < LEAST_SAVING_NS || preferred->saving_ns >= second->saving_ns / 100 * PREFERRED_PERCENT;
    return rival == (prefers ? preferred : second);
}

static void keep_safe_winners(struct selection *selection)
{
    struct cause **safe = NULL;
    arr_each(cause, selection->ranked)
        if (weigh_alone(selection, *cause))
            arrput(safe, *cause);
    arrclear(selection->ranked);
    arr_each(cause, safe) {
        bool wins = (*cause)->saving_ns > -LEAST_SAVING_NS;
        arr_each(rival, safe)
            wins &= !yields_to(*cause, *rival);
        if (wins)
            arrput(selection->ranked, *cause);
    }
    arrfree(safe);
    sort(selection);
}

/* Two changes can each be safe by an edge that the other takes out. Returns the saving of all that are then
 * advised, if it is wanted. */
static int64_t adopt(struct selection *selection, struct cause *cause, bool with_saving)
{
    arr_each(rival, selection->ranked)
        if ((*rival)->is_advised && (*rival)->rivalry == cause->rivalry)
            return 0;
    cause->is_advised = true;
    struct trial trial = try_plan(selection, NULL);
    cause->is_advised = trial.is_safe && take_repairs(selection, cause, trial.links, false);
    trial.is_safe = cause->is_advised && with_saving;
    return saving_of(selection, &trial);
}

/* One wait can hide another, so a cause also stays if it saves time once the others are gone. Returns the saving.
 */
static int64_t drop_worthless(struct selection *selection)
{
    int64_t total_ns = saving_of_advised(selection);
    for (ptrdiff_t i = arrlen(selection->ranked); i-- > 0;) {
        struct cause *cause = selection->ranked[i];
        if (!cause->is_advised)
            continue;
        cause->is_advised = false;
        int64_t without_ns = saving_of_advised(selection);
        cause->last_saving_ns = total_ns - without_ns;
        cause->is_advised = cause->is_implied || greater(cause->saving_ns, cause->last_saving_ns) >=
                                                     greater(LEAST_SAVING_NS, cause->price_ns);
        total_ns = cause->is_advised ? total_ns : without_ns;
    }
    return total_ns;
}

static void add_afterthoughts(struct selection *selection, int64_t total_ns)
{
    arr_each(item, selection->ranked) {
        struct cause *cause = *item;
        if (!cause->is_afterthought || (selection->replay->is_faithful && cause->saving_ns < LEAST_SAVING_NS))
            continue;
        int64_t with_ns = adopt(selection, cause, true);
        if (!selection->replay->is_faithful)
            continue;
        cause->last_saving_ns = with_ns - total_ns;
        cause->is_advised &=
            cause->last_saving_ns >= greater(LEAST_SAVING_NS, cause->saving_ns / 100 * AFTERTHOUGHT_PERCENT);
        total_ns = cause->is_advised ? with_ns : total_ns;
    }
}

/* A cause that was dropped may have told of a repair that the rest still need. */
static struct trial settle(struct selection *selection)
{
    for (;;) {
        struct trial trial = try_plan(selection, NULL);
        struct cause *last = NULL;
        arr_each(cause, selection->ranked)
            last = (*cause)->is_advised ? *cause : last;
        if (!last || (trial.is_safe && take_repairs(selection, last, trial.links, false)))
            return trial;
        last->is_advised = false;
        arrfree(trial.links);
    }
}

/* A wait that another implies is the one to keep if that other is to go. */
static void keep_implied_waits(struct selection *selection)
{
    bool others_go = false;
    arr_each(cause, selection->ranked)
        others_go |= (*cause)->is_advised && !(*cause)->is_implied && (*cause)->frees_host;
    arr_each(cause, selection->ranked)
        (*cause)->is_advised &= !(others_go && (*cause)->is_implied);
}

/* `advice` is that of all the advised causes. */
static int64_t saving_within_reach(struct selection *selection, const struct advice *advice)
{
    struct selection own = {selection->replay, selection->program};
    bool lacks_any = false;
    arr_each(cause, selection->ranked) {
        lacks_any |= (*cause)->is_advised && (*cause)->is_out_of_reach;
        if (!(*cause)->is_out_of_reach)
            arrput(own.ranked, *cause);
    }
    own.plan = xcalloc(arrlenu(own.program->steps), sizeof *own.plan);
    int64_t saving_ns =
        lacks_any ? saving_of_advised(&own) : replay_saving(own.replay, advice->plan, advice->links);
    free(own.plan);
    arrfree(own.ranked);
    return greater(0, saving_ns);
}

struct advice advise(const struct replay *replay, struct cause *causes)
{
    struct selection selection = {replay, replay->program};
    struct advice advice = {.unweighed = rank(&selection, causes)};
    if (!arrlen(selection.ranked)) {
        arrfree(selection.ranked);
        return advice;
    }
    advice.plan = selection.plan = xcalloc(arrlenu(selection.program->steps), sizeof *selection.plan);
    keep_safe_winners(&selection);
    arr_each(cause, selection.ranked)
        if (!(*cause)->is_afterthought)
            adopt(&selection, *cause, false);
    add_afterthoughts(&selection, replay->is_faithful ? drop_worthless(&selection) : 0);
    keep_implied_waits(&selection);
    struct trial all = settle(&selection);
    advice.links = all.links;
    advice.saving_ns = replay->is_faithful ? saving_within_reach(&selection, &advice) : 0;
    arrfree(selection.ranked);
    return advice;
}

void advice_free(struct advice *advice)
{
    free(advice->plan);
    arrfree(advice->links);
}

void causes_free(struct cause *causes)
{
    arr_each(cause, causes) {
        arrfree(cause->edits);
        arrfree(cause->occurrences);
        arrfree(cause->repairs);
    }
    arrfree(causes);
}
