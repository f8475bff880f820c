/* A run of small copies that could be one. */
#include "rules/savings.h"

enum {
    SHORTEST_RUN = 4
};

static const char RUN[] = "run";

static bool is_small(const struct program *program, const struct step *step)
{
    return step->kind == STEP_COPY && step->route && step->bytes <= SMALL_COPY_BYTES && is_own(program, step);
}

/* The next copy of the run, or NULL. Only the copy's own wait may lie between. */
static const struct step *next_in_run(const struct program *program, const struct step *copy)
{
    const struct step *next = copy + (copy->companion == id_of(program, copy) + 1 ? 2 : 1);
    bool goes_on = next < program->steps + arrlen(program->steps) && is_small(program, next) &&
                   next->site == copy->site && next->stream == copy->stream && next->route == copy->route &&
                   next->thread == copy->thread;
    return goes_on ? next : NULL;
}

static void propose(struct search *search)
{
    const struct program *program = search->program;
    steps_each(first, program) {
        if (!is_small(program, first))
            continue;
        const struct step *last = first;
        int64_t length = 1;
        for (const struct step *next; (next = next_in_run(program, last)); last = next)
            length++;
        struct cause *cause = length >= SHORTEST_RUN ? cause_at(search, first, RUN) : NULL;
        /* The host's code between the copies makes the pieces of an upload, and uses those of a download. */
        const struct step *kept = first->route == ROUTE_DOWNLOAD ? first : last;
        for (const struct step *step = first; cause && step <= last; step++) {
            if (step != kept && id_of(program, step) != kept->companion)
                cause_edit(search, cause, step, CHANGE_MERGE);
            if (step->kind == STEP_COPY)
                cause_count(search, cause, step, 0,
                            blocked_ns(program, step) + (search->timing ? search->timing->follow_ns : 0));
        }
        first += last - first;
    }
}

static void describe(const struct telling *telling)
{
    struct audit *audit = telling->audit;
    bool downloads = telling->step->route == ROUTE_DOWNLOAD;
    telling->finding->message = say(audit, "copies of about %s follow each other, and each pays for a call",
                                    format_bytes(telling->step->bytes).text);
    telling->finding->fix =
        telling->is_python
            ? "Stack the pieces into one tensor, and copy that."
            : "Gather each run into one buffer and one copy, or use cudaMemcpy2DAsync for rows at a pitch.";
    telling->finding->is_conditional = downloads;
    if (downloads)
        arrput(telling->finding->details,
               "conditional: no copy of a run may depend on the value that an earlier one fetched");
    tell_site(telling, telling->step, "copy", "these could be one copy");
    tell_speed(telling, "large");
}

const struct rule rule_small_copies = {
    .id = "small-copies",
    .what = "Many small copies follow each other where one would do.",
    .why = "A copy costs microseconds on the host and on the GPU however small it is.",
    .fix = "Gather the pieces into one buffer, and copy that.",
    .limits = "It takes runs of four or more copies of up to 64 KiB, from one line, with no other call between "
              "them. The cost of gathering is not counted.",
    .propose = propose,
    .describe = describe,
};
