/* tensor_index.h - finds the tensor at an address among some of one process. */
#pragma once

#include "base/map.h"
#include "model/tensor_pages.h"

struct tensor_index;

/* Copies an stb_ds array, in which the tensors of one address are oldest first. */
struct tensor_index *tensor_index_create(const struct tensor *tensors);
void tensor_index_free(struct tensor_index *index);
/* NULL if there was none. The result lasts until the next search. */
const struct tensor *tensor_index_find(struct tensor_index *index, uint64_t address, int64_t time_ns);
