/* Work in the legacy stream, which waits for all blocking streams and holds them all. */
#include "rules/savings.h"

static const char BARRIER[] = "barrier";

/* A blocking copy is implicit-sync's. */
static bool can_move(const struct program *program, const struct step *step)
{
    return step_runs_on_gpu(step) && program->streams[step->stream].is_legacy && is_own(program, step) &&
           !program->sites[step->site].is_mixed && !step->awaits;
}

static void propose(struct search *search)
{
    const struct program *program = search->program;
    step_id last_counted = 0;
    steps_each(step, program) {
        const struct step *ahead = &program->steps[step->across];
        int64_t held = step_runs_on_gpu(step) ? held_ns(program, step, step->across) : 0;
        if (can_move(program, step)) {
            struct cause *cause = cause_at(search, step, BARRIER);
            cause_edit(search, cause, step, CHANGE_MOVE);
            if (held)
                cause_count(search, cause, step, step->across, held);
            last_counted = held ? id_of(program, step) : last_counted;
        } else if (held && program->streams[step->stream].is_blocking && can_move(program, ahead) &&
                   step->across > last_counted) {
            cause_count(search, cause_at(search, ahead, BARRIER), ahead, id_of(program, step), held);
            last_counted = step->across;
        }
    }
}

static void describe(const struct telling *telling)
{
    struct audit *audit = telling->audit;
    bool waits = telling->cause->other < telling->cause->blamed;
    telling->finding->message =
        say(audit, "%s is in the default stream, so it %s %s on %s", telling->name,
            waits ? "waits for" : "holds back", telling->other_name, tell_stream(telling, telling->other));
    telling->finding->fix = "Put this line's work in one non-blocking stream of its own.";
    tell_site(telling, telling->step, "call", "every blocking stream stops for this");
    tell_site(telling, telling->other, "awaited", waits ? "it waits for this" : "this waits for it");
}

const struct rule rule_default_stream_barrier = {
    .id = "default-stream-barrier",
    .what = "Work in the legacy default stream makes other streams run one after another.",
    .why = "It waits for all earlier work in every blocking stream, and all their later work waits for it.",
    .fix = "Name a stream in the call. Or create the other streams with cudaStreamNonBlocking, and order what "
           "needs it with events.",
    .limits = "A kernel is taken to use only the memory behind its arguments. An event recorded in the default "
              "stream is a barrier too, and is not reported.",
    .propose = propose,
    .describe = describe,
};
