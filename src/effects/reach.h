/* reach.h - bounds on all that a piece of work may touch. */
#pragma once

#include "cuda/direction.h"
#include "model/model.h"

struct reach_span {
    int64_t space; /* An allocation or an array, or a negative number for memory that has no such bounds. */
    uint64_t start, end;
    enum direction direction;
    bool is_guess;     /* The work was only given its start, and may go on past its end. */
    bool may_be_stale; /* As in enum certainty. */
};

struct reach {
    struct reach_span *spans; /* An stb_ds array. */
    bool is_unknown;          /* It may touch anything, or order work in a way that the trace does not show. */
    bool has_kernel;
    bool is_collective;      /* One of NCCL's kernels, whose buffers are known. */
    bool rests_on_arguments; /* Neither the code of some kernel nor a contract says which memory it uses. */
    bool gives_result;       /* It may write memory that the CPU can read. */
    bool reads_host;         /* It reads memory that the CPU can write meanwhile. */
};

/* Spans of one space can overlap; those of two cannot. */
int64_t reach_space_of(const struct object_row *allocation);
/* It may read any module's globals. */
void reach_add_undecoded_kernel(struct reach *reach);
/* It has to keep its place among the collectives, and the host may wait for it to hear from other ranks. */
void reach_add_collective(struct reach *reach);
/* Bytes that a kernel may use. */
void reach_add(struct reach *reach, const struct object_row *allocation, uint64_t start, uint64_t end,
               enum direction direction);
/* The same, where only the start is known. `end` is a guess, or UINT64_MAX. */
void reach_add_pointer(struct reach *reach, const struct object_row *allocation, uint64_t start, uint64_t end,
                       enum direction direction, bool may_be_stale);
/* One end of a copy or a memset. */
void reach_add_transfer(struct reach *reach, enum memory_class class, const struct object_row *object,
                        uint64_t start, uint64_t end, enum direction direction);
/* Into an empty one. */
void reach_copy(struct reach *to, const struct reach *from);
/* Equal for equal ones. */
uint64_t reach_hash(const struct reach *reach);
/* Widens `whole` to cover `part`. A graph may have thousands of nodes, so it keeps one span for each space and
 * direction. */
void reach_merge(struct reach *whole, const struct reach *part);

static inline bool allocation_is_shared_with_cpu(const struct object_row *allocation)
{
    return allocation->device == NO_DEVICE || allocation->variant == VARIANT_MANAGED;
}

static inline enum direction direction_of_access(enum access access)
{
    if (access == ACCESS_UNKNOWN)
        return DIRECTION_UNKNOWN;
    return access == ACCESS_READ ? DIRECTION_READ : access == ACCESS_WRITE ? DIRECTION_WRITE : DIRECTION_ATOMIC;
}
