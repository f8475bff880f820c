#include "effects/tensor_maps.h"

#include "base/hash.h"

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

void tensor_maps_apply(struct tensor_maps *maps, struct store *store, const struct call *call)
{
    const struct tensor_map_row *map = store_get(store, tensor_map, call->row.work_id);
    if (strlen(or_empty(map->descriptor)) < ADDRESS_DIGITS)
        return;
    /* A map whose address was replaced keeps the rest of its descriptor. */
    uint64_t shape = hash_text(call->process->id, map->descriptor + ADDRESS_DIGITS);
    if (map->sizes)
        hmput(maps->shapes, shape, map->work_id);
    struct box box = box_of(store_get(store, tensor_map, hmget(maps->shapes, shape)), map->address);
    hmput(maps->boxes, (int64_t)hash_both(call->process->id, map->address), box);
}

struct box tensor_map_at(struct tensor_maps *maps, int64_t process_id, uint64_t address)
{
    struct box box = hmget(maps->boxes, (int64_t)hash_both(process_id, address));
    return box.start < box.end ? box : (struct box){0};
}

void tensor_maps_free(struct tensor_maps *maps)
{
    hmfree(maps->boxes);
    hmfree(maps->shapes);
}
