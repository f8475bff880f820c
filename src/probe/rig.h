/* rig.h - the probe's own state, shared by its files. */
#pragma once

#include "probe/cuda_api.h"
#include "probe/kernels.h"
#include "probe/probe.h"

#define MIB ((size_t)1 << 20)

struct buffer {
    struct card *card; /* Whose kernels fill and check it. */
    enum probe_memory memory;
    CUdeviceptr address;
    size_t bytes, next_offset;
    uint32_t seed; /* Of a source. */
};

struct lane {
    CUstream stream;
    CUevent begun, ended;
};

/* A context of the probe's own, on one device. */
struct card {
    int position, ordinal, multiprocessors;
    const char *pci;
    CUcontext context;
    CUfunction nothing, gate_kernel, fill, check, copy, chase;
    struct lane lanes[2];
    struct {
        struct gate gate;
        uint64_t wrong_words;
    } * mailbox; /* Pinned. */
    CUdeviceptr wrong_words;
    struct buffer source, target;
};

struct rig {
    struct probe_results *results;
    const struct probe_options *options;
    struct card *cards;
    uint32_t seeds;
    /* The first failure of the measurement at hand. Calls after it are skipped. */
    CUresult failure;
    const char *failed_call;
};

/* Returns whether this call and all before it went through. */
#define ATTEMPT(rig, call, ...) ({ !(rig)->failure &&rig_note(rig, cuda.call(__VA_ARGS__), #call); })
#define LAUNCH(rig, kernel, blocks, threads, stream, ...) \
    ATTEMPT(rig, launch, kernel, blocks, 1, 1, threads, 1, 1, 0, stream, (void *[]){__VA_ARGS__}, NULL)

/* One direction of a transfer. */
struct flow {
    struct card *card; /* That is given the work. */
    const struct lane *lane;
    struct buffer *source, *target;
};

/* The samples of one figure. */
struct series {
    struct measurement_row row;
    const struct flow *flows;
    int count, wanted; /* Of flows, and of samples. */
    bool is_warm;
    struct rig rig; /* Its own, for its failure. */
    int64_t *durations;
    uint64_t wrong_words;
};

/* probe.c */
bool rig_note(struct rig *rig, CUresult result, const char *call);
/* Returns the failure in words, or NULL, and forgets it. */
const char *rig_take_failure(struct rig *rig);
void rig_progress(struct rig *rig, const char *format, ...) PRINTF_LIKE(2, 3);
/* Adds the row with the median and the spread of `samples`, an stb_ds array that it frees, or else with the
 * failure. */
void rig_add(struct rig *rig, struct measurement_row row, int64_t *samples, uint64_t wrong_words);
int rig_sample_count(const struct rig *rig);

/* card.c. Returns false, with the failure noted. */
bool card_open(struct rig *rig, struct card *card);
void card_close(struct card *card);
/* Moves this thread to the CPUs near the card, or back with NULL. Returns whether that narrowed its choice. */
bool move_thread_near(const struct card *card);

/* buffers.c */
void buffer_fill(struct rig *rig, struct buffer *source);
void buffer_clear(struct rig *rig, struct buffer *target);
/* Returns the number of wrong words, and clears them all. */
uint64_t buffer_check(struct rig *rig, const struct buffer *target, const struct buffer *source, size_t offset,
                      size_t bytes);
/* What the card's kernels have counted since it was last asked. */
uint64_t card_take_wrong_words(struct rig *rig, struct card *card);

/* transfers.c. These take the test, the devices, the method and the size from `row`. */
struct series series_of(struct rig *rig, struct measurement_row row, const struct flow *flows, int count);
/* Adds a row for each. Their samples take turns. */
void measure_in_rounds(struct rig *rig, struct series *all, size_t count);
void measure_flows(struct rig *rig, struct measurement_row row, const struct flow *flows, int count);
/* The latency of the card's loads from the buffer, which is a source. */
void measure_reads(struct rig *rig, struct measurement_row row, struct card *card, const struct buffer *buffer);

/* host_link.c, overheads.c, peers.c */
/* The size of a host buffer, such that two take at most a quarter of the memory that is left. */
size_t host_bytes_within(const struct card *card, size_t wanted);
void measure_host_link(struct rig *rig, struct card *card);
void measure_overheads(struct rig *rig, struct card *card);
void measure_pair(struct rig *rig, struct card *from, struct card *to);

static inline size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* The largest power of two that is at most either. */
static inline size_t size_within(size_t wanted, size_t room)
{
    while (wanted > room)
        wanted /= 2;
    return wanted;
}
