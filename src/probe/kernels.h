/* kernels.h - what the probe's kernels and its host side agree on. */
#pragma once

#include <stdint.h>

enum {
    PROBE_THREADS = 512,
    COPY_UNROLL = 8 /* Loads that each thread has in flight. */
};

/* In pinned memory. */
struct gate {
    uint32_t is_open, timed_out;
};

/* A source buffer holds this in each word, and a target holds 0 until it is written. */
#define PATTERN(seed, word) ((uint32_t)(word)*0x9e3779b1u + (uint32_t)(seed))
