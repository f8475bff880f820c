/* An allocator hands out the same addresses again and again, so tensors are grouped by where they start. */
#include "model/tensor_index.h"

#include "base/statistics.h"

struct block {
    uint64_t start, end;    /* Of its longest tensor. */
    uint64_t furthest_end;  /* Of this block and those before it. */
    struct tensor *tensors; /* An stb_ds array, oldest first. */
    /* The last search's answer, which holds from the allocation of one tensor until that of the next. */
    int64_t from_ns, until_ns;
    ptrdiff_t allocated; /* How many there have been by then. */
    struct tensor latest;
};

struct tensor_index {
    MAP_OF(struct block *) by_start;
    struct block **sorted;          /* An stb_ds array. */
    MAP_OF(struct block **) around; /* For each address that was asked about, the blocks that may hold it. */
    struct arena arena;
};

static int by_start(const void *left, const void *right)
{
    const struct block *a = *(struct block *const *)left, *b = *(struct block *const *)right;
    return (a->start > b->start) - (a->start < b->start);
}

struct tensor_index *tensor_index_create(const struct tensor *tensors)
{
    struct tensor_index *index = xcalloc(1, sizeof *index);
    arr_each(tensor, tensors) {
        struct block *block = map_state(&index->arena, index->by_start, (int64_t)tensor->start);
        if (!block->tensors)
            arrput(index->sorted, block);
        block->start = tensor->start;
        block->end = greater_unsigned(block->end, tensor->end);
        arrput(block->tensors, *tensor);
    }
    if (index->sorted)
        qsort(index->sorted, arrlenu(index->sorted), sizeof(struct block *), by_start);
    uint64_t furthest = 0;
    arr_each(block, index->sorted)
        furthest = (*block)->furthest_end = greater_unsigned(furthest, (*block)->end);
    return index;
}

void tensor_index_free(struct tensor_index *index)
{
    if (!index)
        return;
    arr_each(block, index->sorted)
        arrfree((*block)->tensors);
    for (ptrdiff_t i = 0; i < hmlen(index->around); i++)
        arrfree(index->around[i].value);
    hmfree(index->by_start);
    arrfree(index->sorted);
    hmfree(index->around);
    arena_free(&index->arena);
    free(index);
}

/* Nearest first. */
static struct block **blocks_around(struct tensor_index *index, uint64_t address)
{
    ptrdiff_t known = hmgeti(index->around, (int64_t)address), count = 0;
    if (known >= 0)
        return index->around[known].value;
    for (ptrdiff_t unsure = arrlen(index->sorted); count < unsure;) {
        ptrdiff_t middle = (count + unsure) / 2;
        if (index->sorted[middle]->start <= address)
            count = middle + 1;
        else
            unsure = middle;
    }
    struct block **blocks = NULL;
    while (count-- > 0 && index->sorted[count]->furthest_end > address)
        if (index->sorted[count]->end > address)
            arrput(blocks, index->sorted[count]);
    hmput(index->around, (int64_t)address, blocks);
    return blocks;
}

static ptrdiff_t count_allocated(const struct block *block, int64_t time_ns)
{
    ptrdiff_t count = time_ns >= block->until_ns && block->allocated ? block->allocated : 0;
    ptrdiff_t unsure = arrlen(block->tensors);
    /* A walk mostly asks about the next one. */
    if (count + 1 < unsure && block->tensors[count + 1].allocated_ns > time_ns)
        unsure = count + 1;
    while (count < unsure) {
        ptrdiff_t middle = (count + unsure) / 2;
        if (block->tensors[middle].allocated_ns <= time_ns)
            count = middle + 1;
        else
            unsure = middle;
    }
    return count;
}

static const struct tensor *alive_in(struct block *block, int64_t time_ns)
{
    if (time_ns < block->from_ns || time_ns >= block->until_ns) {
        ptrdiff_t count = block->allocated = count_allocated(block, time_ns);
        block->latest = count ? block->tensors[count - 1] : (struct tensor){0};
        block->from_ns = count ? block->latest.allocated_ns : INT64_MIN;
        block->until_ns = count < arrlen(block->tensors) ? block->tensors[count].allocated_ns : INT64_MAX;
    }
    return block->allocated && time_ns <= block->latest.freed_ns ? &block->latest : NULL;
}

const struct tensor *tensor_index_find(struct tensor_index *index, uint64_t address, int64_t time_ns)
{
    /* Most pointers are a tensor's own. */
    struct block *own = hmget(index->by_start, (int64_t)address);
    const struct tensor *tensor = own ? alive_in(own, time_ns) : NULL;
    struct block **blocks = tensor ? NULL : blocks_around(index, address);
    arr_each(block, blocks) {
        const struct tensor *alive = alive_in(*block, time_ns);
        if (alive && address < alive->end)
            return alive;
    }
    return tensor;
}
