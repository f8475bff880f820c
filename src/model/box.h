/* box.h - the bytes of a copy or a memset: rows of one width, at a pitch, in slices. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct box {
    uint64_t start, end; /* Of its first byte, and past its last. */
    uint64_t width, height, depth, pitch, slice_pitch;
};

/* Empty, with start == end, if a size is 0 or past any real memory. */
struct box box_make(uint64_t start, uint64_t width, uint64_t height, uint64_t depth, uint64_t pitch,
                    uint64_t slice_pitch);
bool boxes_share_bytes(const struct box *one, const struct box *other);

static inline bool box_is_solid(const struct box *box)
{
    return box->height == 1 && box->depth == 1;
}
