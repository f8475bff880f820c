// Eight threads launch, capture and replay for so many seconds, and check every sum.
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>
#include <vector>

constexpr int THREADS = 8, LAUNCHES = 5, NODES = 10, ROUNDS_PER_CAPTURE = 200;

__global__ void count(int *sum)
{
    ++*sum;
}

static void check(int failure)
{
    if (failure) {
        fprintf(stderr, "failed with %d\n", failure);
        quick_exit(1);
    }
}

static cudaGraphExec_t capture(cudaStream_t stream, int *sum)
{
    cudaGraph_t graph;
    cudaGraphExec_t exec;
    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
    for (int i = 0; i < NODES; i++)
        count<<<1, 1, 0, stream>>>(sum);
    check(cudaStreamEndCapture(stream, &graph));
    check(cudaGraphInstantiate(&exec, graph, 0));
    check(cudaGraphDestroy(graph));
    return exec;
}

static void work(std::chrono::steady_clock::time_point end)
{
    cudaStream_t stream;
    int *sum, expected = 0, found;
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    check(cudaMalloc(&sum, sizeof *sum));
    check(cudaMemsetAsync(sum, 0, sizeof *sum, stream));
    while (std::chrono::steady_clock::now() < end) {
        cudaGraphExec_t exec = capture(stream, sum);
        for (int round = 0; round < ROUNDS_PER_CAPTURE; round++) {
            for (int i = 0; i < LAUNCHES; i++)
                count<<<1, 1, 0, stream>>>(sum);
            check(cudaGraphLaunch(exec, stream));
            check(cudaMemcpyAsync(&found, sum, sizeof found, cudaMemcpyDeviceToHost, stream));
            check(cudaStreamSynchronize(stream));
            check(found != (expected += LAUNCHES + NODES));
        }
        check(cudaGraphExecDestroy(exec));
    }
}

int main(int argc, char **argv)
{
    check(argc != 2 || cudaFree(nullptr));
    std::vector<std::thread> threads;
    for (int i = 0; i < THREADS; i++)
        threads.emplace_back(work, std::chrono::steady_clock::now() + std::chrono::seconds(atoi(argv[1])));
    for (std::thread &thread : threads)
        thread.join();
}
