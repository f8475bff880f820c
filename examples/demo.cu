// Brightens an image, and exits with 0 although it has two bugs and a leak. `make demo` audits it.
#include <cuda_runtime.h>

#include <vector>

constexpr int WIDTH = 1920, HEIGHT = 1080, PIXELS = WIDTH * HEIGHT;

__global__ void brighten(float *image)
{
    image[blockIdx.x * WIDTH + threadIdx.x] *= 1.5f;
}

int main()
{
    std::vector<float> image(PIXELS, 0.5f);
    float *frame, *thumbnail;
    cudaMalloc(&frame, PIXELS * sizeof(float));
    cudaMalloc(&thumbnail, PIXELS / 16 * sizeof(float));

    cudaMemcpy(frame, image.data(), PIXELS * sizeof(float), cudaMemcpyHostToDevice);
    brighten<<<HEIGHT, WIDTH>>>(frame);
    cudaMemcpy(thumbnail, frame, PIXELS * sizeof(float), cudaMemcpyDeviceToDevice);

    cudaFree(frame);
}
