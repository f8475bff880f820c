/* Kernels for the reader of machine code. A name says what it should find; none is ever launched. */
#include <cuda.h>

#include <cuda/atomic>

__device__ int counter;
__device__ __managed__ int managed;
__constant__ int constant;

extern "C" __global__ void plain(const int *in, int *out)
{
    out[threadIdx.x] = in[threadIdx.x] + __ldg(in + 99) + __ldcs(in + 98) + managed + constant;
    atomicAdd(&counter, 1);
    atomicExch(out + 100, 1);
}

extern "C" __global__ void flagged_volatile(volatile int *flag, int *out)
{
    *out = *flag;
}

extern "C" __global__ void flagged_acquire(int *flag, int *out)
{
    *out = cuda::atomic_ref<int, cuda::thread_scope_device>(*flag).load(cuda::memory_order_acquire);
}

extern "C" __global__ void flagged_exchange(int *flag, int *out)
{
    *out = atomicCAS(flag, 1, 0);
}

extern "C" __global__ void flagged_float_sum(float *flag, float *out)
{
    *out = atomicAdd(flag, 1.0f);
}

#if __CUDA_ARCH__ >= 800
extern "C" __global__ void plain_copy(const int *in, unsigned to)
{
    asm volatile("cp.async.ca.shared.global [%0], [%1], 16;" ::"r"(to), "l"(in));
}

extern "C" __global__ void flagged_short_copy(const int *in, unsigned to, int bytes)
{
    asm volatile("cp.async.ca.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"(in), "r"(bytes));
}
#endif

#if __CUDA_ARCH__ >= 900
#define HIDING(name, instruction) \
    extern "C" __global__ void hiding_##name(const void *global, unsigned shared) \
    { \
        asm volatile(instruction ::"r"(shared), "l"(global)); \
    }
HIDING(tile_load,
       "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {0, 0}], [%0];")
HIDING(tile_store, "cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%1, {0, 0}], [%0];")
HIDING(tile_sum, "cp.reduce.async.bulk.tensor.2d.global.shared::cta.add.bulk_group [%1, {0, 0}], [%0];")
HIDING(bulk_store, "cp.async.bulk.global.shared::cta.bulk_group [%1], [%0], 64;")
HIDING(bulk_sum, "cp.reduce.async.bulk.global.shared::cta.bulk_group.add.u32 [%1], [%0], 64;")
#endif
