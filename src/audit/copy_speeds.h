/* copy_speeds.h - how fast the run's copies were, against what the probe measured on the same machine. */
#pragma once

#include "findings/context.h"

/* The copies between two kinds of memory. */
struct copy_class {
    const char *name; /* "pageable to device". */
    int64_t count, bytes, gpu_ns;
    int64_t best_ns;          /* What the probe took for the same sizes, pinned or direct. */
    double peak_bytes_per_ns; /* On the fastest of their GPUs. */
};

/* `classes` is an stb_ds array, in the order of the names. Copies that the probe did not measure are left out. */
void copy_speeds_add_trace(struct copy_class **classes, struct rule_context *ctx);
void copy_speeds_add(struct copy_class **classes, struct copy_class more);
