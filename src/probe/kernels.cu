#include "kernels.h"

#define KERNEL extern "C" __global__ void __launch_bounds__(PROBE_THREADS)
#define EACH(i, count) \
    for (uint64_t i = (uint64_t)blockIdx.x * blockDim.x + threadIdx.x; i < (count); \
         i += (uint64_t)gridDim.x * blockDim.x)

KERNEL probe_nothing()
{
}

/* Holds its stream until the host has queued everything behind it. */
KERNEL probe_gate(volatile struct gate *gate, uint64_t patience_ns)
{
    uint64_t start, now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
    do
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    while (!gate->is_open && now - start < patience_ns);
    gate->timed_out = !gate->is_open;
}

KERNEL probe_fill(uint32_t *words, uint64_t count, uint64_t seed)
{
    EACH(i, count)
    words[i] = PATTERN(seed, i);
}

/* Counts the wrong words, and clears all for the next transfer. */
KERNEL probe_check(uint32_t *words, uint64_t first, uint64_t count, uint64_t seed, unsigned long long *wrong)
{
    unsigned long long own = 0;
    EACH(i, count)
    {
        own += words[first + i] != PATTERN(seed, first + i);
        words[first + i] = 0;
    }
    if (own)
        atomicAdd(wrong, own);
}

/* Each block takes whole tiles. The buffers are aligned to their size, which is a power of two. */
KERNEL probe_copy(void *__restrict__ target, const void *__restrict__ source, uint64_t bytes)
{
    constexpr uint64_t TILE = PROBE_THREADS * COPY_UNROLL;
    uint4 *to = (uint4 *)target;
    const uint4 *from = (const uint4 *)source;
    if (bytes < TILE * sizeof(uint4)) {
        EACH(i, bytes / sizeof(uint32_t))
        ((uint32_t *)target)[i] = ((const uint32_t *)source)[i];
        return;
    }
    for (uint64_t at = blockIdx.x * TILE + threadIdx.x; at < bytes / sizeof(uint4); at += gridDim.x * TILE) {
        uint4 held[COPY_UNROLL];
        for (int i = 0; i < COPY_UNROLL; i++)
            held[i] = from[at + i * PROBE_THREADS];
        for (int i = 0; i < COPY_UNROLL; i++)
            to[at + i * PROBE_THREADS] = held[i];
    }
}

/* One thread, whose every address depends on the word that it read before. */
KERNEL probe_chase(const volatile uint32_t *words, uint64_t first, uint64_t stride, uint64_t steps, uint64_t seed,
                   unsigned long long *wrong)
{
    uint64_t at = first, own = 0;
    for (uint64_t step = 0; step < steps; step++) {
        bool is_wrong = words[at] != PATTERN(seed, at);
        own += is_wrong;
        at += stride - is_wrong;
    }
    if (own)
        atomicAdd(wrong, own);
}
