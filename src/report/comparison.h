/* comparison.h - the figures of two runs side by side, and the limits on their growth. */
#pragma once

#include "advice/pace/pace.h"

enum run_side {
    OLD,
    NEW
};

enum metric {
    METRIC_SYNCS,
    METRIC_BLOCKING_COPIES,
    METRIC_PAGEABLE_BYTES,
    METRIC_LAUNCHES,
    METRIC_IDLE_SHARE, /* In hundredths of a percent. */
    METRIC_STEP_TIME,
    METRIC_GPU_TIME,    /* Of all kernels. */
    METRIC_KERNEL_TIME, /* Of each kernel; it has no total. */
    METRIC_COUNT
};
extern const struct words metric_words;

struct growth_limit {
    bool is_set, is_percent;
    double amount;
    const char *text;
};

struct figure_change {
    int64_t values[2]; /* For each side; NO_VALUE where it was not measured. */
    bool exceeds;
};

struct kernel_change {
    const char *name;
    int64_t counts[2];
    struct figure_change time;
};

/* Start from a zeroed one. */
struct comparison {
    struct growth_limit limits[METRIC_COUNT];
    struct figure_change totals[METRIC_KERNEL_TIME];
    struct kernel_change *kernels; /* An stb_ds array; after comparison_finish(), the largest change first. */
    struct number_entry *kernel_of_name;
    bool has_whole_graphs[2];
    int64_t exceeded;
    struct arena arena;
};

/* Takes METRIC=AMOUNT. Returns a complaint, or NULL. */
const char *comparison_set_limit(struct comparison *comparison, const char *text);
void comparison_read(struct comparison *comparison, enum run_side side, struct store *store,
                     const struct pace *pace);
/* Returns a complaint if a limit cannot be judged, or NULL. */
const char *comparison_finish(struct comparison *comparison);
void comparison_free(struct comparison *comparison);
