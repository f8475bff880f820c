/* ledger.h - where the GPU writes down what kernels touch. The host and the device code share this layout.
 *
 * A patched kernel sets one bit for each access, in a tile of the ledger that its launch was lent. A tile stands
 * for TILE_BITS aligned accesses of one size and kind. The harvest kernel follows in the same stream: it turns the
 * tiles into findings in the ledger's mailbox, which is pinned host memory, and leaves the ledger empty. */
#pragma once

#include <stdint.h>

enum {
    TILE_SHIFT = 13,
    TILE_BITS = 1 << TILE_SHIFT,
    TILE_WORDS = TILE_BITS / 64,
    HASH_BITS = 16,
    MOST_PROBES = 64,
    LEDGER_TILES = (1 << HASH_BITS) + MOST_PROBES,
    SPARE_TILE = LEDGER_TILES, /* Takes the marks that have no place, and is never read. */
    PAGE_SHIFT = 21, /* Device memory is mapped in pages of this size, so a fault is a matter of the page. */
    KNOWN_PAGES = 8192,
    ATTEMPT_SLOTS = 1024,
    MOST_FINDS = 2 << HASH_BITS, /* Of one harvest. */
    MAILBOX_FINDS = 2 * MOST_FINDS,
    MOST_PENDING = 4096,
    ADDRESS_BITS = 49,
    NODE_BITS = 64 - ADDRESS_BITS,
    EPOCH_BITS = 11,
    INSTRUCTION_SHIFT = 4,
    MAPPED_INSTRUCTIONS = 1 << 23,
    LONGEST_WATCH_NS = 1000 * 1000 * 1000, /* From a launch's first access. */
    HARVEST_BLOCKS = 128,
    HARVEST_THREADS = 128,
};

/* An access's kind: one of the first three, perhaps with the other two. They are numbered as enum access is. */
enum {
    KIND_READ,
    KIND_WRITE,
    KIND_ATOMIC,
    KIND_POLL = 4,
    KIND_HULL = 8,
};

/* The one word that a launch can be given. The kernels of a graph may all get the last one's, so they are told
 * apart by their grid numbers. */
union pass {
    struct {
        uint64_t flagging : 2;
        uint64_t epoch : PAGE_SHIFT - 2; /* Changes when memory is freed. */
        uint64_t ledger_page : 64 - PAGE_SHIFT;
    } as;
    uint64_t word;
};

/* Each is safe in place of those before it. */
enum flagging {
    NONE_FLAGGED,
    SOME_FLAGGED,
    ALL_FLAGGED,
};

/* Flags, by address, the loads and atomics that can wait for another kernel's write, and the asynchronous copies
 * that may read less than their size. Addresses wrap around, which can only flag too much. */
struct code_map {
    uint32_t bits[MAPPED_INSTRUCTIONS / 32];
};

/* `height` rows of `width` bytes. */
struct find {
    uint64_t address;
    uint32_t width, pitch, height;
    uint16_t node, kind; /* A node is the low bits of a grid number. */
} __attribute__((aligned(8)));

/* An access that may fault. Device memory is lost with the context, so it is announced before it is made. */
struct attempt {
    uint64_t address;
    uint32_t serial; /* Of the launch, among its ledger's, from 1. */
    uint16_t node;
    uint8_t kind, size_shift;
} __attribute__((aligned(16)));

enum {
    RECEIPT_READY = 1,
    RECEIPT_PARTIAL = 2,
    RECEIPT_TOO_SLOW = 4,
    RECEIPT_SHIFT = 3
};

struct mailbox {
    uint64_t taken;                  /* How many finds the host has read. */
    uint64_t receipts[MOST_PENDING]; /* For each harvest, flags and how many finds there have been by its end. */
    struct attempt attempts[ATTEMPT_SLOTS + 1]; /* The last is for an address that no access may have. */
    struct find finds[MAILBOX_FINDS];
};

/* The host fills this in, and zeroes the rest of the ledger. */
struct ledger_head {
    struct mailbox *mailbox;
    const struct code_map *code_map;
    uint64_t room; /* In the mailbox, for the next harvest. */
};

struct ledger {
    struct ledger_head head;
    uint64_t posted, taken;
    uint64_t deadline_ns; /* 0 before the launch's first access. */
    uint32_t harvests, overflowed, is_too_slow, tile_count, find_count, blocks_done;
    uint32_t known_pages[KNOWN_PAGES];
    uint64_t keys[LEDGER_TILES]; /* A hash table; 0 is free. */
    uint32_t used_slots[LEDGER_TILES];
    uint64_t tiles[LEDGER_TILES + 1][TILE_WORDS] __attribute__((aligned(128)));
};

union tile_key {
    struct {
        uint64_t size_shift : 3, kind : 4, in_use : TILE_SHIFT - 7;
        uint64_t start : ADDRESS_BITS - TILE_SHIFT; /* The address's upper bits. */
        uint64_t node : NODE_BITS;
    } as;
    uint64_t word;
};
