/* windows.h - the stretches in which each process's work and waits were stored, and in which --light timed them. */
#pragma once

#include "base/map.h"
#include "trace/store.h"
#include "trace/time_window.h"

struct windows {
    MAP_OF(struct process_windows *) processes;
    MAP_OF(struct gap_row *) spell_edges; /* By process; stb_ds arrays, in order. */
    struct arena arena;
};

struct windows windows_read(struct store *store);
void windows_free(struct windows *windows);
/* Whether anything of the process was left out. */
bool windows_exist(struct windows *windows, int64_t process_id);
/* Whether a wait for a value was. It may still hold its stream back. */
bool windows_lack_value_waits(struct windows *windows, int64_t process_id);
/* Equal for the times of one stretch; 0 for a time outside them. */
int64_t windows_find(struct windows *windows, int64_t process_id, int64_t time_ns);
/* Whether --light ever stopped taking the process's GPU times, and whether it had at that time. */
bool windows_have_spells(struct windows *windows, int64_t process_id);
bool windows_rest_at(struct windows *windows, int64_t process_id, int64_t time_ns);

/* Says that only this window was looked at. NULL if it is not set. */
const char *window_sentence(struct arena *arena, struct time_window window);
