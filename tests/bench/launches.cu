// usage: launches launch|threads|graph|copy|paced COUNT
// Prints the time of one launch of an empty kernel: alone, in each of eight threads at once, or of a graph of 100.
// `copy` queues uploads of 1 KiB instead, and times only the calls, since the GPU takes longer than they do.
// `paced` launches at an H100's rate, for the stand-in driver.
// With BENCH_TURNS set, it does so once for each turn that scripts/turns.py gives it.
#include <cuda.h>
#include <cuda_runtime.h>
#include <sched.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <string>
#include <thread>
#include <vector>

constexpr int THREADS = 8, GRAPH_KERNELS = 100, WARM_UP = 1000, COPY_BYTES = 1024;

__global__ void empty(float *, float *, int)
{
}

static void check(int result)
{
    if (result) {
        fprintf(stderr, "CUDA failed with %d\n", result);
        exit(1);
    }
}

struct Launcher {
    cudaStream_t stream;
    float *buffer;
    void *pinned = nullptr;
    CUgraphExec exec = nullptr;

    explicit Launcher(const std::string &workload)
    {
        check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
        check(cudaMalloc(&buffer, COPY_BYTES));
        if (workload == "copy")
            check(cudaMallocHost(&pinned, COPY_BYTES));
        run(WARM_UP);
        if (workload != "graph")
            return;
        CUgraph graph;
        check(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
        launch(GRAPH_KERNELS);
        check(cuStreamEndCapture(stream, &graph));
        check(cuGraphInstantiate(&exec, graph, 0));
        run(1);
    }

    void launch(long count) const
    {
        for (long i = 0; i < count; i++)
            if (exec)
                check(cuGraphLaunch(exec, stream));
            else if (pinned)
                check(cudaMemcpyAsync(buffer, pinned, COPY_BYTES, cudaMemcpyHostToDevice, stream));
            else
                empty<<<1, 1, 0, stream>>>(buffer, buffer + 1, 0);
    }

    void run(long count) const
    {
        launch(count);
        check(cudaStreamSynchronize(stream));
    }
};

static void run_paced(const Launcher &launcher, long count)
{
    for (long i = 0; i < count; i++) {
        auto next = std::chrono::steady_clock::now() + std::chrono::nanoseconds(3500);
        launcher.launch(1);
        while (std::chrono::steady_clock::now() < next)
            continue;
    }
}

// The most that the process has had in memory, which for the shim includes its mapped spool.
static long peak_kib()
{
    char line[256];
    long kib = 0;
    FILE *status = fopen("/proc/self/status", "r");
    while (status && fgets(line, sizeof line, status))
        kib = strncmp(line, "VmHWM:", 6) ? kib : atol(line + 6);
    if (status)
        fclose(status);
    return kib;
}

static double mean_ms(const std::vector<Launcher> &launchers, long count, bool paced)
{
    auto start = std::chrono::steady_clock::now();
    std::vector<std::thread> others;
    for (size_t i = 1; i < launchers.size(); i++)
        others.emplace_back([&, i] {
            check(cudaSetDevice(0));
            launchers[i].run(count);
        });
    if (paced)
        run_paced(launchers[0], count);
    else if (launchers[0].pinned)
        launchers[0].launch(count);
    else
        launchers[0].run(count);
    for (std::thread &other : others)
        other.join();
    return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count() / count;
}

static void take_turns(const std::string &folder, const std::vector<Launcher> &launchers, long count)
{
    std::ifstream turns(folder + "/go");
    std::ofstream times(folder + "/done");
    for (int processor; turns >> processor;) {
        cpu_set_t only = {};
        CPU_SET(processor, &only);
        if (launchers.size() == 1)
            sched_setaffinity(0, sizeof only, &only);
        launchers[0].run(1);
        times << mean_ms(launchers, count, false) << std::endl;
    }
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    long count = atol(argv[2]);
    std::vector<Launcher> launchers;
    for (int i = 0; i < (strcmp(argv[1], "threads") ? 1 : THREADS); i++)
        launchers.emplace_back(argv[1]);
    if (const char *folder = getenv("BENCH_TURNS")) {
        take_turns(folder, launchers, count);
        return 0;
    }
    double step_ms = mean_ms(launchers, count, !strcmp(argv[1], "paced"));
    std::chrono::duration<double> end = std::chrono::steady_clock::now().time_since_epoch();
    printf("step_ms=%f peak_kib=%ld end_s=%f\n", step_ms, peak_kib(), end.count());
}
