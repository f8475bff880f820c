#include "shim/driver/window.h"

#include <stdlib.h>

#include "base/paths.h"
#include "base/units.h"
#include "shim/core/session.h"
#include "shim/driver/capture.h"

bool window_is_set;
static int64_t opens_ns, closes_ns;
static bool follows_profiler;
static _Atomic uint64_t profiler_turns; /* Odd from a start to the next stop. Each start advances it. */
static atomic_int starts_in_flight;
static THREAD_LOCAL uint64_t turn_to_stop; /* As this thread's stop found it, or 0 if a start may overtake that. */

/* The collector learns of a pause from a call in it, so each thread records its first submission there. */
static THREAD_LOCAL uint64_t told_pause;

/* Tells the pauses apart. 0 while the window is open. */
static uint64_t current_pause(void)
{
    uint64_t turns = profiler_turns;
    int64_t time_ns = now_ns();
    bool is_open = time_ns >= opens_ns && time_ns < closes_ns && (!follows_profiler || turns % 2);
    return is_open ? 0 : 2 * turns + (time_ns >= closes_ns) + 1;
}

bool window_is_open(void)
{
    return !window_is_set || !current_pause();
}

bool window_is_known_shut(void)
{
    return told_pause && told_pause == current_pause() && !captures_may_be_open();
}

/* The window opens before the profiler's call takes its time, and shuts after. If two such calls overlap, the
 * collector may take either for the later one, so the window stays open. */
void window_call_begins(unsigned api)
{
    uint64_t turns = profiler_turns;
    if (api == API_cuProfilerStart) {
        starts_in_flight++;
        while (!atomic_compare_exchange_weak(&profiler_turns, &turns, (turns + 1) | 1))
            continue;
    } else if (api == API_cuProfilerStop) {
        turn_to_stop = starts_in_flight ? 0 : turns;
    } else if (action_is_timed(apis[api].action)) {
        told_pause = captures_may_be_open() ? 0 : current_pause();
    }
}

void window_call_ends(unsigned api, int result)
{
    if (api == API_cuProfilerStart)
        starts_in_flight--;
    else if (api == API_cuProfilerStop && turn_to_stop % 2)
        atomic_compare_exchange_strong(&profiler_turns, &turn_to_stop, turn_to_stop + 1);
    else if (result && action_is_timed(apis[api].action))
        told_pause = 0; /* A retry that succeeds shows that the failure was handled. */
}

static int64_t duration_in(const char *variable)
{
    return variable_is_set(variable) ? parse_duration(getenv(variable)) : 0;
}

static void read_window(void)
{
    int64_t delay_ns = duration_in("CUAUDIT_DELAY"), duration_ns = duration_in("CUAUDIT_DURATION");
    follows_profiler = variable_is_set("CUAUDIT_PROFILER_RANGE");
    opens_ns = add_saturated(spool.header->start_ns, delay_ns);
    closes_ns = duration_ns ? add_saturated(opens_ns, duration_ns) : INT64_MAX;
    profiler_turns = 0;
    window_is_set = delay_ns >= 0 && duration_ns >= 0 && (delay_ns || duration_ns || follows_profiler) &&
                    !logs_all_calls && !(needs_on & NEEDS_QUERIES);
}

static void thread_ends(void)
{
    told_pause = 0;
}

const struct part window_part = {
    .process.thread_ends = thread_ends,
    .recording.recording_began = read_window,
};
