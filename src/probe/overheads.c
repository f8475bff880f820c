/* What the host pays: to pin memory, to launch, and to wait. */
#include <sys/mman.h>

#include "base/units.h"
#include "probe/rig.h"

enum {
    CALLS_IN_SAMPLE = 200 /* Too few to fill a queue. */
};

static int64_t time_calls(struct rig *rig, struct card *card, enum probe_test test)
{
    const struct lane *lane = card->lanes;
    int64_t start_ns = now_ns();
    for (int i = 0; i < CALLS_IN_SAMPLE; i++) {
        if (test == TEST_EVENT_ROUND_TRIP) {
            ATTEMPT(rig, record, lane->ended, lane->stream);
            ATTEMPT(rig, await_event, lane->ended);
            continue;
        }
        LAUNCH(rig, card->nothing, 1, 1, lane->stream, NULL);
        if (test == TEST_LAUNCH_ROUND_TRIP)
            ATTEMPT(rig, await_stream, lane->stream);
    }
    int64_t duration_ns = now_ns() - start_ns;
    ATTEMPT(rig, await_stream, lane->stream);
    return duration_ns / CALLS_IN_SAMPLE;
}

/* The pages to register exist already, as a buffer's would. */
static int64_t time_pinning(struct rig *rig, enum probe_test test, size_t bytes)
{
    void *pages = NULL;
    if (test == TEST_PIN_REGISTER &&
        (pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0)) ==
            MAP_FAILED)
        return rig_note(rig, CUDA_ERROR_OUT_OF_MEMORY, "allocate on the host");
    int64_t start_ns = now_ns();
    if (test == TEST_PIN_REGISTER)
        ATTEMPT(rig, register_pages, pages, bytes, 0);
    else
        ATTEMPT(rig, allocate_pinned, &pages, bytes, 0);
    int64_t duration_ns = now_ns() - start_ns;
    if (test == TEST_PIN_REGISTER) {
        ATTEMPT(rig, unregister_pages, pages);
        munmap(pages, bytes);
    } else {
        ATTEMPT(rig, free_pinned, pages);
    }
    return duration_ns;
}

static void measure(struct rig *rig, struct card *card, enum probe_test test, size_t bytes)
{
    int64_t *durations = NULL;
    int wanted = bytes >= 16 * MIB ? 3 : rig_sample_count(rig);
    rig_progress(rig, "device %d: %s", card->ordinal, word_name(&probe_test_words, test));
    ATTEMPT(rig, set_context, card->context);
    for (int i = 0; i <= wanted && !rig->failure; i++) {
        int64_t duration_ns = bytes ? time_pinning(rig, test, bytes) : time_calls(rig, card, test);
        if (i)
            arrput(durations, duration_ns);
    }
    rig_add(rig,
            (struct measurement_row){
                .test = test, card->position, -1, bytes ? IN_PINNED : IN_DEVICE, BY_CALL, .bytes = (int64_t)bytes},
            durations, 0);
}

void measure_overheads(struct rig *rig, struct card *card)
{
    size_t largest = host_bytes_within(card, rig->options->is_quick ? 16 * MIB : 256 * MIB);
    for (enum probe_test test = TEST_PIN_ALLOCATE; test <= TEST_PIN_REGISTER; test++)
        for (size_t bytes = 4096; bytes <= largest; bytes *= 16)
            measure(rig, card, test, bytes);
    for (enum probe_test test = TEST_LAUNCH_CALL; test <= TEST_EVENT_ROUND_TRIP; test++)
        measure(rig, card, test, 0);
}
