"""CuPy's own kernels, a raw kernel, cuBLAS and cuFFT, on two streams."""

import cupy

double = cupy.RawKernel('extern "C" __global__ void twice(float *x) { x[threadIdx.x] *= 2; }', "twice")
first, second = cupy.cuda.Stream(non_blocking=True), cupy.cuda.Stream(non_blocking=True)
with first:
    values = cupy.arange(1024, dtype=cupy.float32)
    for _ in range(5):
        double((1,), (1024,), (values,))
    ready = first.record()
with second:
    second.wait_event(ready)
    square = values.reshape(32, 32)
    print(float((square @ square).sum()), float(abs(cupy.fft.fft(values)).max()), int(cupy.argsort(-values)[0]))
