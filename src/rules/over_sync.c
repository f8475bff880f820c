/* A device-wide wait where a wait for one stream would do. */
#include "rules/savings.h"

static const char DEVICE[] = "device";

static void propose(struct search *search)
{
    const struct program *program = search->program;
    steps_each(step, program) {
        if (step->kind != STEP_SYNC || step->awaits != AWAITS_CONTEXT || !step->is_explicit ||
            !is_own(program, step))
            continue;
        struct cause *cause = cause_at(search, step, DEVICE);
        cause_edit(search, cause, step, CHANGE_NARROW);
        if (step->stream && held_ns(program, step, step->across))
            cause_count(search, cause, step, step->across, blocked_ns(program, step));
    }
    /* The last one may be all that keeps the program from ending before its work does. */
    arr_each(cause, search->causes)
        if (cause->variant == DEVICE && arrlen(cause->edits) > 1)
            cause_keep_last_wait(cause, arrlast(cause->edits).step);
}

static void describe(const struct telling *telling)
{
    struct audit *audit = telling->audit;
    telling->finding->message = say(audit, "%s also waits for %s on %s, which nothing here needs", telling->name,
                                    telling->other_name, tell_stream(telling, telling->other));
    telling->finding->fix =
        "Unless this wait is for a timer, synchronize only the stream that this thread last gave "
        "work, and the device at the end.";
    tell_site(telling, telling->step, "wait", "the host waits for every stream");
    tell_site(telling, telling->other, "awaited", "this is unrelated");
}

const struct rule rule_over_sync = {
    .id = "over-sync",
    .what = "The host waits for the whole device where one stream or event would do.",
    .why = "Unrelated work in other streams holds the host, and whatever it would have submitted next.",
    .fix = "Use cudaStreamSynchronize or cudaEventSynchronize.",
    .limits = "The wait that is kept is for the thread's latest stream, and for any work that uses host memory. A "
              "timer on the host does not show.",
    .propose = propose,
    .describe = describe,
};
