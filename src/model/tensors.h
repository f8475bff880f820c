/* tensors.h - which tensor held an address at some time. */
#pragma once

#include "base/map.h"
#include "model/tensor_pages.h"
#include "trace/store.h"

/* Set the store. The trace's tensors are read at the first question. */
struct tensors {
    struct store *store;
    bool are_read;
    MAP_OF(struct process_tensors *) processes;
    struct number_entry *is_segment; /* By allocation. */
    struct arena arena;
};

void tensors_free(struct tensors *tensors);
bool tensors_were_followed(struct tensors *tensors, int64_t process_id);
/* Whether the allocator carves tensors out of the allocation. */
bool tensors_lie_in(struct tensors *tensors, int64_t allocation_id);
/* A zeroed one if there was none. It is quickest if the times that are asked about move forward. */
struct tensor tensor_at(struct tensors *tensors, int64_t process_id, uint64_t address, int64_t time_ns);

typedef void tensor_visitor(const struct tensor *tensor, void *data);
/* In no order. */
void tensors_each(struct tensors *tensors, int64_t process_id, tensor_visitor *visit, void *data);
/* By time. */
void tensors_each_page(struct tensors *tensors, int64_t process_id,
                       void (*visit)(const struct tensor_page *page, void *data), void *data);
