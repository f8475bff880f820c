/* PyTorch's caching allocator tells its profiler of each block that it hands out or takes back, whether or not the
 * profiler runs. The call goes from libc10_cuda.so to libc10.so, so the shim can stand in between. */
#include <errno.h>

#include "shim/core/binding.h"
#include "shim/core/session.h"
#include "shim/driver/window.h"
#include "shim/stacks/stack.h"

/* c10::reportMemoryUsageToProfiler(void *, int64_t, size_t, size_t, c10::Device) */
#define REPORT_FUNCTION "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE"

enum {
    DEVICE_TYPE_CUDA = 1,
    FIRST_TENSORS = 10000 /* They include a model's weights, so they get their lines even outside a window. */
};

struct c10_device {
    int8_t type, index;
};

/* `bytes` is negative for a block that is freed. */
EXPORTED void report_memory_usage(void *block, int64_t bytes, size_t allocated, size_t reserved,
                                  struct c10_device device) __asm__(REPORT_FUNCTION);

/* A free gets no stack, since it often comes while Python takes a frame apart. */
static void record_tensor(const void *block, int64_t bytes)
{
    int saved_errno = errno;
    if (thread_ready()) {
        this_thread.busy = true;
        static THREAD_LOCAL uint64_t count;
        bool needs_line = bytes > 0 && (count++ < FIRST_TENSORS || !window_passes_work());
        struct tensor_record record = {(uintptr_t)block, bytes > 0 ? bytes : 0,
                                       needs_line ? stack_capture_lines() : 0};
        emit_at(RECORD_TENSOR, &record, sizeof record, now_ns());
        this_thread.busy = false;
    }
    errno = saved_errno;
}

void report_memory_usage(void *block, int64_t bytes, size_t allocated, size_t reserved, struct c10_device device)
{
    /* The allocator holds its lock, so a free is recorded before another thread can be given the block. */
    if (device.type == DEVICE_TYPE_CUDA && bytes && session_is_recording())
        record_tensor(block, bytes);
    __typeof__(report_memory_usage) *real = binding_allocator_target(REPORT_FUNCTION, __builtin_return_address(0));
    if (real)
        real(block, bytes, allocated, reserved, device);
}
