/* stale_memory.h - a graph keeps the addresses that it was made with. These are the ones whose memory ends while
 * the address stays in use, so that the hazards see nothing wrong. */
#pragma once

#include "analysis/analysis.h"
#include "model/tensors.h"

struct stale_use {
    enum stale_kind {
        STALE_TENSOR,
        STALE_ALLOCATION,
        STALE_LOCAL,
        STALE_HEAP
    } kind;
    struct side node; /* Its call is not set. */
    uint64_t address;
    int64_t ended_ns;
    struct tensor tensor;
    int64_t allocation_id, freeing_stack_id;
};

/* Start from a zeroed one. */
struct stale_memory {
    MAP_OF(struct stale_use *) of_exec; /* Those that are yet to come, latest first. */
    struct number_entry *is_private;    /* The segments of graphs' own pools. */
    struct number_entry *knows_pools;   /* By process. */
};

/* Give it each call. For a graph's launch, returns an stb_ds array of the uses that have just become stale. */
struct stale_use *stale_memory_note_call(struct stale_memory *stale, struct analysis *analysis,
                                         const struct call *call);
void stale_memory_free(struct stale_memory *stale);
