#include "effects/extents.h"

#include "base/hash.h"
#include "base/statistics.h"
#include "cuda/memory_use.h"
#include "effects/reach.h"
#include "trace/queries/launches.h"

uint64_t extent_likely_host_bytes(struct model *model, const struct argument *argument)
{
    const struct launch_row *launch = argument->launch;
    size_t count;
    const struct pointer_row *pointers = store_list(model_store(model), pointer, launch->work_id, &count);
    uint64_t bytes = likely_bytes_behind_pointer((int64_t[]){launch->grid_x, launch->grid_y, launch->grid_z},
                                                 (int64_t[]){launch->block_x, launch->block_y, launch->block_z});
    for (size_t i = 0; i < count; i++) {
        uint64_t distance = (uint64_t)pointers[i].address - (uint64_t)argument->pointer->address;
        bytes = distance && distance < bytes ? distance : bytes;
    }
    return bytes;
}

static int64_t space_key(struct model *model, const struct pointer_row *pointer)
{
    return reach_space_of(model_object(model, pointer->allocation_id));
}

static bool is_in_librarys_allocation(struct model *model, const struct pointer_row *pointer)
{
    struct call allocator = model_call(model, model_object(model, pointer->allocation_id)->created_call_id);
    return model_made_by_library(model, &allocator);
}

/* A library's allocation holds many tensors, so any pointer into it starts another. In the user's own, one kernel
 * may take the whole and the next a half: only equal launches are taken to work on separate pieces. */
static int64_t likeness_key(struct model *model, const struct pointer_row *pointer, const struct launch_row *launch)
{
    const int64_t likeness[] = {space_key(model, pointer),
                                launch->kernel_id,
                                pointer->argument_offset,
                                launch->grid_x,
                                launch->grid_y,
                                launch->grid_z,
                                launch->block_x,
                                launch->block_y,
                                launch->block_z};
    return (int64_t)hash_bytes(0, likeness, sizeof likeness);
}

static void add_boundary(struct boundaries *boundaries, struct number_entry **is_listed, int64_t key,
                         uint64_t address)
{
    uint64_t both = hash_both(key, address);
    if (hmget(*is_listed, both))
        return;
    hmput(*is_listed, both, true);
    uint64_t *addresses = hmget(boundaries->addresses, key);
    arrput(addresses, address);
    hmput(boundaries->addresses, key, addresses);
}

/* Launches repeat their addresses, so it is quicker to sort the distinct ones than to have SQLite sort all. */
static void list_boundaries(struct model *model, struct boundaries *boundaries)
{
    struct number_entry *is_listed = NULL;
    struct launch_row launch = {0};
    cursor_each(struct pointer_row, pointer, pointers_into_allocations(model_store(model))) {
        add_boundary(boundaries, &is_listed, space_key(model, &pointer), pointer.address);
        if (is_in_librarys_allocation(model, &pointer))
            continue;
        if (launch.work_id != pointer.work_id)
            store_read_row(model_store(model), TABLE_launch, pointer.work_id, &launch);
        add_boundary(boundaries, &is_listed, likeness_key(model, &pointer, &launch), pointer.address);
    }
    hmfree(is_listed);
    for (ptrdiff_t i = 0; i < hmlen(boundaries->addresses); i++) {
        uint64_t *addresses = boundaries->addresses[i].value;
        qsort(addresses, arrlenu(addresses), sizeof *addresses, compare_numbers);
    }
    boundaries->are_listed = true;
}

/* A type that does not show is taken for a float. */
static int64_t element_bytes(const char *type)
{
    static const struct {
        const char *name;
        int bytes;
    } types[] = {{"char", 1}, {"bool", 1}, {"short", 2}, {"half", 2}, {"float16", 2}, {"double", 8}, {"long", 8}};
    for (size_t i = 0; i < COUNT_OF(types) && ends_with(type, "*"); i++)
        if (strstr(type, types[i].name))
            return types[i].bytes;
    return sizeof(float);
}

/* Whatever pointers lie between, each thread is taken to have an element, except in a last block of several. */
static uint64_t least_reach(const struct argument *argument)
{
    const struct launch_row *launch = argument->launch;
    int64_t blocks = multiply_saturated(multiply_saturated(launch->grid_x, launch->grid_y), launch->grid_z);
    int64_t least = blocks > 1 ? blocks - 1 : 1;
    const int64_t factors[] = {launch->block_x, launch->block_y, launch->block_z, element_bytes(argument->type)};
    for (size_t i = 0; i < COUNT_OF(factors); i++)
        least = multiply_saturated(least, factors[i]);
    return least > 0 ? least : 1;
}

static uint64_t next_boundary(struct model *model, struct boundaries *boundaries, int64_t key,
                              const struct argument *argument)
{
    if (!boundaries->are_listed)
        list_boundaries(model, boundaries);
    const uint64_t *addresses = hmget(boundaries->addresses, key);
    uint64_t from = (uint64_t)argument->pointer->address + least_reach(argument);
    ptrdiff_t low = 0;
    for (ptrdiff_t high = arrlen(addresses); low < high;) {
        ptrdiff_t middle = (low + high) / 2;
        if (addresses[middle] < from)
            low = middle + 1;
        else
            high = middle;
    }
    return low < arrlen(addresses) ? addresses[low] : UINT64_MAX;
}

uint64_t extent_likely_end(struct model *model, struct boundaries *boundaries, const struct argument *argument)
{
    return next_boundary(model, boundaries, space_key(model, argument->pointer), argument);
}

uint64_t extent_furthest_end(struct model *model, struct boundaries *boundaries, const struct argument *argument)
{
    if (is_in_librarys_allocation(model, argument->pointer))
        return extent_likely_end(model, boundaries, argument);
    return next_boundary(model, boundaries, likeness_key(model, argument->pointer, argument->launch), argument);
}

void boundaries_free(struct boundaries *boundaries)
{
    for (ptrdiff_t i = 0; i < hmlen(boundaries->addresses); i++)
        arrfree(boundaries->addresses[i].value);
    hmfree(boundaries->addresses);
}
