/* Independent streams that hold each other up in one hardware queue. */
#include "rules/savings.h"

enum {
    DEFAULT_QUEUES = 8,
    MOST_QUEUES = 32
};

static const char SHARED[] = "shared";

static int64_t queue_count(const struct program *program)
{
    size_t count;
    const struct variable_row *variables =
        store_list(model_store(program->model), variable, program->process->id, &count);
    for (size_t i = 0; i < count; i++) {
        int64_t queues = strtol(variables[i].value, NULL, 10);
        if (!strcmp(variables[i].name, "CUDA_DEVICE_MAX_CONNECTIONS") && queues > 0 && queues <= MOST_QUEUES)
            return queues;
    }
    return DEFAULT_QUEUES;
}

/* One fix serves every site. */
static struct cause *only_cause(struct search *search)
{
    return cause_at(search, search->program->steps, SHARED);
}

static void propose_by_times(struct search *search)
{
    const struct program *program = search->program;
    steps_each(step, program) {
        const struct step_timing *own = &search->timing->steps[id_of(program, step)];
        if (own->hold != HOLD_QUEUE)
            continue;
        cause_edit(search, only_cause(search), step, CHANGE_OWN_QUEUE);
        if (own->was_held)
            cause_count(search, only_cause(search), step, own->held_by, held_ns(program, step, own->held_by));
    }
}

/* Streams get the queues in turn. One is held if its work is ready while the work before it in the queue is not. */
static void propose_by_order(struct search *search)
{
    const struct program *program = search->program;
    int64_t queues = queue_count(program), streams = 0;
    step_id last_in_queue[MOST_QUEUES] = {0}, last_wait = 0;
    struct number_entry *turn_of_stream = NULL;
    steps_each(step, program) {
        last_wait = step->awaits ? id_of(program, step) : last_wait;
        if (step->kind != STEP_KERNEL)
            continue;
        if (!hmget(turn_of_stream, step->stream))
            hmput(turn_of_stream, step->stream, ++streams);
        step_id *last = &last_in_queue[hmget(turn_of_stream, step->stream) % queues];
        const struct step *ahead = &program->steps[*last];
        if (ahead->stream != step->stream && ahead->after > last_wait && !step->after && !step->across)
            cause_count(search, only_cause(search), step, *last, 1);
        *last = id_of(program, step);
    }
    hmfree(turn_of_stream);
}

static void propose(struct search *search)
{
    (search->timing ? propose_by_times : propose_by_order)(search);
}

static void describe(const struct telling *telling)
{
    struct audit *audit = telling->audit;
    int64_t queues = queue_count(telling->replay->program);
    telling->finding->message =
        say(audit, "%s on %s %s in a hardware queue behind waiting work of %s", telling->name,
            tell_stream(telling, telling->step), telling->replay->program->is_timed ? "is held" : "may be held",
            tell_stream(telling, telling->other));
    telling->finding->fix = say(audit, "Issue the streams' work step by step, not stream by stream%s.",
                                queues < MOST_QUEUES ? ", or set CUDA_DEVICE_MAX_CONNECTIONS=32" : "");
    arrput(telling->finding->details,
           say(audit, "the streams share %s", format_count(queues, "hardware queue", "hardware queues").text));
    tell_site(telling, telling->step, "launch", "this is ready, and cannot start");
    if (telling->other->site != telling->step->site)
        tell_site(telling, telling->other, "awaited", "this waits at the head of the queue");
}

const struct rule rule_queue_aliasing = {
    .id = "queue-aliasing",
    .what = "Independent streams share a hardware queue, and one holds up the other.",
    .why = "A context has 8 queues by default, and each starts its work in order. Work that waits for its own "
           "stream blocks all behind it.",
    .fix = "Issue the first step of every stream, then the second, and so on. Or raise "
           "CUDA_DEVICE_MAX_CONNECTIONS, to 32 at most.",
    .limits = "One finding stands for a whole process. The saving is that of a queue for every stream. Without GPU "
              "times, the queues are guessed.",
    .propose = propose,
    .describe = describe,
};
