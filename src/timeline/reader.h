/* reader.h - the state of reading one trace into a timeline. Private to this folder. */
#pragma once

#include <inttypes.h>

#include "base/hash.h"
#include "base/statistics.h"
#include "timeline/timeline.h"

/* A lane while it is being filled. Its spans may still overlap. */
struct track {
    int64_t reached; /* The end of a stream's work so far. */
    span_id *marks;  /* An stb_ds array of its spans without length since its last work. */
    span_id summary; /* The one that may still grow. */
    int64_t longest; /* Of that summary's operations. */
};

struct call_window {
    int64_t first_id, last_id;
};

struct reader {
    struct timeline *timeline;
    const struct audit *audit;
    struct track *tracks; /* One for each of the timeline's lanes. */
    struct number_entry *label_of_content, *frame_of_content;
    /* Operations away from findings are merged into spans of up to this length; 0 keeps them all. */
    int64_t summary_ns;
    int64_t window_calls; /* Kept on each side of a finding's call. */

    /* Of the trace at hand. */
    struct store *store;
    struct model *model;
    int64_t trace;
    struct number_entry *process_of, *shift_of_process, *lane_of, *label_of, *stack_of;
    struct number_entry *record_of_event, *critical, *detailed_ranges;
    struct call_window *windows; /* An stb_ds array, sorted. */
};

static inline uint64_t call_key(int64_t trace, int64_t call_id)
{
    return hash_number(trace, call_id);
}

/* spans.c */
int32_t lane_for(struct reader *reader, int64_t process_id, enum lane_kind kind, int64_t owner);
/* A time of the process on the timeline's clock. */
int64_t time_of(struct reader *reader, int64_t process_id, int64_t time_ns);
span_id span_add(struct reader *reader, struct span span);
void span_summarize(struct reader *reader, struct span span);

/* labels.c */
int32_t label_of_text(struct reader *reader, enum category category, const char *name, const char *detail);
int32_t label_of_call(struct reader *reader, const struct call *call);
/* `activity` is NULL for work without a record of CUPTI's. */
int32_t label_of_work(struct reader *reader, const struct call *call, const struct activity_row *activity);

/* operations.c */
void read_operations(struct reader *reader);

/* overlays.c */
void read_ranges(struct reader *reader);
void read_path(struct reader *reader);

/* layout.c */
void timeline_use_order(struct timeline *timeline);
/* Sorts the lanes and the spans, and gives overlapping spans rows of their own. */
void timeline_lay_out(struct timeline *timeline);
