/* mark.h - what a patched kernel does before each access to global memory. Every instruction here is paid for at
 * each of them, and so is every register that has to be saved. */
#pragma once

#include "ledger.h"
#include "warp.h"

DEVICE struct ledger *ledger_of(union pass pass)
{
    struct ledger *ledger = (struct ledger *)(pass.word >> PAGE_SHIFT << PAGE_SHIFT);
    is_global(ledger);
    return ledger;
}

DEVICE union tile_key key_of(uint64_t address, unsigned size_shift, unsigned kind)
{
    uint32_t low = ((uint32_t)address & ~0u << TILE_SHIFT << size_shift) | 1 << 7 | kind << 3 | size_shift;
    union tile_key key = {.word = ((address | (uint64_t)grid_number() << ADDRESS_BITS) >> 32 << 32) | low};
    return key;
}

DEVICE void announce(union pass pass, unsigned slot, uint64_t address, union tile_key key)
{
    struct ledger *ledger = ledger_of(pass);
    struct attempt *attempt = &ledger->head.mailbox->attempts[slot];
    attempt->address = address;
    attempt->serial = ledger->harvests + 1;
    attempt->node = key.as.node;
    attempt->kind = key.as.kind;
    attempt->size_shift = key.as.size_shift;
    publish_to_host();
}

/* A warp that finds a tile goes straight on to its access, so a page is announced before its first tile appears. */
DEVICE void announce_if_new(union pass pass, uint64_t address, union tile_key key)
{
    uint32_t page = (uint32_t)(address >> PAGE_SHIFT),
             stamp = (page / KNOWN_PAGES << EPOCH_BITS | pass.as.epoch % (1u << EPOCH_BITS)) + 1;
    if (fresh(ledger_of(pass)->known_pages[page % KNOWN_PAGES]) != stamp) {
        announce(pass, page % ATTEMPT_SLOTS, address, key);
        fresh(ledger_of(pass)->known_pages[page % KNOWN_PAGES]) = stamp;
    }
}

/* Returns the spare tile if the ledger is full. */
DEVICE unsigned claim_tile(struct ledger *ledger, union tile_key key, unsigned slot)
{
    for (unsigned end = slot + (ledger->overflowed ? 2 : MOST_PROBES); slot < end; slot++) {
        uint64_t holder = fresh(ledger->keys[slot]);
        if (!holder && !(holder = claim_if_zero(&ledger->keys[slot], key.word)))
            ledger->used_slots[add_atomically(&ledger->tile_count, 1)] = slot;
        if (!holder || holder == key.word)
            return slot;
    }
    ledger->overflowed = true;
    return SPARE_TILE;
}

/* Neighbouring lanes mostly touch neighbouring elements, or the same one. The first of such a run marks it all. */
DEVICE void mark_together(struct ledger *ledger, unsigned bit)
{
    unsigned lanes = active_lanes(), lane = lane_index();
    unsigned step = bit - value_of_lane(lanes, bit, lane - 1);
    bool has_neighbour = lanes << 1 >> lane & 1, follows = has_neighbour & (step == 1) & (bit % 32 != 0);
    unsigned followers = lanes_where(lanes, follows) >> lane >> 1, run = followers ^ (followers + 1);
    if (!follows & !(has_neighbour & (step == 0) & (run == 1)))
        or_atomically((uint32_t *)ledger->tiles + bit / 32, run << bit % 32);
}

DEVICE bool is_flagged(union pass pass, uint64_t pc)
{
    if (pass.as.flagging == ALL_FLAGGED)
        return true;
    const struct code_map *map = ledger_of(pass)->head.code_map;
    is_global(map);
    unsigned instruction = (uint32_t)pc >> INSTRUCTION_SHIFT;
    return map->bits[instruction % MAPPED_INSTRUCTIONS / 32] >> instruction % 32 & 1;
}

/* Marks can make a kernel many times slower, so those of a long one end. The store of a value that is already
 * there renews this multiprocessor's cached copy. */
DEVICE bool is_past_deadline(struct ledger *ledger)
{
    uint64_t deadline_ns = ledger->deadline_ns, now_ns = gpu_time_ns();
    if (now_ns < deadline_ns)
        return false;
    if (!deadline_ns) {
        deadline_ns = claim_if_zero(&ledger->deadline_ns, now_ns + LONGEST_WATCH_NS);
        ledger->deadline_ns = deadline_ns ? deadline_ns : now_ns + LONGEST_WATCH_NS;
        return false;
    }
    if (!ledger->is_too_slow)
        ledger->is_too_slow = true;
    return true;
}

/* `bytes` is a power of two. `flagged_kind` is added to `kind` where the code map flags the instruction. */
DEVICE void mark_access(union pass pass, uint64_t pc, uint64_t address, unsigned bytes, unsigned kind,
                        unsigned flagged_kind)
{
    struct ledger *ledger = ledger_of(pass);
    if (is_past_deadline(ledger))
        return;
    if (pass.as.flagging && flagged_kind && is_flagged(pass, pc))
        kind |= flagged_kind;
    unsigned size_shift = highest_bit(bytes);
    union tile_key key = key_of(address, size_shift, kind);
    if ((uint32_t)(address >> ADDRESS_BITS) | ((uint32_t)address & (bytes - 1))) {
        announce(pass, ATTEMPT_SLOTS, address, key);
        ledger->overflowed = true;
        return;
    }
    /* A key is written once while a kernel runs, so a cached one is either right or missing. */
    unsigned slot = (unsigned)(key.word * UINT64_C(0x9e3779b97f4a7c15) >> (64 - HASH_BITS));
    if (ledger->keys[slot] != key.word && fresh(ledger->keys[slot]) != key.word) {
        announce_if_new(pass, address, key);
        slot = claim_tile(ledger, key, slot);
    }
    mark_together(ledger, slot << TILE_SHIFT | ((uint32_t)address >> key.as.size_shift) % TILE_BITS);
}

/* The compiler has widened this load over bytes that it then drops, and which they are is not told reliably. */
DEVICE void widen(uint64_t *address, unsigned *bytes)
{
    *bytes = 1u << highest_bit(((uint32_t)*address ^ ((uint32_t)*address + *bytes - 1)) << 1 | 1);
    *address &= ~(uint64_t)(*bytes - 1);
}
