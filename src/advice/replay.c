#include "advice/replay.h"

#include "base/statistics.h"

static int64_t end_of(struct schedule schedule)
{
    int64_t end_ns = schedule.instants[schedule.last].time_ns;
    free(schedule.instants);
    return end_ns;
}

/* For each phase, by how much the end of the GPU's work advances over its steady state. Returns an stb_ds array. */
static int64_t *phase_times_of(const struct program *program, struct schedule schedule)
{
    int64_t *times = NULL, end_ns = 0;
    arrput(times, 0);
    steps_each(step, program) {
        while (arrlen(times) <= step->phase)
            arrput(times, 0);
        int64_t done_ns = schedule.instants[instant_of(id_of(program, step), POINT_DONE)].time_ns;
        if (step_has_times(step) && done_ns > end_ns) {
            times[end_ns ? step->phase : 0] += done_ns - end_ns;
            end_ns = done_ns;
        }
    }
    return times;
}

struct replay replay_create(struct program *program)
{
    struct replay replay = {program};
    if (!program->is_timed)
        return replay;
    replay.timing = timing_measure(program);
    struct outcome as_is = order_with(program, NULL);
    replay.traced_ns = replay.timing.last_ns - replay.timing.first_ns;
    replay.replayed_ns =
        end_of(schedule_run(program, &replay.timing, NULL, as_is.links, false)) - replay.timing.first_ns;
    struct schedule untraced = schedule_run(program, &replay.timing, NULL, as_is.links, true);
    replay.untraced_phase_ns = phase_times_of(program, untraced);
    replay.untraced_end_ns = end_of(untraced);
    int64_t allowed_ns = replay.traced_ns / 100 * FAITHFUL_PERCENT;
    replay.is_faithful =
        replay.replayed_ns >= replay.traced_ns - allowed_ns && replay.replayed_ns <= replay.traced_ns + allowed_ns;
    arrfree(as_is.links);
    return replay;
}

void replay_free(struct replay *replay)
{
    free(replay->timing.steps);
    arrfree(replay->untraced_phase_ns);
}

struct schedule replay_as_traced(const struct replay *replay)
{
    struct outcome as_is = order_with(replay->program, NULL);
    struct schedule schedule = schedule_run(replay->program, &replay->timing, NULL, as_is.links, false);
    arrfree(as_is.links);
    return schedule;
}

/* Slow starts can use up a saving, but do not count as harm: the fix of the next wait takes them away again. */
static int64_t saving_of(const struct replay *replay, struct schedule schedule)
{
    int64_t saving_ns = replay->untraced_end_ns - end_of(schedule);
    return saving_ns < 0 ? lesser(0, saving_ns + schedule.cold_ns) : saving_ns;
}

int64_t replay_saving(const struct replay *replay, const changes *plan, const struct link *links)
{
    return saving_of(replay, schedule_run(replay->program, &replay->timing, plan, links, true));
}

struct saving replay_saving_in(const struct replay *replay, const changes *plan, const struct link *links,
                               int32_t phase)
{
    struct schedule schedule = schedule_run(replay->program, &replay->timing, plan, links, true);
    int64_t *times = phase_times_of(replay->program, schedule);
    int64_t steady_ns = phase && phase < arrlen(times) ? replay->untraced_phase_ns[phase] - times[phase] : 0;
    arrfree(times);
    return (struct saving){saving_of(replay, schedule), steady_ns};
}
