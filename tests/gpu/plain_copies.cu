/* The simplest measure of bandwidth, to hold the probe against: prints GB/s for 512 MiB copies timed by events. */
#include <algorithm>
#include <cstdio>

static double speed(void *to, const void *from, size_t bytes)
{
    constexpr int COPIES = 10;
    cudaEvent_t begun, ended;
    float ms[5];
    cudaEventCreate(&begun);
    cudaEventCreate(&ended);
    for (float &one : ms) {
        cudaEventRecord(begun);
        for (int i = 0; i < COPIES; i++)
            cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault);
        cudaEventRecord(ended);
        cudaEventSynchronize(ended);
        cudaEventElapsedTime(&one, begun, ended);
    }
    std::sort(ms, ms + 5);
    return COPIES * bytes / (ms[2] * 1e6);
}

int main()
{
    constexpr size_t BYTES = 512 << 20;
    void *host, *one, *other;
    cudaMallocHost(&host, BYTES);
    cudaMalloc(&one, BYTES);
    cudaMalloc(&other, BYTES);
    printf("{\"upload\": %f, ", speed(one, host, BYTES));
    printf("\"download\": %f, ", speed(host, one, BYTES));
    printf("\"local\": %f}\n", speed(other, one, BYTES));
    return cudaGetLastError();
}
