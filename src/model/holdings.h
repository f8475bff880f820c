/* holdings.h - the memory that a process held, and who asked for it: its allocations and its tensors. */
#pragma once

#include "model/tensors.h"

enum holding_kind {
    HOLDS_TENSOR,
    HOLDS_DEVICE,
    HOLDS_PINNED
};

struct holding {
    uint64_t start, end;
    int64_t allocated_ns, freed_ns; /* INT64_MAX if it was never freed. */
    int64_t stack_id;
    enum holding_kind kind;
    int32_t device;
    bool is_shared_with_cpu;
    bool has_tensors; /* They are carved out of it. */
};

/* Set the tensors. The trace's allocations are read at the first question. */
struct holdings {
    struct tensors *tensors;
    bool are_read;
    MAP_OF(struct holding *) allocations_of_process;
};

typedef void holding_visitor(const struct holding *holding, void *data);

/* In no order. An allocation that tensors are carved out of is left out. */
void holdings_each(struct holdings *holdings, int64_t process_id, holding_visitor *visit, void *data);
/* All of them, in no order, as an stb_ds array. */
const struct holding *holdings_of_allocations(struct holdings *holdings, int64_t process_id);

struct memory_change {
    int64_t device, time_ns, bytes; /* Below 0 for a free. */
    int64_t stack_id;               /* Of the allocation. */
};

typedef void change_visitor(const struct memory_change *change, void *data);

/* By time. What is never freed goes at INT64_MAX. */
void holdings_each_change(struct holdings *holdings, int64_t process_id, enum holding_kind kind,
                          change_visitor *visit, void *data);
void holdings_free(struct holdings *holdings);
