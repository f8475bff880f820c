/* probe_kernels.c - does on the host what the probe's kernels do on a GPU. No work waits here, so a gate does
 * nothing. */
#include "../../../src/probe/kernels.h"
#include "driver.h"

#define ARGUMENT(index) (*(uint64_t *)work->kernel.kernelParams[index])

/* NULL, after a fault, if the kernel cannot reach them all. */
static uint32_t *words_at(const struct work *work, CUdeviceptr address, uint64_t count)
{
    const struct region *region = region_spanning(address, count * sizeof(uint32_t));
    if (region && region_reachable(region, work->context))
        return (uint32_t *)address;
    fault_raise();
    return NULL;
}

static uint64_t copy(const struct work *work)
{
    uint64_t count = ARGUMENT(2) / sizeof(uint32_t);
    uint32_t *target = words_at(work, ARGUMENT(0), count), *source = words_at(work, ARGUMENT(1), count);
    if (!target || !source)
        return 0;
    const struct region *region = region_near(ARGUMENT(0));
    if (settings.bad_stores && region_is_host(region)) {
        fault_raise();
        return 0;
    }
    memcpy(target, source, ARGUMENT(2));
    target[count - 1] ^=
        settings.peers == PEERS_CORRUPT && !region_is_host(region) && region->device != work->context->device;
    return ARGUMENT(2) / DEVICE_BYTES_PER_NS;
}

static void compare(const struct work *work, uint64_t first, uint64_t stride, uint64_t count, int seed_at,
                    bool clears)
{
    uint32_t *words = words_at(work, ARGUMENT(0), first + (count - 1) * stride + 1);
    uint64_t seed = ARGUMENT(seed_at), wrong = 0;
    for (uint64_t at = first; words && at < first + count * stride; at += stride) {
        wrong += words[at] != PATTERN(seed, at);
        words[at] = clears ? 0 : words[at];
    }
    *(uint64_t *)ARGUMENT(seed_at + 1) += wrong;
}

uint64_t probe_kernel_run(const struct work *work)
{
    const char *name = work->symbol->name;
    if (!strcmp(name, "probe_copy"))
        return copy(work);
    if (!strcmp(name, "probe_check"))
        compare(work, ARGUMENT(1), 1, ARGUMENT(2), 3, true);
    if (!strcmp(name, "probe_chase"))
        compare(work, ARGUMENT(1), ARGUMENT(2), ARGUMENT(3), 4, false);
    uint32_t *words = strcmp(name, "probe_fill") ? NULL : words_at(work, ARGUMENT(0), ARGUMENT(1));
    for (uint64_t i = 0, count = words ? ARGUMENT(1) : 0; i < count; i++)
        words[i] = PATTERN(ARGUMENT(2), i);
    return 0;
}
