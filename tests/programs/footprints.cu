/* Kernels whose footprints only a real GPU can show. Each scenario checks its own result. */
#include <cooperative_groups.h>
#include <cuda.h>
#include <stdio.h>
#include <string.h>

#include <algorithm>
#include <numeric>
#include <random>
#include <vector>

#define CHECK(call) require((int)(call) == 0, __LINE__)
#define REQUIRE(condition) require(condition, __LINE__)

static void require(bool holds, int line)
{
    if (!holds) {
        fprintf(stderr, "line %d: %s\n", line, cudaGetErrorName(cudaGetLastError()));
        exit(99);
    }
}

constexpr int THREADS = 256, BLOCKS = 1024, N = THREADS * BLOCKS, STREAMS = 16;
static cudaStream_t streams[STREAMS], &one = streams[0], &two = streams[1];

template <typename T = int> static T *zeroed(size_t count = N)
{
    T *buffer;
    CHECK(cudaMalloc(&buffer, count * sizeof(T)));
    CHECK(cudaMemset(buffer, 0, count * sizeof(T)));
    CHECK(cudaDeviceSynchronize());
    return buffer;
}

template <typename T> static T *uploaded(const std::vector<T> &values)
{
    T *buffer = zeroed<T>(values.size());
    CHECK(cudaMemcpy(buffer, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice));
    CHECK(cudaDeviceSynchronize());
    return buffer;
}

template <typename T> static void require_all(const T *buffer, size_t count, T wanted)
{
    std::vector<T> values(count);
    CHECK(cudaDeviceSynchronize());
    CHECK(cudaMemcpy(values.data(), buffer, count * sizeof(T), cudaMemcpyDeviceToHost));
    REQUIRE((size_t)std::count(values.begin(), values.end(), wanted) == count);
}

__device__ size_t thread_index()
{
    return (size_t)blockIdx.x * blockDim.x + threadIdx.x;
}

__device__ unsigned long long now_ns()
{
    unsigned long long now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
}

/* Gives up after two seconds. */
__device__ bool wait_for(volatile int *flag, int value)
{
    for (unsigned long long start = now_ns(); *flag < value;)
        if (now_ns() - start > 2000000000ull)
            return false;
    __threadfence_system();
    return true;
}

/* Rows of `width` elements, `pitch` apart. */
template <typename T> __global__ void write_rows(T *out, size_t first, int width, int pitch)
{
    out[first + thread_index() / width * pitch + thread_index() % width] = 7;
}

__global__ void write_all(int *out, size_t first)
{
    out[first + thread_index()] = 7;
}

__global__ void copy_all(const int *in, int *out)
{
    out[thread_index()] = in[thread_index()];
}

__global__ void write_listed(int *out, const int *places)
{
    out[places[thread_index()]] = 7;
}

__global__ void write_through(int *const *table)
{
    (*table)[thread_index()] = 7;
}

__global__ void count_up(int *counters)
{
    atomicAdd(counters + threadIdx.x, 1);
}

__device__ int first_global[THREADS], second_global[THREADS];

__global__ void write_global(bool first)
{
    (first ? first_global : second_global)[threadIdx.x] = 7;
}

static void overlapping_by_one()
{
    int *data = zeroed(2 * N);
    write_all<<<BLOCKS, THREADS, 0, one>>>(data, 0);
    write_all<<<BLOCKS, THREADS, 0, two>>>(data, N - 1);
}

static void halves()
{
    int *data = zeroed(2 * N);
    write_all<<<BLOCKS, THREADS, 0, one>>>(data, 0);
    write_all<<<BLOCKS, THREADS, 0, two>>>(data, N);
    require_all(data, 2 * N, 7);
}

template <typename T> static void alternate(int width, int shift)
{
    int blocks = 4 * width;
    size_t count = 2 * blocks * THREADS;
    T *data = zeroed<T>(count);
    write_rows<<<blocks, THREADS, 0, one>>>(data, 0, width, 2 * width);
    write_rows<<<blocks, THREADS, 0, two>>>(data, width - shift, width, 2 * width);
    if (!shift)
        require_all<T>(data, count, 7);
}

static void scatter(int count, bool collide)
{
    std::vector<int> places(count);
    std::iota(places.begin(), places.end(), 0);
    std::shuffle(places.begin(), places.end(), std::mt19937(1));
    if (collide)
        places.back() = places.front();
    int *data = zeroed(count), *list = uploaded(places);
    write_listed<<<count / 2 / THREADS, THREADS, 0, one>>>(data, list);
    write_listed<<<count / 2 / THREADS, THREADS, 0, two>>>(data, list + count / 2);
    if (!collide)
        require_all(data, count, 7);
}

static void loaded_pointer()
{
    int *data = zeroed(), **table = uploaded<int *>({data});
    write_through<<<BLOCKS, THREADS, 0, one>>>(table);
    CHECK(cudaMemsetAsync(data + N / 2, 0, sizeof *data, two));
}

static void globals(bool same)
{
    write_global<<<1, THREADS, 0, one>>>(true);
    write_global<<<1, THREADS, 0, two>>>(same);
}

static void global_and_copy()
{
    int *out = zeroed();
    write_global<<<1, THREADS, 0, one>>>(true);
    CHECK(cudaMemcpyFromSymbolAsync(out, first_global, sizeof first_global, 0, cudaMemcpyDeviceToDevice, two));
}

static void atomics(bool and_read)
{
    int *counters = zeroed(), *out = zeroed();
    count_up<<<BLOCKS, THREADS, 0, one>>>(counters);
    count_up<<<BLOCKS, THREADS, 0, two>>>(counters);
    if (and_read)
        copy_all<<<1, THREADS, 0, two>>>(counters, out);
    require_all(counters, THREADS, 2 * BLOCKS);
}

__global__ void add_three(const int4 *in, int *out)
{
    int4 value = in[thread_index()];
    out[thread_index()] = value.x + value.y + value.z;
}

static void widened_load()
{
    int *data = zeroed(4 * N), *out = zeroed();
    add_three<<<BLOCKS, THREADS, 0, one>>>((int4 *)data, out);
    write_rows<<<BLOCKS, THREADS, 0, two>>>(data, 3, 1, 4);
    require_all(out, N, 0);
}

__global__ void copy_asynchronously(const int4 *in, int4 *out, int kept_bytes)
{
#if __CUDA_ARCH__ >= 800
    __shared__ int4 staged[THREADS];
    unsigned to = __cvta_generic_to_shared(staged + threadIdx.x);
    if (kept_bytes == sizeof *in)
        asm volatile("cp.async.ca.shared.global [%0], [%1], 16;" ::"r"(to), "l"(in + thread_index()));
    else
        asm volatile("cp.async.ca.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"(in + thread_index()),
                     "r"(kept_bytes));
    asm volatile("cp.async.wait_all;" ::: "memory");
    out[thread_index()] = staged[threadIdx.x];
#endif
}

static void asynchronous_copy(int kept_bytes)
{
    int *data = zeroed(4 * N), *out = zeroed(4 * N);
    copy_asynchronously<<<BLOCKS, THREADS, 0, one>>>((int4 *)data, (int4 *)out, kept_bytes);
    write_rows<<<BLOCKS, THREADS, 0, two>>>(data, 3, 1, 4);
}

/* Waits until the flag is `turn`, adds one to the data, and passes the turn on. */
__global__ void take_turn(int *data, int *const *flag, int turn)
{
    if (!wait_for(*flag, turn))
        return;
    data[threadIdx.x]++;
    __threadfence_system();
    __syncthreads();
    if (!threadIdx.x)
        atomicAdd(*flag, 1);
}

static void load_kernel(const void *kernel)
{
    cudaFuncAttributes attributes;
    CHECK(cudaFuncGetAttributes(&attributes, kernel));
}

/* Each kernel waits for one that is launched after it. */
static void relay()
{
    int *data = zeroed(), **flag = uploaded<int *>({zeroed()});
    for (int i = 0; i < STREAMS; i++)
        take_turn<<<1, THREADS, 0, streams[i]>>>(data, flag, STREAMS - 1 - i);
    require_all(data, THREADS, STREAMS);
}

static void copies_ordered_by_flag()
{
    int *data = zeroed(), *out = zeroed(), *scratch = zeroed(), **flag = uploaded<int *>({zeroed()});
    take_turn<<<1, THREADS, 0, two>>>(scratch, flag, 1);
    CHECK(cudaMemcpyAsync(out, data, N * sizeof *data, cudaMemcpyDeviceToDevice, two));
    CHECK(cudaMemsetAsync(data, 0xff, N * sizeof *data, one));
    take_turn<<<1, THREADS, 0, one>>>(scratch, flag, 0);
    require_all(out, N, -1);
}

static void wait_for_host()
{
    int *data = zeroed(), *word;
    CHECK(cudaMallocHost(&word, sizeof *word));
    *word = 0;
    int **flag = uploaded<int *>({word});
    load_kernel((void *)write_all);
    take_turn<<<1, THREADS, 0, one>>>(data, flag, 1);
    write_all<<<1, THREADS, 0, two>>>(data, 0);
    CHECK(cudaStreamSynchronize(two));
    *(volatile int *)word = 1;
    require_all(data, THREADS, 8);
}

/* Its flag is its own, so its race on the data is no less sure. */
static void race_beside_a_flag()
{
    int *data = zeroed(), **flag = uploaded<int *>({zeroed()});
    take_turn<<<1, THREADS, 0, one>>>(data, flag, 0);
    write_all<<<1, THREADS, 0, two>>>(data, 0);
}

static cudaGraph_t captured_pair(int *data, size_t second_start)
{
    cudaEvent_t event;
    cudaGraph_t graph;
    CHECK(cudaEventCreate(&event));
    CHECK(cudaStreamBeginCapture(one, cudaStreamCaptureModeGlobal));
    CHECK(cudaEventRecord(event, one));
    CHECK(cudaStreamWaitEvent(two, event));
    write_all<<<BLOCKS, THREADS, 0, one>>>(data, 0);
    write_all<<<BLOCKS, THREADS, 0, two>>>(data, second_start);
    CHECK(cudaEventRecord(event, two));
    CHECK(cudaStreamWaitEvent(one, event));
    CHECK(cudaStreamEndCapture(one, &graph));
    return graph;
}

static cudaGraphExec_t instantiated(cudaGraph_t graph)
{
    cudaGraphExec_t exec;
    CHECK(cudaGraphInstantiate(&exec, graph));
    CHECK(cudaGraphDestroy(graph));
    return exec;
}

static void graph_halves()
{
    int *data = zeroed(2 * N);
    cudaGraphExec_t exec = instantiated(captured_pair(data, N));
    CHECK(cudaGraphUpload(exec, one));
    for (int i = 0; i < 6; i++)
        CHECK(cudaGraphLaunch(exec, streams[i % 3]));
    require_all(data, 2 * N, 7);
}

static void graph_updated(size_t second_start)
{
    int *data = zeroed(3 * N);
    cudaGraphExecUpdateResultInfo result;
    cudaGraphExec_t exec = instantiated(captured_pair(data, N));
    CHECK(cudaGraphLaunch(exec, one));
    CHECK(cudaGraphExecUpdate(exec, captured_pair(data, second_start), &result));
    CHECK(cudaGraphLaunch(exec, one));
}

/* Were the root's writes taken for those of a node after it, they would race with the other branch. */
static void graph_chains(size_t second_start)
{
    int *data = zeroed(), *out = zeroed(4 * N);
    cudaEvent_t event;
    cudaGraph_t graph;
    CHECK(cudaEventCreate(&event));
    CHECK(cudaStreamBeginCapture(one, cudaStreamCaptureModeGlobal));
    write_all<<<BLOCKS, THREADS, 0, one>>>(data, 0);
    CHECK(cudaEventRecord(event, one));
    CHECK(cudaStreamWaitEvent(two, event));
    copy_all<<<BLOCKS, THREADS, 0, one>>>(data, out);
    copy_all<<<BLOCKS, THREADS, 0, two>>>(data, out + second_start);
    write_all<<<BLOCKS, THREADS, 0, one>>>(out, 2 * N);
    write_all<<<BLOCKS, THREADS, 0, two>>>(out, 3 * N);
    CHECK(cudaEventRecord(event, two));
    CHECK(cudaStreamWaitEvent(one, event));
    CHECK(cudaStreamEndCapture(one, &graph));
    cudaGraphExec_t exec = instantiated(graph);
    for (int i = 0; i < 3; i++)
        CHECK(cudaGraphLaunch(exec, one));
}

static void graph_after_reset()
{
    graph_halves();
    CHECK(cudaDeviceReset());
    CHECK(cudaStreamCreate(&one));
    CHECK(cudaStreamCreate(&two));
    for (int i = 0; i < 8; i++)
        CHECK(cudaGraphExecDestroy(instantiated(captured_pair(zeroed(2 * N), N))));
}

static void child_graph(size_t second_start)
{
    cudaGraph_t parent;
    cudaGraphNode_t node;
    CHECK(cudaGraphCreate(&parent, 0));
    CHECK(cudaGraphAddChildGraphNode(&node, parent, nullptr, 0, captured_pair(zeroed(2 * N), second_start)));
    CHECK(cudaGraphLaunch(instantiated(parent), one));
}

__global__ void count_rounds(int *rounds, cudaGraphConditionalHandle handle)
{
    cudaGraphSetConditional(handle, ++*rounds < 5);
}

static void looping_graph()
{
    int *rounds = zeroed();
    cudaGraph_t graph;
    cudaGraphNode_t node;
    cudaGraphNodeParams loop = {cudaGraphNodeTypeConditional};
    CHECK(cudaGraphCreate(&graph, 0));
    CHECK(cudaGraphConditionalHandleCreate(&loop.conditional.handle, graph, 1, cudaGraphCondAssignDefault));
    loop.conditional.type = cudaGraphCondTypeWhile;
    loop.conditional.size = 1;
#if CUDA_VERSION >= 13000
    CHECK(cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &loop));
#else
    CHECK(cudaGraphAddNode(&node, graph, nullptr, 0, &loop));
#endif
    CHECK(cudaStreamBeginCaptureToGraph(one, loop.conditional.phGraph_out[0], nullptr, nullptr, 0,
                                        cudaStreamCaptureModeGlobal));
    count_rounds<<<1, 1, 0, one>>>(rounds, loop.conditional.handle);
    CHECK(cudaStreamEndCapture(one, nullptr));
    CHECK(cudaGraphLaunch(instantiated(graph), one));
    require_all(rounds, 1, 5);
}

__global__ void store_tile(const __grid_constant__ CUtensorMap map, int row)
{
#if __CUDA_ARCH__ >= 900
    __shared__ alignas(128) int tile[32];
    for (int &value : tile)
        value = 7;
    asm volatile("fence.proxy.async; cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {0, %1}], [%2];"
                 "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;" ::"l"(&map),
                 "r"(row), "r"((unsigned)__cvta_generic_to_shared(tile))
                 : "memory");
#endif
}

static void tensor_map(int set_row)
{
    enum {
        WIDTH = 32,
        HEIGHT = 8
    };
    int *data = zeroed();
    CUtensorMap map;
    cuuint64_t sizes[] = {WIDTH, HEIGHT}, pitch = WIDTH * sizeof *data;
    cuuint32_t box[] = {WIDTH, 1}, steps[] = {1, 1};
    CHECK(cuTensorMapEncodeTiled(&map, CU_TENSOR_MAP_DATA_TYPE_INT32, 2, data, sizes, &pitch, box, steps,
                                 CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_NONE,
                                 CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE));
    store_tile<<<1, 1, 0, one>>>(map, 3);
    CHECK(cudaMemsetAsync(data + set_row * WIDTH, 0, pitch, two));
}

__global__ void rotate(int *data)
{
    data[thread_index()] = 7;
    cooperative_groups::this_grid().sync();
    if (data[(thread_index() + THREADS) % (gridDim.x * THREADS)] != 7)
        __trap();
}

static void cooperative()
{
    int per_processor, processors, *data[] = {zeroed(2 * N), zeroed(2 * N)};
    CHECK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&per_processor, rotate, THREADS, 0));
    CHECK(cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, 0));
    for (int i = 0; i < 2; i++) {
        void *arguments[] = {&data[i]};
        CHECK(cudaLaunchCooperativeKernel((void *)rotate, per_processor * processors, THREADS, arguments, 0,
                                          streams[i]));
    }
}

__global__ void use_heap(int *out)
{
    int *own = (int *)malloc(sizeof *own);
    *(volatile int *)own = 7;
    out[threadIdx.x] = *(volatile int *)own;
    free(own);
    printf("%s", "");
}

static void heap_and_printf()
{
    int *data = zeroed();
    use_heap<<<1, THREADS, 0, one>>>(data);
    use_heap<<<1, THREADS, 0, two>>>(data + THREADS);
    require_all(data, 2 * THREADS, 7);
}

__global__ void stay_busy(int *out)
{
    for (unsigned long long start = now_ns(); now_ns() - start < 100000000;)
        ;
    *out = 7;
}

static void fault(int *data, size_t first, bool in_graph)
{
    int *other = zeroed(2 * N);
    cudaGraph_t graph;
    load_kernel((void *)write_all);
    load_kernel((void *)copy_all);
    stay_busy<<<1, 1, 0, two>>>(zeroed());
    if (in_graph)
        CHECK(cudaStreamBeginCapture(one, cudaStreamCaptureModeGlobal));
    copy_all<<<BLOCKS, THREADS, 0, one>>>(other, other + N);
    write_all<<<1, THREADS, 0, one>>>(data, first); /* at: fault */
    copy_all<<<BLOCKS, THREADS, 0, one>>>(other + N, other);
    if (in_graph) {
        CHECK(cudaStreamEndCapture(one, &graph));
        CHECK(cudaGraphLaunch(instantiated(graph), one));
    }
    REQUIRE(cudaDeviceSynchronize() != cudaSuccess);
    exit(puts("ok") < 0);
}

static void fault_after_free()
{
    int *data = zeroed(1 << 28);
    write_all<<<1, THREADS, 0, one>>>(data, 1 << 27);
    CHECK(cudaDeviceSynchronize());
    CHECK(cudaFree(data));
    fault(data, 1 << 27, false);
}

#define SCENARIO(name, ...) \
    { \
#name, [] { __VA_ARGS__; } \
    }
static const struct {
    const char *name;
    void (*run)();
} scenarios[] = {
    SCENARIO(overlapping_by_one, overlapping_by_one()),
    SCENARIO(halves, halves()),
    SCENARIO(alternate_bytes, alternate<char>(1, 0)),
    SCENARIO(alternate_rows, alternate<short>(1000, 0)),
    SCENARIO(rows_that_meet, alternate<short>(1000, 1)),
    SCENARIO(scattered_apart, scatter(8192, false)),
    SCENARIO(scattered_with_collision, scatter(8192, true)),
    SCENARIO(scattered_past_the_limit, scatter(1 << 22, false)),
    SCENARIO(loaded_pointer, loaded_pointer()),
    SCENARIO(one_global, globals(true)),
    SCENARIO(two_globals, globals(false)),
    SCENARIO(global_and_copy, global_and_copy()),
    SCENARIO(atomics, atomics(false)),
    SCENARIO(atomics_and_read, atomics(true)),
    SCENARIO(widened_load, widened_load()),
    SCENARIO(asynchronous_copy, asynchronous_copy(16)),
    SCENARIO(shortened_asynchronous_copy, asynchronous_copy(12)),
    SCENARIO(relay, relay()),
    SCENARIO(copies_ordered_by_flag, copies_ordered_by_flag()),
    SCENARIO(wait_for_host, wait_for_host()),
    SCENARIO(race_beside_a_flag, race_beside_a_flag()),
    SCENARIO(graph_halves, graph_halves()),
    SCENARIO(graph_updated_apart, graph_updated(2 * N)),
    SCENARIO(graph_updated_to_overlap, graph_updated(N - 1)),
    SCENARIO(graph_chains_apart, graph_chains(N)),
    SCENARIO(graph_chains_overlap, graph_chains(N - 1)),
    SCENARIO(graph_after_reset, graph_after_reset()),
    SCENARIO(child_graph_halves, child_graph(N)),
    SCENARIO(child_graph_overlap, child_graph(N - 1)),
    SCENARIO(looping_graph, looping_graph()),
    SCENARIO(inside_tensor_map, tensor_map(3)),
    SCENARIO(past_tensor_map, tensor_map(8)),
    SCENARIO(cooperative, cooperative()),
    SCENARIO(heap_and_printf, heap_and_printf()),
    SCENARIO(fault_far_away, fault(zeroed(), size_t(1) << 36, false)),
    SCENARIO(fault_in_graph, fault(zeroed(), size_t(1) << 36, true)),
    SCENARIO(fault_misaligned, fault((int *)(zeroed<char>() + 2), 0, false)),
    SCENARIO(fault_after_free, fault_after_free()),
};

int main(int argc, char **argv)
{
    for (const auto &scenario : scenarios) {
        if (argc > 1 && !strcmp(argv[1], scenario.name)) {
            for (cudaStream_t &stream : streams)
                CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
            scenario.run();
            CHECK(cudaGetLastError());
            CHECK(cudaDeviceSynchronize());
            return puts("ok") < 0;
        }
    }
    fprintf(stderr, "usage: %s SCENARIO\n", argv[0]);
    return 98;
}
