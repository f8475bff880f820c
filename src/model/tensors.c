/* The bytes that each tensor map describes. A kernel that moves data by one may touch any of them. */
#include "base/hash.h"
#include "model/state.h"

enum {
    MAX_RANK = 5,
    ADDRESS_DIGITS = 16
};

static size_t read_list(const char *text, uint64_t numbers[MAX_RANK])
{
    size_t count = 0;
    for (char *next = (char *)or_empty(text); *next && count < MAX_RANK;)
        numbers[count++] = strtoull(next + (*next == ','), &next, 10);
    return count;
}

static struct box box_of(const struct tensor_map_row *map, uint64_t address)
{
    /* By CUtensorMapDataType. The packed types after these take a byte at most. */
    static const uint8_t element_bytes[] = {1, 2, 4, 4, 8, 8, 2, 4, 8, 2, 4, 4, 4};
    uint64_t sizes[MAX_RANK] = {0, 1, 1, 1, 1}, strides[MAX_RANK] = {0};
    size_t rank = read_list(map->sizes, sizes);
    read_list(map->strides, strides);
    uint64_t width =
        sizes[0] * ((uint64_t)map->data_type < COUNT_OF(element_bytes) ? element_bytes[map->data_type] : 1);
    struct box box = box_make(address, width, sizes[1], sizes[2], strides[0], strides[1]);
    if (rank <= 3 && box.start < box.end)
        return box;
    for (size_t i = 1; i < rank; i++)
        width += (sizes[i] - 1) * strides[i - 1];
    return box_make(address, width, 1, 1, 0, 0);
}

void tensors_apply(struct model *model, struct process_state *process, const struct call *call)
{
    const struct tensor_map_row *map = store_get(model->store, tensor_map, call->row.work_id);
    if (!process->is_exact || strlen(or_empty(map->descriptor)) < ADDRESS_DIGITS)
        return;
    /* A map whose address was replaced keeps the rest of its descriptor. */
    uint64_t shape = hash_text(0, map->descriptor + ADDRESS_DIGITS);
    if (map->sizes)
        hmput(process->tensor_shapes, shape, map->work_id);
    struct box box =
        box_of(store_get(model->store, tensor_map, hmget(process->tensor_shapes, shape)), map->address);
    hmput(process->tensors, map->address, box);
}

struct box tensor_at(struct process_state *process, uint64_t address)
{
    struct box box = hmget(process->tensors, (int64_t)address);
    return box.start < box.end ? box : (struct box){0};
}
