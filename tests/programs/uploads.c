/* Loops that copy the same bytes again, and ones that only look so. With FIXED set, the table goes up once. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>

#include "common.h"
#include "host_work.h"

enum {
    STEPS = 40,
    SIZE = 4 << 20,
    UNSKETCHED = 1000 /* An offset that lies in none of the pieces that every copy has compared. */
};

static CUfunction spin, fill;
static CUstream stream;
static CUdeviceptr table, batch;
static char *pinned, *pinned_batch, *pageable;
static struct timespec start;

static void set_up(void)
{
    use_device(0);
    CUmodule module = load_module();
    CHECK(cuModuleGetFunction(&spin, module, "spin"));
    CHECK(cuModuleGetFunction(&fill, module, "fill"));
    stream = new_stream(CU_STREAM_NON_BLOCKING);
    CHECK(cuMemAlloc(&table, SIZE));
    CHECK(cuMemAlloc(&batch, SIZE));
    CHECK(cuMemAllocHost((void **)&pinned, SIZE));
    CHECK(cuMemAllocHost((void **)&pinned_batch, SIZE));
    pageable = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memset(pinned, 1, SIZE);
    memset(pinned_batch, 2, SIZE);
    memset(pageable, 3, SIZE);
    clock_gettime(CLOCK_MONOTONIC, &start);
}

static void print_time(void)
{
    struct timespec end;
    clock_gettime(CLOCK_MONOTONIC, &end);
    printf("%ld\n", (end.tv_sec - start.tv_sec) * 1000000000 + end.tv_nsec - start.tv_nsec);
}

static void compute(CUstream on)
{
    CHECK(LAUNCH(spin, 1, on, &(uint64_t){10 * 1000}));
    CHECK(cuStreamSynchronize(on));
}

static void table_beside_batch(void)
{
    set_up();
    for (int step = 0; step < STEPS; step++) {
        pinned_batch[0] = (char)step;
        if (!step || !getenv("FIXED"))
            CHECK(cuMemcpyHtoDAsync(table, pinned, SIZE, stream)); /* at: table */
        CHECK(cuMemcpyHtoDAsync(batch, pinned_batch, SIZE, stream));
        compute(stream);
    }
    print_time();
}

static void one_byte_changes(void)
{
    set_up();
    int from = atoi(getenv("FROM") ?: "0");
    for (int step = 0; step < STEPS; step++) {
        pinned[UNSKETCHED] = (char)(step < from ? 0 : step);
        CHECK(cuMemcpyHtoDAsync(table, pinned, SIZE, stream));
        compute(stream);
    }
}

/* As Numba passes a host array to a kernel. */
static void host_argument(void)
{
    set_up();
    for (int step = 0; step < STEPS; step++) {
        if (step && getenv("FIXED")) {
            compute(NULL);
            continue;
        }
        CUdeviceptr copy;
        CHECK(cuMemAlloc(&copy, SIZE));
        // clang-format off
        CHECK(cuMemcpyHtoD(copy, pageable, SIZE)); compute(NULL); CHECK(cuMemcpyDtoH(pageable, copy, SIZE)); /* at: argument */
        // clang-format on
        CHECK(cuMemFree(copy));
    }
    print_time();
}

static void round_trip(void)
{
    set_up();
    for (int step = 0; step < STEPS; step++) {
        CHECK(cuMemsetD8(table, step, SIZE));
        CHECK(cuMemcpyDtoH(pageable, table, SIZE)); /* at: down */
        pageable[UNSKETCHED] += !!getenv("EDIT");
        if (getenv("OFFLOAD"))
            CHECK(FILL(fill, NULL, table));
        CHECK(cuMemcpyHtoD(table, pageable, SIZE)); /* at: up */
        compute(NULL);
    }
}

/* The host sees the same bytes at each call, but queued work may change them before the upload. */
static void staged_in_stream(void)
{
    set_up();
    CHECK(cuMemsetD8(batch, 1, SIZE));
    CHECK(cuCtxSynchronize());
    for (int step = 0; step < STEPS; step++) {
        CHECK(cuMemcpyDtoHAsync(pinned, batch, SIZE, stream));
        CHECK(cuMemcpyHtoDAsync(table, pinned, SIZE, stream));
        compute(stream);
    }
}

static void CUDA_CB do_nothing(void *unused)
{
    (void)unused;
}

/* A host function could change the table, but only if the upload follows it. It does with BEFORE set. */
static void table_and_host_function(void)
{
    set_up();
    CUstream callbacks = getenv("BEFORE") ? stream : new_stream(CU_STREAM_NON_BLOCKING);
    for (int step = 0; step < STEPS; step++) {
        work_on_host(1);
        CHECK(LAUNCH(spin, 1, callbacks, &(uint64_t){200 * 1000}));
        CHECK(cuLaunchHostFunc(callbacks, do_nothing, NULL));
        CHECK(cuMemcpyHtoDAsync(table, pinned, SIZE, stream));
        compute(stream);
    }
}

/* As with the weights of a model that does not fit on the GPU. */
static void many_in_turn(void)
{
    set_up();
    for (int step = 0; step < STEPS; step++) {
        pinned[0] = (char)(step % 8);
        CHECK(cuMemcpyHtoDAsync(table, pinned, SIZE, stream));
        compute(stream);
    }
}

/* Each size counts as a line of its own. */
static void many_tables(void)
{
    set_up();
    for (int step = 0; step < 3; step++) {
        for (int size = 1; size <= 48; size++)
            CHECK(cuMemcpyHtoDAsync(table, pinned, size << 16, stream));
        compute(stream);
    }
}

/* A tenth of the buffer starts to change just after a whole hash. */
static void part_starts_to_change(void)
{
    set_up();
    for (int step = 0; step < 60; step++) {
        memset(pinned + UNSKETCHED, step < 18 ? 0 : step, SIZE / 10);
        CHECK(cuMemcpyHtoDAsync(table, pinned, SIZE, stream));
        compute(stream);
    }
}

static void many_from_one_source(void)
{
    set_up();
    for (int buffer = 0; buffer < STEPS; buffer++) {
        CHECK(cuMemAlloc(&table, SIZE));
        CHECK(cuMemcpyHtoD(table, pageable, SIZE));
    }
    compute(NULL);
}

enum {
    DEVICES = 6
};

/* A new batch goes to each device, or from one to the next by way of the host. */
static void between_devices(void)
{
    set_up();
    CUcontext contexts[DEVICES];
    CUdeviceptr buffers[DEVICES];
    for (int device = 0; device < DEVICES; device++) {
        contexts[device] = use_device(device);
        CHECK(cuMemAlloc(&buffers[device], SIZE));
    }
    for (int step = 0; step < STEPS; step++) {
        bool relays = getenv("RELAY");
        CHECK(cuCtxSetCurrent(contexts[0]));
        CHECK(cuMemsetD8(buffers[0], step, SIZE));
        CHECK(relays ? cuMemcpyDtoH(pageable, buffers[0], SIZE) : 0);
        pageable[0] = (char)step;
        for (int device = relays; device < (relays ? 2 : DEVICES); device++) {
            CHECK(cuCtxSetCurrent(contexts[device]));
            CHECK(cuMemcpyHtoD(buffers[device], pageable, SIZE));
        }
    }
}

/* Ends the process at the system calls that samples and comparisons need. */
static void under_its_own_filter(void)
{
    enum {
        CLOSE_RANGE = 436
    };
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_process_vm_readv, 1, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ, CLOSE_RANGE, 0, 1),
        BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
    };
    use_device(0);
    if (prctl(PR_GET_SECCOMP) || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){sizeof filter / sizeof *filter, filter}))
        puts("no filter of its own");
    table_beside_batch();
}

MAIN(SCENARIO(many_tables), SCENARIO(part_starts_to_change), SCENARIO(many_from_one_source),
     SCENARIO(between_devices), SCENARIO(under_its_own_filter), SCENARIO(table_beside_batch),
     SCENARIO(one_byte_changes), SCENARIO(host_argument), SCENARIO(round_trip), SCENARIO(staged_in_stream),
     SCENARIO(many_in_turn), SCENARIO(table_and_host_function))
