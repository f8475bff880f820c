/* Programs that meet a machine's set-up: its devices, their modes and its driver's version. */
#include <pthread.h>

#include "common.h"

static void work_on(int ordinal)
{
    use_device(ordinal);
    CHECK(cuMemsetD8(device_buffer(), 0, BYTES));
}

static void *pin_on_the_default_device(void *unused)
{
    CUcontext context;
    CHECK(cuDevicePrimaryCtxRetain(&context, 0)); /* at: stray */
    CHECK(cuCtxSetCurrent(context));
    CHECK(cuMemAllocHost(&(void *){NULL}, BYTES));
    return unused;
}

static void thread_on_device_zero(void)
{
    pthread_t loader;
    work_on(1);
    CHECK(pthread_create(&loader, NULL, pin_on_the_default_device, NULL));
    CHECK(pthread_join(loader, NULL));
}

static void look_and_leave(void)
{
    use_device(0);
    CHECK(cuDevicePrimaryCtxRelease(0));
    work_on(1);
}

static void both_devices(void)
{
    work_on(0);
    work_on(1);
}

static void only_holds_memory(void)
{
    use_device(0);
    CUdeviceptr remote = device_buffer();
    use_device(1);
    CHECK(cuMemcpyDtoDAsync(remote, device_buffer(), BYTES, NULL));
}

static void no_work(void)
{
    use_device(0);
    use_device(1);
}

static void first_device_or_fail(void)
{
    CHECK(cuInit(0));
    CHECK(cuDevicePrimaryCtxRetain(&(CUcontext){NULL}, 0)); /* at: refused */
}

static void first_device_that_works(void)
{
    CHECK(cuInit(0));
    work_on(cuDevicePrimaryCtxRetain(&(CUcontext){NULL}, 0) ? 1 : 0);
}

static void newer_ptx(void)
{
    use_device(0);
    FAILS(cuModuleLoadData(&(CUmodule){NULL}, ".version 99.0\n.target sm_75\n.address_size 64\n")); /* at: ptx */
}

static void pin_in_turns(void)
{
    void *first, *second, *registered = aligned_alloc(4096, 1 << 20);
    use_device(0);
    CHECK(cuMemAllocHost(&first, 4 << 20));
    CHECK(cuMemHostRegister(registered, 1 << 20, 0));
    CHECK(cuMemFreeHost(first));
    CHECK(cuMemAllocHost(&second, 3 << 20));
}

MAIN(SCENARIO(thread_on_device_zero), SCENARIO(look_and_leave), SCENARIO(both_devices), SCENARIO(only_holds_memory),
     SCENARIO(no_work), SCENARIO(first_device_or_fail), SCENARIO(first_device_that_works), SCENARIO(newer_ptx),
     SCENARIO(pin_in_turns))
