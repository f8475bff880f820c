/* Each rank gives its GPU some work, and the odd ones race. */
#include <mpi.h>

#include "common.h"

int main(int argc, char **argv)
{
    int rank;
    CHECK(MPI_Init(&argc, &argv));
    CHECK(MPI_Comm_rank(MPI_COMM_WORLD, &rank));
    use_device(0);
    CUstream one = new_stream(CU_STREAM_NON_BLOCKING), other = new_stream(CU_STREAM_NON_BLOCKING);
    CUdeviceptr buffer = device_buffer();
    CHECK(cuMemsetD8Async(buffer, 1, BYTES, one));
    CHECK(MPI_Barrier(MPI_COMM_WORLD));
    CHECK(cuMemsetD8Async(buffer, 2, BYTES, rank % 2 ? other : one)); /* at: race */
    CHECK(cuCtxSynchronize());
    CHECK(cuDevicePrimaryCtxReset(0));
    return MPI_Finalize();
}
