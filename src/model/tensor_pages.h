/* tensor_pages.h - the tensors of one process, compressed, in pages that each cover a span of time. A training run
 * allocates about one for each call. */
#pragma once

#include "base/memory.h"

/* One life of a block of a framework's allocator, so its views and slices are all the same tensor. */
struct tensor {
    uint64_t start, end;            /* A zeroed one stands for none. */
    int64_t allocated_ns, freed_ns; /* INT64_MAX if it was never freed. */
    int64_t stack_id, allocation_id;
};

enum {
    TENSORS_PER_PAGE = 1 << 16
};

/* Start from a zeroed one, add the tensors in the trace's order, and finish it. */
struct tensor_pages {
    struct packed_page *packed; /* An stb_ds array, by time. */
    struct late_tensor *late;   /* An stb_ds array of those that came after a page that they belong in. */
    struct tensor *open;        /* An stb_ds array: the page that is being filled. */
    ptrdiff_t carried;          /* How many of those are from earlier pages. */
};

struct tensor_page {
    int64_t first_ns, last_ns;
    /* An stb_ds array, which the caller frees, with all that were alive in that time and maybe some others. Those
     * of one address are in the trace's order. */
    struct tensor *tensors;
};

void tensor_pages_add(struct tensor_pages *pages, struct tensor tensor);
void tensor_pages_finish(struct tensor_pages *pages);
void tensor_pages_free(struct tensor_pages *pages);

/* Every time is in exactly one page. */
ptrdiff_t tensor_pages_count(const struct tensor_pages *pages);
ptrdiff_t tensor_pages_find(const struct tensor_pages *pages, int64_t time_ns);
struct tensor_page tensor_pages_unpack(const struct tensor_pages *pages, ptrdiff_t number);

static inline bool tensor_page_covers(const struct tensor_page *page, int64_t time_ns)
{
    return time_ns >= page->first_ns && time_ns <= page->last_ns;
}
