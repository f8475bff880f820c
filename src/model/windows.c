#include "model/windows.h"

#include "base/units.h"
#include "trace/queries/gaps.h"

struct process_windows {
    struct gap_row *edges; /* Pauses and resumptions; an stb_ds array, in order. */
    int64_t trimmed_ns;
    bool lacks_value_waits;
};

struct windows windows_read(struct store *store)
{
    struct windows windows = {0};
    struct gap_row gap;
    for (struct cursor *cursor = gaps_left_on_purpose(store); cursor_next(cursor, &gap);) {
        struct process_windows *process = map_state(&windows.arena, windows.processes, gap.process_id);
        gap.reason = NULL;
        if (gap.kind == GAP_TRIMMED)
            process->trimmed_ns = gap.time_ns;
        else if (gap.kind == GAP_WAITS_LEFT_OUT)
            process->lacks_value_waits = true;
        else
            arrput(process->edges, gap);
    }
    cursor_each(struct gap_row, edge, edges_of_spells(store)) {
        struct gap_row *edges = hmget(windows.spell_edges, edge.process_id);
        edge.reason = NULL;
        arrput(edges, edge);
        hmput(windows.spell_edges, edge.process_id, edges);
    }
    return windows;
}

void windows_free(struct windows *windows)
{
    map_each(process, windows->processes)
        arrfree(process->edges);
    hmfree(windows->processes);
    for (ptrdiff_t i = 0; i < hmlen(windows->spell_edges); i++)
        arrfree(windows->spell_edges[i].value);
    hmfree(windows->spell_edges);
    arena_free(&windows->arena);
}

bool windows_exist(struct windows *windows, int64_t process_id)
{
    return hmget(windows->processes, process_id);
}

bool windows_lack_value_waits(struct windows *windows, int64_t process_id)
{
    const struct process_windows *process = hmget(windows->processes, process_id);
    return process && process->lacks_value_waits;
}

static ptrdiff_t count_passed(const struct gap_row *edges, int64_t time_ns)
{
    ptrdiff_t passed = 0;
    for (ptrdiff_t unsure = arrlen(edges); passed < unsure;) {
        ptrdiff_t middle = passed + (unsure - passed) / 2;
        if (edges[middle].time_ns <= time_ns)
            passed = middle + 1;
        else
            unsure = middle;
    }
    return passed;
}

int64_t windows_find(struct windows *windows, int64_t process_id, int64_t time_ns)
{
    const struct process_windows *process = hmget(windows->processes, process_id);
    if (!process)
        return 1;
    ptrdiff_t passed = count_passed(process->edges, time_ns);
    bool is_trimmed = process->trimmed_ns && time_ns < process->trimmed_ns;
    return is_trimmed || (passed && process->edges[passed - 1].kind == GAP_PAUSED) ? 0 : passed + 1;
}

bool windows_have_spells(struct windows *windows, int64_t process_id)
{
    return hmget(windows->spell_edges, process_id);
}

bool windows_rest_at(struct windows *windows, int64_t process_id, int64_t time_ns)
{
    const struct gap_row *edges = hmget(windows->spell_edges, process_id);
    ptrdiff_t passed = count_passed(edges, time_ns);
    return passed && edges[passed - 1].kind == GAP_UNTIMED;
}

const char *window_sentence(struct arena *arena, struct time_window window)
{
    if (!time_window_is_set(window))
        return NULL;
    const char *length = window.duration_ns
                             ? arena_format(arena, "lasts %s", format_duration(window.duration_ns).text)
                             : "lasts to the end";
    const char *start =
        window.delay_ns ? arena_format(arena, "%s after", format_duration(window.delay_ns).text) : "at";
    return arena_format(arena, "only a window was looked at, which opens %s each process's first CUDA call and %s",
                        start, length);
}
