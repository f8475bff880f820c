/* The device code of --exact, built as C, and the merging of its finds, against a plain map of bytes. */
#include <string.h>
#include <sys/mman.h>

#include "shim/modes/exact/device/harvest.h"
#include "shim/modes/exact/device/mark.h"
#include "shim/modes/exact/extents.h"
#include "unit.h"

enum {
    SPACE = 1 << 18,
    PAGE_BYTES = 1 << PAGE_SHIFT
};
#define BASE UINT64_C(0x7f0000001000)

static struct ledger *ledger;
static struct mailbox mailbox;
static struct extent extents[MOST_FINDS];
static bool touched[SPACE], was_partial;

static void touch(uint64_t address, unsigned bytes)
{
    mark_access((union pass){.word = (uintptr_t)ledger}, 0, address, bytes, KIND_WRITE, 0);
    if (address - BASE < SPACE)
        memset(touched + (address - BASE), true, bytes);
}

static size_t harvest(void)
{
    size_t count = 0;
    uint64_t *receipt = &mailbox.receipts[ledger->harvests % MOST_PENDING];
    harvest_ledger(ledger);
    was_partial = *receipt & RECEIPT_PARTIAL;
    for (; mailbox.taken < *receipt >> RECEIPT_SHIFT; mailbox.taken++)
        extents[count++] = extent_of(&mailbox.finds[mailbox.taken % MAILBOX_FINDS]);
    ledger->head.room = find_room(ledger);
    return extents_merge(extents, count);
}

/* Exact extents hold only touched bytes, and with the hulls they hold all. Returns how many extents there are. */
static size_t check_harvest(bool may_have_hulls)
{
    static bool covered[SPACE];
    memset(covered, false, sizeof covered);
    size_t count = harvest();
    for (const struct extent *extent = extents; extent < extents + count; extent++) {
        assert_true(may_have_hulls || !extent->is_hull);
        for (uint64_t row = 0; row < extent->height; row++) {
            uint64_t first = extent->address - BASE + row * extent->pitch;
            assert_true(first + extent->width <= SPACE);
            assert_true(extent->is_hull || !memchr(touched + first, false, extent->width));
            memset(covered + first, true, extent->width);
        }
    }
    for (size_t i = 0; i < SPACE; i++)
        if (touched[i] && !covered[i])
            fail_msg("byte %zu is lost", i);
    memset(touched, false, sizeof touched);
    assert_false(was_partial);
    return count;
}

static void touch_rows(unsigned bytes, uint64_t first, uint64_t width, uint64_t pitch, uint64_t height)
{
    for (uint64_t i = 0; i < width * height && (first + i / width * pitch + i % width + 1) * bytes <= SPACE; i++)
        touch(BASE + (first + i / width * pitch + i % width) * bytes, bytes);
}

TEST(widened_load_takes_the_smallest_aligned_block_around_it)
{
    static const unsigned cases[][4] = {{0, 12, 0, 16}, {4, 8, 0, 16}, {8, 8, 8, 8}, {4, 3, 4, 4}, {5, 1, 5, 1}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        uint64_t address = BASE + cases[i][0];
        unsigned bytes = cases[i][1];
        widen(&address, &bytes);
        assert_int_equal(address - BASE, cases[i][2]);
        assert_int_equal(bytes, cases[i][3]);
    }
}

TEST(rows_at_a_pitch_are_one_extent)
{
    for (int round = 0; round < 300; round++) {
        unsigned bytes = 1 << below(5);
        uint64_t first = below(100), width = 1 + below(round % 2 ? 4 : 3000),
                 pitch = width + below(round % 3 ? 4 : 3000);
        touch_rows(bytes, first, width, pitch, 1 + below((SPACE / bytes - first) / pitch));
        assert_int_equal(check_harvest(false), 1);
    }
}

TEST(mixed_shapes_keep_their_bytes)
{
    for (int round = 0; round < 300; round++) {
        for (uint64_t shapes = 1 + below(6); shapes > 0; shapes--) {
            uint64_t width = 1 + below(40);
            touch_rows(1 << below(5), below(9000), width, width + below(70), 1 + below(300));
        }
        check_harvest(false);
    }
}

TEST(scatter_past_the_limit_becomes_hulls)
{
    for (int i = 0; i < SPACE / 8; i++)
        touch(BASE + below(SPACE), 1);
    assert_int_equal(check_harvest(true), MOST_EXTENTS);
}

TEST(full_ledger_says_so_and_is_empty_afterwards)
{
    for (uint64_t tile = 0; tile < 2 * LEDGER_TILES; tile++)
        touch(BASE + SPACE + tile * TILE_BITS, 1);
    assert_true(harvest() > 0 && was_partial);
    touch_rows(4, 0, 10, 10, 1);
    assert_int_equal(check_harvest(false), 1);
}

TEST(marks_end_at_the_deadline_and_the_next_launch_has_its_own)
{
    touch(BASE + SPACE, 4);
    running_time_ns += LONGEST_WATCH_NS;
    touch(BASE + 2 * (uint64_t)SPACE, 4);
    assert_true(harvest() == 1 && extents[0].height == 1 && was_partial);
    touch_rows(4, 0, 10, 10, 1);
    assert_int_equal(check_harvest(false), 1);
}

TEST(crowded_mailbox_keeps_a_hull_of_every_tile)
{
    enum {
        TILES = 4000
    };
    for (uint64_t i = 0; i < 200 * TILES; i++)
        touch(BASE + SPACE + below((uint64_t)TILES * TILE_BITS), 1);
    size_t count = harvest();
    uint64_t covered = 0;
    for (size_t i = 0; i < count; i++)
        covered += extents[i].width * extents[i].height;
    assert_false(was_partial);
    assert_in_range(covered, TILES * TILE_BITS / 10 * 9, TILES * TILE_BITS);
}

static int open_ledger(void **state)
{
    (void)state;
    char *memory =
        mmap(NULL, sizeof *ledger + PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return -1;
    ledger = (struct ledger *)(((uintptr_t)memory + PAGE_BYTES - 1) / PAGE_BYTES * PAGE_BYTES);
    ledger->head = (struct ledger_head){&mailbox, NULL, MOST_FINDS};
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(widened_load_takes_the_smallest_aligned_block_around_it),
                                       cmocka_unit_test(rows_at_a_pitch_are_one_extent),
                                       cmocka_unit_test(mixed_shapes_keep_their_bytes),
                                       cmocka_unit_test(scatter_past_the_limit_becomes_hulls),
                                       cmocka_unit_test(full_ledger_says_so_and_is_empty_afterwards),
                                       cmocka_unit_test(marks_end_at_the_deadline_and_the_next_launch_has_its_own),
                                       cmocka_unit_test(crowded_mailbox_keeps_a_hull_of_every_tile)};
    return cmocka_run_group_tests(tests, open_ledger, NULL);
}
