#include "model/box.h"
#include "unit.h"

enum {
    SPACE = 1024
};

static uint64_t below(uint64_t limit)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (state >> 33) % limit;
}

static struct box random_box(bool bytes[SPACE])
{
    uint64_t start = 1 + below(64), width = 1 + below(6), height = 1 + below(5), depth = 1 + below(3);
    uint64_t pitch = width + below(10), slice_pitch = pitch * (height + below(3));
    for (uint64_t i = 0; i < width * height * depth; i++)
        bytes[start + i % width + i / width % height * pitch + i / width / height * slice_pitch] = true;
    return box_make(start, width, height, depth, pitch, slice_pitch);
}

TEST(boxes_meet_where_their_bytes_do)
{
    for (int round = 0; round < 50000; round++) {
        bool these[SPACE] = {0}, those[SPACE] = {0}, shared = false;
        struct box one = random_box(these), other = random_box(those);
        for (int i = 0; i < SPACE; i++)
            shared |= these[i] && those[i];
        assert_int_equal(boxes_share_bytes(&one, &other), shared);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(boxes_meet_where_their_bytes_do)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
