// GoogleTest cases that share one faulty helper.
#include <cuda.h>
#include <gtest/gtest.h>

namespace
{

void overrun()
{
    CUcontext context;
    CUdeviceptr buffer;
    ASSERT_EQ(cuInit(0), CUDA_SUCCESS);
    ASSERT_EQ(cuDevicePrimaryCtxRetain(&context, 0), CUDA_SUCCESS);
    ASSERT_EQ(cuCtxSetCurrent(context), CUDA_SUCCESS);
    ASSERT_EQ(cuMemAlloc(&buffer, 256), CUDA_SUCCESS);
    EXPECT_NE(cuMemsetD8(buffer, 0, 1 << 30), CUDA_SUCCESS);
    ASSERT_EQ(cuMemFree(buffer), CUDA_SUCCESS);
}

TEST(Buffers, rejects_an_overrun)
{
    overrun();
}

TEST(snake_suite, Fills)
{
    overrun();
}

template <typename Element> class Typed : public testing::Test
{
};
using Elements = testing::Types<int, std::pair<int, float>>;
TYPED_TEST_SUITE(Typed, Elements);

TYPED_TEST(Typed, Fills)
{
    overrun();
}

template <typename Element> class Pattern : public testing::Test
{
};
TYPED_TEST_SUITE_P(Pattern);

TYPED_TEST_P(Pattern, Fills)
{
    overrun();
}

REGISTER_TYPED_TEST_SUITE_P(Pattern, Fills);
INSTANTIATE_TYPED_TEST_SUITE_P(Ours, Pattern, Elements);

} // namespace
