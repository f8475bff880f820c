/* Transfers between one device and the host, and within the device, over all sizes. */
#include <sys/mman.h>

#include "base/machine.h"
#include "probe/rig.h"

static size_t next_size(const struct rig *rig, size_t bytes, size_t largest)
{
    size_t factor = rig->options->is_quick ? (bytes < 1024 ? 1024 : 16) : bytes < 256 * MIB ? 4 : 2;
    return bytes >= largest ? 0 : smaller(bytes * factor, largest);
}

static void plan_curve(struct rig *rig, struct series **plan, struct measurement_row row, const struct flow *flows,
                       int count)
{
    size_t largest = smaller(flows->source->bytes, flows->target->bytes);
    bool is_priced_from = row.method == BY_ENGINE && count == 1 && row.memory != IN_WRITE_COMBINED;
    for (size_t bytes = rig->options->is_quick && !is_priced_from ? largest : sizeof(uint32_t); bytes;
         bytes = next_size(rig, bytes, largest)) {
        row.bytes = (int64_t)bytes;
        arrput(*plan, series_of(rig, row, flows, count));
    }
}

static void measure_plan(struct rig *rig, struct series *plan)
{
    measure_in_rounds(rig, plan, arrlenu(plan));
    arrfree(plan);
}

/* Room for a source and a target. */
static void *allocate_on_host(struct rig *rig, enum probe_memory memory, size_t *bytes)
{
    unsigned flags = CU_MEMHOSTALLOC_DEVICEMAP | (memory == IN_WRITE_COMBINED ? CU_MEMHOSTALLOC_WRITECOMBINED : 0);
    CUresult result = CUDA_ERROR_OUT_OF_MEMORY;
    for (void *start; *bytes >= MIB && result == CUDA_ERROR_OUT_OF_MEMORY; *bytes /= 2) {
        if (memory != IN_PAGEABLE)
            result = cuda.allocate_pinned(&start, 2 * *bytes, flags);
        else if ((start = mmap(NULL, 2 * *bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE,
                               -1, 0)) != MAP_FAILED)
            result = CUDA_SUCCESS;
        if (!result)
            return start;
    }
    rig_note(rig, result, "allocate on the host");
    return NULL;
}

size_t host_bytes_within(const struct card *card, size_t wanted)
{
    return size_within(smaller(card->source.bytes, wanted), (size_t)host_memory_left() / 8);
}

static void measure_memory(struct rig *rig, struct card *card, enum probe_memory memory)
{
    struct measurement_row row = {.device = card->position, .peer = -1, .memory = memory, .method = BY_ENGINE};
    size_t bytes = host_bytes_within(card, rig->options->is_quick ? 64 * MIB : SIZE_MAX);
    ATTEMPT(rig, set_context, card->context);
    char *start = rig->failure ? NULL : allocate_on_host(rig, memory, &bytes);
    if (!start) {
        rig_add(rig, row, NULL, 0);
        return;
    }
    struct buffer source = {card, memory, (CUdeviceptr)start, bytes},
                  target = {card, memory, (CUdeviceptr)(start + bytes), bytes};
    buffer_fill(rig, &source);
    buffer_clear(rig, &target);
    const struct flow flows[] = {{card, &card->lanes[0], &source, &card->target},
                                 {card, &card->lanes[1], &card->source, &target}};
    struct series *plan = NULL;
    for (; row.method <= (memory == IN_PAGEABLE ? BY_ENGINE : BY_KERNEL); row.method++)
        for (row.test = TEST_UPLOAD; row.test <= TEST_DUPLEX; row.test++)
            plan_curve(rig, &plan, row, &flows[row.test == TEST_DOWNLOAD], row.test == TEST_DUPLEX ? 2 : 1);
    measure_plan(rig, plan);
    if (memory == IN_PINNED)
        measure_reads(rig, (struct measurement_row){.test = TEST_HOST_READ, card->position, -1, memory, BY_KERNEL},
                      card, &source);
    if (memory == IN_PAGEABLE)
        munmap(start, 2 * bytes);
    else
        cuda.free_pinned(start);
}

void measure_host_link(struct rig *rig, struct card *card)
{
    const struct flow local = {card, card->lanes, &card->source, &card->target};
    struct series *plan = NULL;
    for (enum probe_method method = BY_ENGINE; method <= BY_KERNEL; method++)
        plan_curve(rig, &plan, (struct measurement_row){.test = TEST_LOCAL, card->position, -1, IN_DEVICE, method},
                   &local, 1);
    measure_plan(rig, plan);
    for (enum probe_memory memory = IN_PAGEABLE; memory <= IN_WRITE_COMBINED; memory++)
        measure_memory(rig, card, memory);
}
