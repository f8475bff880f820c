#include "model/box.h"

#define MAX_BYTES (UINT64_C(1) << 48)
#define MAX_ROWS (UINT64_C(1) << 26)

struct box box_make(uint64_t start, uint64_t width, uint64_t height, uint64_t depth, uint64_t pitch,
                    uint64_t slice_pitch)
{
    struct box empty = {start, start};
    pitch = height == 1 ? width : pitch;
    if (!width || !height || !depth || start >> 62 || width > MAX_BYTES || pitch < width ||
        height > MAX_BYTES / pitch)
        return empty;
    uint64_t slice_bytes = (height - 1) * pitch + width;
    slice_pitch = depth == 1 ? slice_bytes : slice_pitch;
    if (slice_pitch < slice_bytes || depth > MAX_BYTES / slice_pitch)
        return empty;
    uint64_t end = start + (depth - 1) * slice_pitch + slice_bytes;
    if (end - start == width * height * depth)
        return (struct box){start, end, end - start, 1, 1, end - start, end - start};
    return height * depth > MAX_ROWS ? empty : (struct box){start, end, width, height, depth, pitch, slice_pitch};
}

/* The address of the box's first byte at or after `at`; its end if there is none. */
static uint64_t next_byte(const struct box *box, uint64_t at)
{
    if (at <= box->start || at >= box->end)
        return at <= box->start ? box->start : box->end;
    uint64_t slice = box->start + (at - box->start) / box->slice_pitch * box->slice_pitch;
    uint64_t row = (at - slice) / box->pitch;
    if (row < box->height && at - slice - row * box->pitch < box->width)
        return at;
    return row + 1 < box->height ? slice + (row + 1) * box->pitch : slice + box->slice_pitch;
}

bool boxes_share_bytes(const struct box *one, const struct box *other)
{
    /* Two planes of one pitch repeat themselves, so a few rows tell all. */
    bool repeats = one->pitch == other->pitch && one->depth == 1 && other->depth == 1;
    for (uint64_t at = one->start, steps = 0; !repeats || steps < 4; steps++) {
        uint64_t theirs = next_byte(other, at);
        at = next_byte(one, theirs);
        if (theirs >= other->end || at >= one->end)
            return false;
        if (at == theirs)
            return true;
    }
    return false;
}
