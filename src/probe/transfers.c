/* Times transfers. A sample is several in a row, each to bytes of its own, so that every one is checked and none
 * finds its data in a cache. They are queued behind a gate, which keeps the cost of the calls out. */
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>

#include "base/statistics.h"
#include "base/units.h"
#include "probe/rig.h"

enum {
    MOST_IN_SAMPLE = 32,
    FEWEST_SAMPLES = 3,
    HEADLINE_SAMPLES = 21,
    GATE_PATIENCE_NS = 200 * 1000 * 1000,
    CHASE_STEPS = 1024,
    HOST_CHASE_STRIDE = 2048
};

struct sample {
    const struct flow *flow;
    enum probe_method method;
    size_t offset, bytes, count;
    struct rig rig; /* A thread's own, for its failure. */
    atomic_int *arrived;
    int64_t duration_ns;
};

static void queue_transfers(struct rig *rig, const struct sample *sample)
{
    const struct flow *flow = sample->flow;
    struct card *from = flow->source->card, *to = flow->target->card;
    uint64_t bytes = sample->bytes, tiles = bytes / (PROBE_THREADS * COPY_UNROLL * 16);
    bool is_local = from == to && flow->source->memory == IN_DEVICE && flow->target->memory == IN_DEVICE;
    /* One block for each multiprocessor fills a link, and leaves room for the other direction. */
    unsigned blocks = !tiles     ? bytes / sizeof(uint32_t) / PROBE_THREADS + 1
                      : is_local ? tiles
                                 : smaller(tiles, flow->card->multiprocessors);
    for (size_t i = 0; i < sample->count; i++) {
        CUdeviceptr source = flow->source->address + sample->offset + i * bytes,
                    target = flow->target->address + sample->offset + i * bytes;
        if (sample->method == BY_KERNEL)
            LAUNCH(rig, flow->card->copy, blocks, PROBE_THREADS, flow->lane->stream, &target, &source, &bytes);
        else if (from != to)
            ATTEMPT(rig, copy_to_peer, target, to->context, source, from->context, bytes, flow->lane->stream);
        else
            ATTEMPT(rig, copy, target, source, bytes, flow->lane->stream);
    }
}

static void close_gate(struct rig *rig, struct card *card, CUstream stream)
{
    struct gate *gate = &card->mailbox->gate;
    *gate = (struct gate){0};
    ATTEMPT(rig, set_context, card->context);
    LAUNCH(rig, card->gate_kernel, 1, 1, stream, &gate, &(uint64_t){GATE_PATIENCE_NS});
}

static void open_gate(struct card *card)
{
    __atomic_store_n(&card->mailbox->gate.is_open, true, __ATOMIC_SEQ_CST);
}

static int64_t await_lane(struct rig *rig, const struct lane *lane)
{
    float ms = 0;
    ATTEMPT(rig, await_event, lane->ended);
    ATTEMPT(rig, elapsed, &ms, lane->begun, lane->ended);
    return llround((double)ms * NS_PER_MS);
}

static int64_t time_on_gpu(struct rig *rig, const struct sample *samples, int count, bool is_gated)
{
    const struct flow *first = samples->flow;
    if (is_gated)
        close_gate(rig, first->card, first->lane->stream);
    for (const struct sample *sample = samples; sample < samples + count; sample++) {
        const struct lane *lane = sample->flow->lane;
        ATTEMPT(rig, set_context, sample->flow->card->context);
        if (sample > samples)
            ATTEMPT(rig, stream_wait, lane->stream, first->lane->begun, 0);
        ATTEMPT(rig, record, lane->begun, lane->stream);
        queue_transfers(rig, sample);
        ATTEMPT(rig, record, lane->ended, lane->stream);
    }
    open_gate(first->card);
    int64_t longest_ns = 0;
    for (const struct sample *sample = samples; sample < samples + count; sample++)
        longest_ns = greater(longest_ns, await_lane(rig, sample->flow->lane));
    return longest_ns;
}

static void *run_blocking(void *data)
{
    struct sample *sample = data;
    ATTEMPT(&sample->rig, set_context, sample->flow->card->context);
    for (--*sample->arrived; *sample->arrived > 0;)
        sched_yield();
    int64_t start_ns = now_ns();
    queue_transfers(&sample->rig, sample);
    ATTEMPT(&sample->rig, await_stream, sample->flow->lane->stream);
    sample->duration_ns = now_ns() - start_ns;
    return NULL;
}

/* The host takes part in a pageable copy, so it gets no gate, and each direction needs a thread. */
static int64_t time_on_host(struct rig *rig, struct sample *samples, int count)
{
    atomic_int arrived = count;
    pthread_t second;
    for (int i = 0; i < count; i++)
        samples[i].arrived = &arrived;
    if (count > 1 && pthread_create(&second, NULL, run_blocking, &samples[1])) {
        rig_note(rig, CUDA_ERROR_OUT_OF_MEMORY, "a second thread");
        return 0;
    }
    run_blocking(samples);
    if (count > 1)
        pthread_join(second, NULL);
    for (int i = 0; i < count && !rig->failure; i++)
        rig_note(rig, samples[i].rig.failure, samples[i].rig.failed_call);
    return greater(samples->duration_ns, samples[count - 1].duration_ns);
}

/* Samples go round the whole of both buffers. */
static struct sample next_sample(const struct flow *flow, enum probe_method method, size_t bytes, size_t count)
{
    size_t room = smaller(flow->source->bytes, flow->target->bytes), whole = bytes * count;
    size_t offset = (flow->source->next_offset + whole - 1) / whole * whole;
    offset = offset + whole <= room ? offset : 0;
    flow->source->next_offset = offset + whole + 4096;
    return (struct sample){flow, method, offset, bytes, count};
}

struct series series_of(struct rig *rig, struct measurement_row row, const struct flow *flows, int count)
{
    /* The largest host sizes take most of a probe's time. The smaller ones before them are their warm-up. */
    bool is_large = row.memory != IN_DEVICE && (size_t)row.bytes >= 256 * MIB;
    bool is_headline = row.memory == IN_PINNED && row.method == BY_ENGINE && count == 1;
    int wanted = !is_large ? rig_sample_count(rig) : is_headline ? HEADLINE_SAMPLES : FEWEST_SAMPLES;
    return (struct series){row, flows, count, wanted, is_large};
}

static bool wants_more(const struct series *series, int due)
{
    return (!series->is_warm || arrlen(series->durations) < due) && !series->rig.failure && !series->wrong_words;
}

static void take_sample(struct series *series)
{
    struct rig *rig = &series->rig;
    struct measurement_row *row = &series->row;
    const struct flow *flows = series->flows;
    size_t bytes = row->bytes, room = smaller(flows->source->bytes, flows->target->bytes);
    size_t enough = row->memory == IN_DEVICE ? 512 * MIB : row->memory == IN_PAGEABLE ? 4 * MIB : 32 * MIB;
    size_t in_sample = smaller(MOST_IN_SAMPLE, bytes < enough ? smaller(enough, room) / bytes : 1);
    /* The warm-up has no gate: a first use may make the driver wait for the GPU. */
    bool is_gated = series->is_warm && !row->problem && row->memory != IN_PAGEABLE;
    struct sample samples[2];
    samples[0] = next_sample(flows, row->method, bytes, in_sample);
    for (int i = 1; i < series->count; i++)
        samples[i] = next_sample(&flows[i], row->method, bytes, in_sample);
    int64_t duration_ns = row->memory == IN_PAGEABLE ? time_on_host(rig, samples, series->count)
                                                     : time_on_gpu(rig, samples, series->count, is_gated);
    for (int i = 0; i < series->count; i++)
        series->wrong_words +=
            buffer_check(rig, flows[i].target, flows[i].source, samples[i].offset, bytes * in_sample);
    if (is_gated && flows->card->mailbox->gate.timed_out)
        row->problem = "the calls wait for the GPU, so their cost is included";
    else if (series->is_warm)
        arrput(series->durations, duration_ns / (int64_t)in_sample);
    series->is_warm = true;
}

static void show_progress(struct rig *rig, const struct series *series)
{
    const struct measurement_row *row = &series->row;
    if (row->peer < 0)
        rig_progress(rig, "device %d: %s, %s, %s, %s", series->flows->card->ordinal,
                     word_name(&probe_test_words, row->test), word_name(&probe_memory_words, row->memory),
                     word_name(&probe_method_words, row->method), format_bytes(row->bytes).text);
}

static void add_series(struct rig *rig, const struct series *series)
{
    rig_note(rig, series->rig.failure, series->rig.failed_call);
    rig_add(rig, series->row, series->durations, series->wrong_words);
}

/* A link's speed moves by 8% in spells that would cover all the samples of a figure, were they taken in a row. */
void measure_in_rounds(struct rig *rig, struct series *all, size_t count)
{
    int rounds = 1;
    const struct series *first_to_fail = NULL;
    for (struct series *series = all; series < all + count; series++) {
        rounds = (int)greater(rounds, series->wanted);
        series->rig = *rig;
        rig->failure = CUDA_SUCCESS;
    }
    for (int round = 0; round <= rounds; round++)
        for (struct series *series = all; series < all + count; series++) {
            int stagger = (int)(series - all) % rounds; /* So that the rounds are about equally long. */
            /* A small transfer's time is mostly latency, which the others would disturb by cooling the caches. */
            int due =
                (size_t)series->row.bytes < MIB ? series->wanted : (round * series->wanted + stagger) / rounds;
            if (wants_more(series, due))
                show_progress(rig, series);
            while (wants_more(series, due))
                take_sample(series);
            if (!first_to_fail && series->rig.failure)
                first_to_fail = series;
        }
    /* A fault fails all later work too, so the cause's row goes before those of its victims. */
    if (first_to_fail)
        add_series(rig, first_to_fail);
    for (const struct series *series = all; series < all + count; series++)
        if (series != first_to_fail)
            add_series(rig, series);
}

void measure_flows(struct rig *rig, struct measurement_row row, const struct flow *flows, int count)
{
    struct series series = series_of(rig, row, flows, count);
    measure_in_rounds(rig, &series, 1);
}

void measure_reads(struct rig *rig, struct measurement_row row, struct card *card, const struct buffer *buffer)
{
    const struct lane *lane = card->lanes;
    CUdeviceptr address = buffer->address;
    uint64_t stride_bytes = buffer->memory == IN_DEVICE ? buffer->bytes / CHASE_STEPS
                                                        : smaller(HOST_CHASE_STRIDE, buffer->bytes / CHASE_STEPS);
    uint64_t stride = stride_bytes / sizeof(uint32_t), steps = CHASE_STEPS, seed = buffer->seed, wrong_words = 0;
    int64_t *durations = NULL;
    ATTEMPT(rig, set_context, card->context);
    for (int i = 0; i <= rig_sample_count(rig) && !rig->failure; i++) {
        uint64_t first = i * stride / (rig_sample_count(rig) + 1); /* Other cache lines each time. */
        if (i)
            close_gate(rig, card, lane->stream);
        ATTEMPT(rig, record, lane->begun, lane->stream);
        LAUNCH(rig, card->chase, 1, 1, lane->stream, &address, &first, &stride, &steps, &seed, &card->wrong_words);
        ATTEMPT(rig, record, lane->ended, lane->stream);
        open_gate(card);
        int64_t duration_ns = await_lane(rig, lane);
        wrong_words += card_take_wrong_words(rig, card);
        if (i)
            arrput(durations, duration_ns / CHASE_STEPS);
    }
    row.bytes = sizeof(uint32_t);
    rig_add(rig, row, durations, wrong_words);
}
