/* warp.h - what the device code needs of a GPU. As plain C it is a GPU with one thread, which tests can run. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#ifdef __CUDACC__
#define DEVICE static __device__ __forceinline__
#define LANES 32
#define ALL_LANES 0xffffffffu
#define lane_index() \
    ({ \
        unsigned lane_; \
        asm("mov.u32 %0, %%laneid;" : "=r"(lane_)); \
        lane_; \
    })
#define grid_number() \
    ({ \
        uint64_t grid_; \
        asm("mov.u64 %0, %%gridid;" : "=l"(grid_)); \
        (uint32_t) grid_; \
    })
#define gpu_time_ns() \
    ({ \
        uint64_t time_; \
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time_)); \
        time_; \
    })
#define block_index() blockIdx.x
#define block_count() gridDim.x
#define warps_in_block() (blockDim.x / LANES)
#define warp_index() (blockIdx.x * warps_in_block() + threadIdx.x / LANES)
#define active_lanes() __activemask()
#define lanes_where(lanes, condition) __ballot_sync(lanes, condition)
#define value_of_lane(lanes, value, lane) __shfl_sync(lanes, value, lane)
#define join_lanes() __syncwarp()
#define lowest_bit(word) (__ffs(word) - 1)
#define lowest_bit_64(word) (__ffsll(word) - 1)
#define add_atomically(counter, amount) atomicAdd(counter, amount)
#define or_atomically(word, bits) asm volatile("red.global.or.b32 [%0], %1;" ::"l"(word), "r"(bits))
#define claim_if_zero(word, value) atomicCAS((unsigned long long *)(word), 0, value)
#define publish_to_host() __threadfence_system()
#define highest_bit(word) (31 - __clz(word))
#define is_global(pointer) __builtin_assume(__isGlobal(pointer))
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 700 /* CUDA 12 still builds for these, which cannot sleep. */
#define pause_briefly() for (long long start_ = clock64(); clock64() - start_ < 30000;)
#else
#define pause_briefly() __nanosleep(20000)
#endif
/* True for one thread, once all others of so many blocks have come here. */
#define is_last_of(blocks, counter) \
    (__syncthreads(), !threadIdx.x && (publish_to_host(), atomicInc(counter, (blocks)-1) == (blocks)-1))
#else
#define DEVICE static inline
#define LANES 1
#define ALL_LANES 1u
#define lane_index() 0u
static __thread uint32_t running_grid __attribute__((unused));
#define grid_number() running_grid
static __thread uint64_t running_time_ns __attribute__((unused));
#define gpu_time_ns() running_time_ns
#define block_index() 0u
#define block_count() 1u
#define warps_in_block() 1u
#define warp_index() 0u
#define active_lanes() 1u
#define lanes_where(lanes, condition) ((condition) ? (lanes) : 0u)
#define value_of_lane(lanes, value, lane) ((void)(lane), (value))
#define join_lanes() ((void)0)
#define lowest_bit(word) __builtin_ctz(word)
#define lowest_bit_64(word) __builtin_ctzll(word)
#define add_atomically(counter, amount) __sync_fetch_and_add(counter, amount)
#define or_atomically(word, bits) __sync_fetch_and_or(word, bits)
#define claim_if_zero(word, value) __sync_val_compare_and_swap(word, 0, value)
#define publish_to_host() __sync_synchronize()
#define highest_bit(word) (31 - __builtin_clz(word))
#define is_global(pointer) ((void)0)
#define pause_briefly() ((void)0)
#define is_last_of(blocks, counter) true
#endif

#define warp_count() (block_count() * warps_in_block())
#define fresh(value) (*(volatile __typeof__(value) *)&(value))
