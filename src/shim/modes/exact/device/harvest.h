/* harvest.h - empties a ledger into its mailbox. Each warp takes whole tiles, and describes each as rows at a
 * pitch. */
#pragma once

#include "ledger.h"
#include "warp.h"

enum {
    MOST_PAUSES = 2500
};

/* What first_difference() compares a tile with. A positive number is the tile itself, so many bits earlier. */
enum {
    ALL_CLEAR = 0,
    ALL_SET = -1
};

/* The 64 bits from `first` on, which may lie before the tile. */
DEVICE uint64_t bits_from(const uint64_t *tile, int first)
{
    int word = first >> 6, shift = first & 63;
    uint64_t low = word >= 0 ? tile[word] >> shift : 0;
    return shift && word >= -1 ? low | tile[word + 1] << (64 - shift) : low;
}

/* The first bit at or after `from` that differs; TILE_BITS if none does. */
DEVICE int first_difference(const uint64_t *tile, int from, int reference)
{
    for (int first = from / 64; first < TILE_WORDS; first += LANES) {
        int word = first + (int)lane_index();
        uint64_t differs = 0;
        if (word < TILE_WORDS)
            differs = tile[word] ^
                      (reference > 0 ? bits_from(tile, word * 64 - reference) : (uint64_t)(int64_t)reference);
        if (word == from / 64)
            differs &= ~UINT64_C(0) << from % 64;
        unsigned lanes = lanes_where(ALL_LANES, differs != 0);
        if (lanes)
            return (first + lowest_bit(lanes)) * 64 +
                   lowest_bit_64(value_of_lane(ALL_LANES, differs, lowest_bit(lanes)));
    }
    return TILE_BITS;
}

/* Returns how many finds came before this one. */
DEVICE unsigned post(struct ledger *ledger, union tile_key key, int start, int width, int pitch, int height,
                     unsigned hull)
{
    unsigned place = 0, shift = key.as.size_shift;
    if (!lane_index() && (place = add_atomically(&ledger->find_count, 1)) < ledger->head.room) {
        struct find find = {((uint64_t)key.as.start << TILE_SHIFT) + (start << shift),
                            (uint32_t)width << shift,
                            (uint32_t)pitch << shift,
                            (uint32_t)height,
                            (uint16_t)key.as.node,
                            (uint16_t)(key.as.kind | hull)};
        ledger->head.mailbox->finds[(ledger->posted + place) % MAILBOX_FINDS] = find;
    }
    return value_of_lane(ALL_LANES, place, 0);
}

DEVICE int end_of_bits(const uint64_t *tile)
{
    int word = TILE_WORDS - 1, bit = 63;
    while (!tile[word])
        word--;
    while (!(tile[word] >> bit))
        bit--;
    return word * 64 + bit + 1;
}

/* The mailbox keeps a place for every tile. Once the other places have gone, the rest of a tile is a hull. */
DEVICE void describe_tile(struct ledger *ledger, union tile_key key, const uint64_t *tile)
{
    unsigned spare = MOST_FINDS - ledger->tile_count - 2 * warp_count();
    bool is_first = true, is_crowded = false;
    for (int start = first_difference(tile, 0, ALL_CLEAR); start < TILE_BITS;) {
        int end = first_difference(tile, start, ALL_SET), next = first_difference(tile, end, ALL_CLEAR);
        int pitch = next - start, height = 1;
        if (next < TILE_BITS) {
            /* A row counts if the gap after it repeats too: a row that goes on is another shape's. */
            height += (first_difference(tile, next, pitch) - end - 1) / pitch;
            next = first_difference(tile, end + (height - 1) * pitch, ALL_CLEAR);
        }
        if (is_first && next < TILE_BITS)
            is_crowded = value_of_lane(ALL_LANES, fresh(ledger->find_count), 0) >= spare;
        if (next < TILE_BITS && is_crowded) {
            post(ledger, key, start, end_of_bits(tile) - start, 0, 1, KIND_HULL);
            return;
        }
        is_crowded = post(ledger, key, start, end - start, height > 1 ? pitch : 0, height, 0) >= spare;
        is_first = false;
        start = next;
    }
}

/* The host reads as fast as it can, and no program waits for it: the pause is bounded. */
DEVICE uint64_t find_room(struct ledger *ledger)
{
    for (int pauses = 0; ledger->posted - ledger->taken > MAILBOX_FINDS - MOST_FINDS; pauses++) {
        if (pauses == MOST_PAUSES)
            return MAILBOX_FINDS - (ledger->posted - ledger->taken);
        if (pauses)
            pause_briefly();
        ledger->taken = fresh(ledger->head.mailbox->taken);
    }
    return MOST_FINDS;
}

DEVICE void send_receipt(struct ledger *ledger)
{
    uint64_t count = fresh(ledger->find_count), room = ledger->head.room;
    unsigned flags = RECEIPT_READY | (ledger->overflowed || count > room ? RECEIPT_PARTIAL : 0) |
                     (ledger->is_too_slow ? RECEIPT_PARTIAL | RECEIPT_TOO_SLOW : 0);
    ledger->posted += count < room ? count : room;
    publish_to_host();
    uint64_t slot = ledger->harvests++ % MOST_PENDING;
    fresh(ledger->head.mailbox->receipts[slot]) = ledger->posted << RECEIPT_SHIFT | flags;
    ledger->deadline_ns = 0;
    ledger->overflowed = ledger->is_too_slow = ledger->tile_count = ledger->find_count = 0;
    ledger->head.room = find_room(ledger);
}

DEVICE void harvest_ledger(struct ledger *ledger)
{
    /* Most kernels leave few tiles. A late block may find the count reset, and then too it is not needed. */
    unsigned tile_count = ledger->tile_count, blocks = tile_count / warps_in_block() + 1;
    blocks = blocks < block_count() ? blocks : block_count();
    if (block_index() >= blocks)
        return;
    for (unsigned i = warp_index(); i < tile_count; i += warp_count()) {
        unsigned slot = ledger->used_slots[i];
        union tile_key key = {.word = ledger->keys[slot]};
        describe_tile(ledger, key, ledger->tiles[slot]);
        join_lanes();
        for (unsigned word = lane_index(); word < TILE_WORDS; word += LANES)
            ledger->tiles[slot][word] = 0;
        ledger->keys[slot] = 0;
    }
    if (is_last_of(blocks, &ledger->blocks_done))
        send_receipt(ledger);
}
