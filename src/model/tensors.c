#include "model/tensors.h"

#include "base/statistics.h"
#include "model/tensor_index.h"
#include "trace/queries/tensors.h"

enum {
    RECENT_PAGES = 3,
    MOST_UNPACKINGS = 8 /* A page that is wanted so often stays, such as that of a graph's capture. */
};

struct indexed_page {
    struct tensor_index *index; /* NULL unless it is unpacked. */
    int unpackings;
};

struct process_tensors {
    struct tensor_pages pages;
    struct indexed_page *indexed; /* For each page. */
    ptrdiff_t *recent;            /* An stb_ds array of the pages that are unpacked but may go, oldest first. */
};

void tensors_free(struct tensors *tensors)
{
    map_each(process, tensors->processes) {
        for (ptrdiff_t i = 0; i < tensor_pages_count(&process->pages); i++)
            tensor_index_free(process->indexed[i].index);
        arrfree(process->recent);
        tensor_pages_free(&process->pages);
    }
    hmfree(tensors->processes);
    hmfree(tensors->is_segment);
    arena_free(&tensors->arena);
}

static void add_tensor(struct tensors *tensors, const struct tensor_row *row)
{
    struct tensor tensor = {
        row->address,  (uint64_t)row->address + (uint64_t)row->bytes,
        row->start_ns, row->duration_ns < 0 ? INT64_MAX : add_saturated(row->start_ns, row->duration_ns),
        row->stack_id, row->allocation_id};
    if (row->bytes <= 0 || tensor.end < tensor.start)
        return;
    struct process_tensors *process = map_state(&tensors->arena, tensors->processes, row->process_id);
    tensor_pages_add(&process->pages, tensor);
    if (row->allocation_id && !hmget(tensors->is_segment, row->allocation_id))
        hmput(tensors->is_segment, row->allocation_id, true);
}

static void read_once(struct tensors *tensors)
{
    if (tensors->are_read)
        return;
    tensors->are_read = true;
    cursor_each(struct tensor_row, row, tensors_in_order(tensors->store))
        add_tensor(tensors, &row);
    map_each(process, tensors->processes) {
        tensor_pages_finish(&process->pages);
        process->indexed =
            arena_alloc(&tensors->arena, tensor_pages_count(&process->pages) * sizeof *process->indexed);
    }
}

bool tensors_were_followed(struct tensors *tensors, int64_t process_id)
{
    read_once(tensors);
    return hmget(tensors->processes, process_id);
}

bool tensors_lie_in(struct tensors *tensors, int64_t allocation_id)
{
    read_once(tensors);
    return hmget(tensors->is_segment, allocation_id);
}

static struct tensor_index *index_of_page(struct process_tensors *process, ptrdiff_t number)
{
    struct indexed_page *indexed = &process->indexed[number];
    if (indexed->index)
        return indexed->index;
    if (arrlen(process->recent) == RECENT_PAGES) {
        struct indexed_page *oldest = &process->indexed[process->recent[0]];
        tensor_index_free(oldest->index);
        oldest->index = NULL;
        arrdel(process->recent, 0);
    }
    if (++indexed->unpackings < MOST_UNPACKINGS)
        arrput(process->recent, number);
    struct tensor_page page = tensor_pages_unpack(&process->pages, number);
    indexed->index = tensor_index_create(page.tensors);
    arrfree(page.tensors);
    return indexed->index;
}

struct tensor tensor_at(struct tensors *tensors, int64_t process_id, uint64_t address, int64_t time_ns)
{
    read_once(tensors);
    struct process_tensors *process = hmget(tensors->processes, process_id);
    if (!process)
        return (struct tensor){0};
    struct tensor_index *index = index_of_page(process, tensor_pages_find(&process->pages, time_ns));
    const struct tensor *tensor = tensor_index_find(index, address, time_ns);
    return tensor ? *tensor : (struct tensor){0};
}

void tensors_each_page(struct tensors *tensors, int64_t process_id,
                       void (*visit)(const struct tensor_page *page, void *data), void *data)
{
    read_once(tensors);
    const struct process_tensors *process = hmget(tensors->processes, process_id);
    for (ptrdiff_t i = 0; process && i < tensor_pages_count(&process->pages); i++) {
        struct tensor_page page = tensor_pages_unpack(&process->pages, i);
        visit(&page, data);
        arrfree(page.tensors);
    }
}

struct visit {
    tensor_visitor *visit;
    void *data;
};

static void visit_allocated(const struct tensor_page *page, void *data)
{
    const struct visit *visit = data;
    arr_each(tensor, page->tensors)
        if (tensor_page_covers(page, tensor->allocated_ns))
            visit->visit(tensor, visit->data);
}

void tensors_each(struct tensors *tensors, int64_t process_id, tensor_visitor *visit, void *data)
{
    tensors_each_page(tensors, process_id, visit_allocated, &(struct visit){visit, data});
}
