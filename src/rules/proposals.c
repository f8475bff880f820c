/* Collects the changes that the rules on lost time propose. */
#include "base/hash.h"
#include "base/statistics.h"
#include "rules/savings.h"

enum {
    READBACK_BYTES = 1024,
    MOST_STEPS_AHEAD = 32
};

struct cause *causes_of(const struct replay *replay)
{
    struct search search = {replay->program, replay->program->is_timed ? &replay->timing : NULL};
    for (const struct rule *const *rule = rules; *rule; rule++) {
        search.rule = *rule;
        if ((*rule)->propose)
            (*rule)->propose(&search);
    }
    hmfree(search.cause_of_key);
    arrfree(search.worst_ns);
    return search.causes;
}

struct cause *cause_at(struct search *search, const struct step *step, const char *variant)
{
    uint64_t key = hash_number(hash_number((uintptr_t)search->rule, (intptr_t)variant), step->site);
    if (!hmget(search->cause_of_key, key)) {
        arrput(search->causes, ((struct cause){search->rule, variant, .rivalry = step->site}));
        arrput(search->worst_ns, -1);
        hmput(search->cause_of_key, key, arrlen(search->causes));
    }
    return &search->causes[hmget(search->cause_of_key, key) - 1];
}

void cause_edit(struct search *search, struct cause *cause, const struct step *step, changes change)
{
    if (step)
        arrput(cause->edits, ((struct edit){id_of(search->program, step), change}));
}

void cause_count(struct search *search, struct cause *cause, const struct step *step, step_id other,
                 int64_t bound_ns)
{
    int64_t *worst_ns = &search->worst_ns[cause - search->causes];
    cause->count++;
    cause->bound_ns = add_saturated(cause->bound_ns, bound_ns);
    if (bound_ns > *worst_ns) {
        *worst_ns = bound_ns;
        cause->blamed = id_of(search->program, step);
        cause->other = other;
    }
}

void cause_count_unchanged(struct search *search, struct cause *cause, const struct step *step, step_id other,
                           int64_t bound_ns)
{
    cause_count(search, cause, step, other, 0);
    cause->bound_ns = add_saturated(cause->bound_ns, bound_ns);
}

void causes_require(struct search *search, const char *variant, int64_t count)
{
    arr_each(cause, search->causes)
        if (cause->owner == search->rule && cause->variant == variant && cause->count < count)
            cause->count = 0;
}

void cause_keep_last_wait(struct cause *cause, step_id step)
{
    while (arrlen(cause->edits) && arrlast(cause->edits).step >= step)
        (void)arrpop(cause->edits);
}

bool is_own(const struct program *program, const struct step *step)
{
    return program->sites[step->site].is_own;
}

const struct step *builtin_wait(const struct program *program, const struct step *copy)
{
    const struct step *wait = &program->steps[copy->companion];
    return copy->kind == STEP_COPY && copy->companion && !copy->is_explicit && !wait->is_explicit ? wait : NULL;
}

bool is_builtin_wait(const struct program *program, const struct step *step)
{
    return step->kind == STEP_SYNC && step->companion && builtin_wait(program, &program->steps[step->companion]);
}

bool is_readback(const struct program *program, const struct step *step)
{
    return step->kind == STEP_COPY && step->route == ROUTE_DOWNLOAD && step->bytes <= READBACK_BYTES &&
           (step->awaits || step->companion) && is_own(program, step);
}

int64_t blocked_ns(const struct program *program, const struct step *step)
{
    const struct step *next = step + 1, *end = program->steps + arrlen(program->steps);
    while (next < end && next < step + MOST_STEPS_AHEAD && !step_runs_on_gpu(next))
        next++;
    return greater(step->return_ns, next < end ? next->begin_ns : 0) - step->begin_ns;
}

int64_t held_ns(const struct program *program, const struct step *step, step_id other)
{
    const struct step *ahead = &program->steps[other];
    if (!other || !step_runs_on_gpu(ahead) || id_of(program, step) > program->last_work)
        return 0;
    if (!program->is_timed)
        return 1;
    return step_has_times(ahead) ? greater(0, ahead->done_ns - step->begin_ns) : 0;
}
