// One long kernel of random reads from a table of 255 MiB. The argument is how many each thread makes.
#include <chrono>
#include <cstdio>
#include <cstdlib>

constexpr unsigned ENTRIES = 255 << 18, BLOCKS = 1024, THREADS = 256;

__global__ void gather(const unsigned *table, unsigned *sums, int reads)
{
    unsigned thread = blockIdx.x * blockDim.x + threadIdx.x, state = thread, sum = 0;
    for (int i = 0; i < reads; i++) {
        state = state * 1664525 + 1013904223;
        sum += table[state % ENTRIES];
    }
    sums[thread] = sum;
}

int main(int argc, char **argv)
{
    unsigned *table, *sums;
    if (argc != 2 || cudaMalloc(&table, ENTRIES * sizeof *table) ||
        cudaMalloc(&sums, BLOCKS * THREADS * sizeof *sums))
        return 1;
    auto start = std::chrono::steady_clock::now();
    gather<<<BLOCKS, THREADS>>>(table, sums, atoi(argv[1]));
    cudaError_t error = cudaDeviceSynchronize();
    printf("seconds=%.2f\n", std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    return error;
}
