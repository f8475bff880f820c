// A correct program that uses much of the runtime, so that whatever the runtime does inside gives no finding.
#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <thread>
#include <vector>

#define CHECK(call) check(call, __LINE__)

static void check(cudaError_t result, int line)
{
    if (result != cudaSuccess) {
        fprintf(stderr, "line %d: %s\n", line, cudaGetErrorName(result));
        exit(1);
    }
}

constexpr int COUNT = 1024, SIDE = 32;
constexpr size_t BYTES = COUNT * sizeof(float);

__constant__ float step;

__global__ void add(float *data)
{
    data[blockIdx.x * blockDim.x + threadIdx.x] += step;
}

__global__ void sample(float *out, cudaTextureObject_t texture)
{
    out[threadIdx.x] += tex2D<float>(texture, threadIdx.x, 0);
}

static void use_texture(float *data)
{
    cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
    cudaResourceDesc resource = {};
    cudaTextureDesc sampling = {};
    cudaTextureObject_t texture;
    CHECK(cudaMallocArray(&resource.res.array.array, &format, SIDE, SIDE));
    CHECK(cudaMemcpy2DToArray(resource.res.array.array, 0, 0, data, SIDE * 4, SIDE * 4, SIDE, cudaMemcpyDefault));
    CHECK(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
    sample<<<1, SIDE>>>(data, texture);
    CHECK(cudaDeviceSynchronize());
    CHECK(cudaDestroyTextureObject(texture));
    CHECK(cudaFreeArray(resource.res.array.array));
}

static void use_pitched(float *data)
{
    cudaPitchedPtr volume;
    cudaExtent extent = make_cudaExtent(SIDE * 4, SIDE / 2, 2);
    CHECK(cudaMalloc3D(&volume, extent));
    CHECK(cudaMemset3D(volume, 0, extent));
    CHECK(cudaMemcpy2D(volume.ptr, volume.pitch, data, SIDE * 4, SIDE * 4, SIDE, cudaMemcpyDeviceToDevice));
    cudaMemcpy3DParms copy = {};
    copy.srcPtr = volume;
    copy.dstPtr = make_cudaPitchedPtr(data, SIDE * 4, SIDE, SIDE / 2);
    copy.extent = extent;
    copy.kind = cudaMemcpyDefault;
    CHECK(cudaMemcpy3D(&copy));
    CHECK(cudaFree(volume.ptr));
}

static void use_graph(float *data, cudaStream_t stream)
{
    cudaGraph_t graph;
    cudaGraphExec_t exec;
    float *scratch;
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    CHECK(cudaMallocAsync(&scratch, BYTES, stream));
    CHECK(cudaMemcpyAsync(scratch, data, BYTES, cudaMemcpyDefault, stream));
    add<<<4, 256, 0, stream>>>(scratch);
    CHECK(cudaMemcpyAsync(data, scratch, BYTES, cudaMemcpyDefault, stream));
    CHECK(cudaFreeAsync(scratch, stream));
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphInstantiate(&exec, graph));
    for (int i = 0; i < 5; i++)
        CHECK(cudaGraphLaunch(exec, stream));
    CHECK(cudaStreamSynchronize(stream));
    CHECK(cudaGraphExecDestroy(exec));
    CHECK(cudaGraphDestroy(graph));
}

static void use_thread()
{
    float *own;
    CHECK(cudaMallocAsync(&own, BYTES, cudaStreamPerThread));
    for (int i = 0; i < 1000; i++)
        add<<<4, 256, 0, cudaStreamPerThread>>>(own);
    CHECK(cudaFreeAsync(own, cudaStreamPerThread));
    CHECK(cudaStreamSynchronize(cudaStreamPerThread));
}

static float run()
{
    float *data, *pinned, one = 1, ms;
    cudaDeviceProp properties;
    cudaPointerAttributes attributes;
    cudaFuncAttributes function;
    cudaStream_t stream;
    cudaEvent_t start, end;
    CHECK(cudaFree(nullptr));
    CHECK(cudaGetDeviceProperties(&properties, 0));
    CHECK(cudaPointerGetAttributes(&attributes, &one));
    CHECK(cudaFuncGetAttributes(&function, add));
    CHECK(cudaMalloc(&data, BYTES));
    CHECK(cudaMallocHost(&pinned, BYTES));
    CHECK(cudaStreamCreate(&stream));
    CHECK(cudaEventCreate(&start));
    CHECK(cudaEventCreate(&end));
    CHECK(cudaMemcpyToSymbol(step, &one, sizeof one));
    CHECK(cudaMemset(data, 0, BYTES));
    CHECK(cudaMemcpy(data, pinned, 0, cudaMemcpyHostToDevice));
    CHECK(cudaEventRecord(start, stream));
    add<<<4, 256, 0, stream>>>(data);
    CHECK(cudaEventRecord(end, stream));
    while (cudaEventQuery(end) == cudaErrorNotReady)
        ;
    CHECK(cudaEventElapsedTime(&ms, start, end));
    use_pitched(data);
    use_texture(data);
    use_graph(data, stream);
    std::vector<std::thread> threads;
    for (int i = 0; i < 4; i++)
        threads.emplace_back(use_thread);
    for (std::thread &thread : threads)
        thread.join();
    CHECK(cudaMemcpy(pinned, data, BYTES, cudaMemcpyDefault));
    float result = pinned[0];
    CHECK(cudaEventDestroy(start));
    CHECK(cudaEventDestroy(end));
    CHECK(cudaStreamDestroy(stream));
    CHECK(cudaFreeHost(pinned));
    CHECK(cudaFree(data));
    CHECK(cudaGetLastError());
    return result;
}

int main()
{
    float before = run();
    CHECK(cudaDeviceReset());
    printf("%g %g\n", before, run());
}
