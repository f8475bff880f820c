#include "model/tensor_pages.h"

#include <zstd.h>

#include "base/statistics.h"

struct packed_page {
    int64_t end_ns; /* Where the next page begins: at the latest allocation so far. */
    void *bytes;
    size_t size, count;
};

struct late_tensor {
    struct tensor tensor;
    ptrdiff_t page; /* The first that has it. */
};

/* A page is packed column by column, since all but the times repeat with each step. */
enum {
    ADDRESSES,
    SIZES,
    PAUSES,
    DURATIONS,
    STACKS,
    ALLOCATIONS,
    COLUMN_COUNT
};

static int64_t first_ns_of(const struct tensor_pages *pages, ptrdiff_t number)
{
    return number ? pages->packed[number - 1].end_ns : INT64_MIN;
}

static void pack_open_page(struct tensor_pages *pages)
{
    size_t count = arrlenu(pages->open), size = count * sizeof(uint64_t[COLUMN_COUNT]);
    uint64_t *columns = xrealloc(NULL, size), previous_ns = 0;
    int64_t end_ns = first_ns_of(pages, arrlen(pages->packed));
    for (size_t i = 0; i < count; i++) {
        const struct tensor *tensor = &pages->open[i];
        columns[ADDRESSES * count + i] = tensor->start;
        columns[SIZES * count + i] = tensor->end - tensor->start;
        columns[PAUSES * count + i] = (uint64_t)tensor->allocated_ns - previous_ns;
        columns[DURATIONS * count + i] = (uint64_t)tensor->freed_ns - (uint64_t)tensor->allocated_ns;
        columns[STACKS * count + i] = tensor->stack_id;
        columns[ALLOCATIONS * count + i] = tensor->allocation_id;
        previous_ns = tensor->allocated_ns;
        end_ns = greater(end_ns, tensor->allocated_ns);
    }
    void *room = xrealloc(NULL, ZSTD_compressBound(size));
    size = ZSTD_compress(room, ZSTD_compressBound(size), columns, size, 1);
    must_have(ZSTD_isError(size) ? NULL : room);
    arrput(pages->packed, ((struct packed_page){end_ns, memcpy(xrealloc(NULL, size), room, size), size, count}));
    free(room);
    free(columns);
}

static void turn_page(struct tensor_pages *pages)
{
    pack_open_page(pages);
    pages->carried = 0;
    arr_each(tensor, pages->open)
        if (tensor->freed_ns >= arrlast(pages->packed).end_ns)
            pages->open[pages->carried++] = *tensor;
    arrtruncate(pages->open, pages->carried);
}

void tensor_pages_add(struct tensor_pages *pages, struct tensor tensor)
{
    /* Pages grow if tensors pile up, or else repeating them would cost the square of their number. */
    if (arrlen(pages->open) - pages->carried >= greater(TENSORS_PER_PAGE, pages->carried))
        turn_page(pages);
    if (tensor.allocated_ns < first_ns_of(pages, arrlen(pages->packed)))
        arrput(pages->late, ((struct late_tensor){tensor, arrlen(pages->packed)}));
    arrput(pages->open, tensor);
}

void tensor_pages_finish(struct tensor_pages *pages)
{
    pack_open_page(pages);
    arrfree(pages->open);
}

void tensor_pages_free(struct tensor_pages *pages)
{
    arr_each(page, pages->packed)
        free(page->bytes);
    arrfree(pages->packed);
    arrfree(pages->late);
    arrfree(pages->open);
}

ptrdiff_t tensor_pages_count(const struct tensor_pages *pages)
{
    return arrlen(pages->packed);
}

ptrdiff_t tensor_pages_find(const struct tensor_pages *pages, int64_t time_ns)
{
    ptrdiff_t number = 0;
    for (ptrdiff_t last = arrlen(pages->packed) - 1; number < last;) {
        ptrdiff_t middle = (number + last) / 2;
        if (pages->packed[middle].end_ns <= time_ns)
            number = middle + 1;
        else
            last = middle;
    }
    return number;
}

static struct tensor *unpack(const struct packed_page *page)
{
    size_t count = page->count, size = count * sizeof(uint64_t[COLUMN_COUNT]);
    uint64_t *columns = xrealloc(NULL, size), allocated_ns = 0;
    must_have(ZSTD_decompress(columns, size, page->bytes, page->size) == size ? columns : NULL);
    struct tensor *tensors = NULL;
    arrsetlen(tensors, count);
    for (size_t i = 0; i < count; i++) {
        uint64_t start = columns[ADDRESSES * count + i];
        allocated_ns += columns[PAUSES * count + i];
        tensors[i] = (struct tensor){start,
                                     start + columns[SIZES * count + i],
                                     (int64_t)allocated_ns,
                                     (int64_t)(allocated_ns + columns[DURATIONS * count + i]),
                                     (int64_t)columns[STACKS * count + i],
                                     (int64_t)columns[ALLOCATIONS * count + i]};
    }
    free(columns);
    return tensors;
}

struct tensor_page tensor_pages_unpack(const struct tensor_pages *pages, ptrdiff_t number)
{
    const struct packed_page *packed = &pages->packed[number];
    struct tensor_page page = {first_ns_of(pages, number), INT64_MAX};
    if (number + 1 < arrlen(pages->packed)) {
        if (packed->end_ns == page.first_ns)
            return (struct tensor_page){INT64_MAX, INT64_MIN};
        page.last_ns = packed->end_ns - 1;
    }
    page.tensors = unpack(packed);
    arr_each(late, pages->late)
        if (late->page > number && late->tensor.allocated_ns <= page.last_ns &&
            late->tensor.freed_ns >= page.first_ns)
            arrput(page.tensors, late->tensor);
    return page;
}
