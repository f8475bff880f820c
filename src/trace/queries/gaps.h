/* gaps.h - the stretches in which something was not recorded. */
#pragma once

#include "trace/store.h"

/* A cursor over struct gap_row, by id. */
struct cursor *all_gaps(struct store *store);
/* In any process. */
bool has_lost_calls(struct store *store);
bool process_has_gaps(struct store *store, int64_t process_id);
bool process_has_lost_or_undecoded_calls(struct store *store, int64_t process_id);
/* Whether the recording was paused before the first driver call, and stayed so. */
bool window_never_opened(struct store *store, int64_t process_id);

/* A cursor over struct gap_row, by time: what a window or a trim has left out. */
struct cursor *gaps_left_on_purpose(struct store *store);
/* Where --light stopped and began to take GPU times, in order. */
struct cursor *edges_of_spells(struct store *store);
