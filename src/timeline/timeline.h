/* timeline.h - traces as lanes of spans, for the viewer and for Perfetto. docs/timeline-data.md has the terms. */
#pragma once

#include "audit/audit.h"
#include "trace/queries/totals.h"

#define CATEGORIES(X) \
    X(CATEGORY_CALL, "call") \
    X(CATEGORY_WAIT, "wait") \
    X(CATEGORY_FAILED, "failed") \
    X(CATEGORY_KERNEL, "kernel") \
    X(CATEGORY_MEMSET, "memset") \
    X(CATEGORY_OTHER, "other") \
    X(CATEGORY_PAGEABLE, "pageable") \
    X(CATEGORY_PINNED, "pinned") \
    X(CATEGORY_COPY, "copy") \
    X(CATEGORY_RECORD, "record") \
    X(CATEGORY_EVENT_WAIT, "event_wait") \
    X(CATEGORY_RANGE, "range") \
    X(CATEGORY_PATH_GPU, "path_gpu") \
    X(CATEGORY_PATH_HOST, "path_host") \
    X(CATEGORY_PATH_LATENCY, "path_latency") \
    X(CATEGORY_STEP, "step") \
    X(CATEGORY_WARM_UP, "warm_up") \
    X(CATEGORY_CODE, "code") \
    X(CATEGORY_OPERATOR, "operator") \
    X(CATEGORY_HOST_RUNS, "host_runs") \
    X(CATEGORY_HOST_BLOCKED, "host_blocked") \
    X(CATEGORY_MEMORY, "memory") \
    X(CATEGORY_IDLE, "idle")
DECLARE_VOCABULARY(category, CATEGORIES)

/* From top to bottom. */
#define LANE_KINDS(X) \
    X(LANE_STEPS, "steps") \
    X(LANE_IDLE, "idle") \
    X(LANE_PATH, "path") \
    X(LANE_RANGES, "ranges") \
    X(LANE_CODE, "code") \
    X(LANE_INNER_CODE, "inner_code") \
    X(LANE_OPERATORS, "operators") \
    X(LANE_THREAD, "thread") \
    X(LANE_STREAM, "stream") \
    X(LANE_ALLOCATED, "allocated") \
    X(LANE_TENSORS, "tensors")
DECLARE_VOCABULARY(lane_kind, LANE_KINDS)

typedef int32_t span_id; /* An index into the spans. */

enum {
    NO_SPAN = -1,
    NO_INDEX = -1
};

struct span {
    int64_t start, duration;
    int32_t lane, label;
    span_id call, record;
    uint32_t more : 30; /* Operations that it summarizes, beside its own. */
    uint32_t is_critical : 1, is_untimed : 1;
};

struct timeline_lane {
    int32_t process, row;
    enum lane_kind kind;
    const char *name;
    const char *alias; /* What findings call its stream; may be NULL. */
    int64_t device;
    int64_t owner; /* The id of its thread, stream or device, which orders the lanes. */
    int32_t count;
};

struct label {
    const char *name, *detail;
    enum category category;
    int32_t stack;
    int64_t bytes;         /* Of a copy, or of a level of memory. */
    enum idle_cause cause; /* Of idle time. */
};

struct timeline_stack {
    int32_t *frames; /* An stb_ds array of indexes. */
    int32_t site;
    int32_t library_line;      /* The frame of a library that acts for the site, or NO_INDEX. */
    const char *operator_name; /* May be NULL. */
};

/* The process that the verdict on time speaks of. */
struct overview {
    const struct paced_process *paced; /* NULL if there is none. */
    int32_t process;
    int64_t start;                 /* Its first call. */
    struct number_entry *label_of; /* By phase, that of its steps in the steady state, plus 1. */
};

/* The spans of a call that a finding refers to. */
struct call_spans {
    uint64_t key;
    span_id host, *in_streams; /* An stb_ds array. */
    span_id pause;             /* The longest idle time in the host code before it. */
    int64_t shift_ns;          /* From its trace's clock to the timeline's. */
};

struct timeline {
    /* These are stb_ds arrays. Spans are sorted by lane and start. */
    const char **processes;
    struct timeline_lane *lanes;
    struct span *spans;
    struct label *labels;
    struct timeline_stack *stacks;
    struct site_frame *frames;
    struct call_spans *wanted; /* An stb_ds map. */
    struct total *copies;      /* By class, in the order of the names. */
    struct overview overview;
    struct operation_ref **collectives; /* Each is an stb_ds array of its calls on the ranks. */
    struct number_entry *first_alike;   /* By process, for a rank: the first that behaves as it does. */
    bool has_gpu_times, is_summarized, is_in_order;
    const char *problem; /* Why a trace could not be read, or NULL. */
    struct arena arena;
};

void timeline_free(struct timeline *timeline);
/* The key of a call in `wanted`. */
uint64_t call_key(int64_t trace, int64_t call_id);
/* Keeps the call in detail, and its spans at hand. Does nothing for 0. */
void timeline_want_call(struct timeline *timeline, int64_t trace, int64_t call_id);
/* NULL unless the call is wanted. */
const struct call_spans *timeline_call(struct timeline *timeline, int64_t trace, int64_t call_id);
/* After the layout. */
span_id timeline_span_of(struct timeline *timeline, struct operation_ref operation);
