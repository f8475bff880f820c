#include "advice/step_patterns.h"

#include "base/statistics.h"

enum {
    READBACK_BYTES = 1024,
    MOST_STEPS_AHEAD = 32
};

struct call call_of_step(const struct program *program, const struct step *step)
{
    struct call call = model_call(program->model, step->call_id);
    call.row.stack_id = step->stack_id;
    return call;
}

bool is_own_code(const struct program *program, const struct step *step)
{
    return program->sites[step->site].is_own;
}

const struct step *builtin_wait(const struct program *program, const struct step *copy)
{
    const struct step *wait = &program->steps[copy->companion];
    return copy->kind == STEP_COPY && copy->companion && !copy->is_explicit && !wait->is_explicit ? wait : NULL;
}

bool is_readback(const struct program *program, const struct step *step)
{
    return step->kind == STEP_COPY && step->route == ROUTE_DOWNLOAD && step->bytes <= READBACK_BYTES &&
           (step->awaits || step->companion) && (is_own_code(program, step) || step->asker);
}

bool follows_handed_off_wait(const struct program *program, const struct step *step)
{
    const struct step *previous = &program->steps[step->previous];
    return previous->asker && previous->route == ROUTE_DOWNLOAD;
}

struct steady_state *steady_states_of(const struct program *program)
{
    struct steady_state *states = NULL;
    arrput(states, (struct steady_state){0});
    steps_each(step, program) {
        while (arrlen(states) <= step->phase)
            arrput(states, (struct steady_state){0});
        struct steady_state *state = &states[step->phase];
        state->iterations += step->begins_iteration;
        if (step[-1].phase == step->phase)
            state->time_ns = add_saturated(state->time_ns, greater(0, step->begin_ns - step[-1].begin_ns));
    }
    return states;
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
