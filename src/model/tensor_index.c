/* An allocator hands out the same addresses again and again, so tensors are grouped by where they start. */
#include "model/tensor_index.h"

#include "base/statistics.h"

struct block {
    uint64_t start, end;    /* Of its longest tensor. */
    uint64_t furthest_end;  /* Of this block and those before it. */
    struct tensor *tensors; /* An stb_ds array, oldest first. */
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

static const struct tensor *alive_in(const struct block *block, int64_t time_ns)
{
    ptrdiff_t count = 0;
    for (ptrdiff_t unsure = arrlen(block->tensors); count < unsure;) {
        ptrdiff_t middle = (count + unsure) / 2;
        if (block->tensors[middle].allocated_ns <= time_ns)
            count = middle + 1;
        else
            unsure = middle;
    }
    return count && time_ns <= block->tensors[count - 1].freed_ns ? &block->tensors[count - 1] : NULL;
}

const struct tensor *tensor_index_find(struct tensor_index *index, uint64_t address, int64_t time_ns)
{
    /* Most pointers are a tensor's own. */
    const struct block *own = hmget(index->by_start, (int64_t)address);
    const struct tensor *tensor = own ? alive_in(own, time_ns) : NULL;
    struct block **blocks = tensor ? NULL : blocks_around(index, address);
    arr_each(block, blocks) {
        const struct tensor *alive = alive_in(*block, time_ns);
        if (alive && address < alive->end)
            return alive;
    }
    return tensor;
}
