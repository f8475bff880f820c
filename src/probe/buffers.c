/* Fills sources and checks targets. Kernels do it wherever they can: the CPU reads write-combined memory very
 * slowly. */
#include "probe/rig.h"

enum {
    BLOCKS_PER_MULTIPROCESSOR = 4
};

static unsigned blocks_for(const struct card *card, uint64_t words)
{
    return smaller(words / PROBE_THREADS + 1, (size_t)card->multiprocessors * BLOCKS_PER_MULTIPROCESSOR);
}

void buffer_fill(struct rig *rig, struct buffer *source)
{
    struct card *card = source->card;
    uint64_t count = source->bytes / sizeof(uint32_t), seed = source->seed = ++rig->seeds * 0x10001u;
    if (source->memory == IN_PAGEABLE) {
        for (uint64_t i = 0; i < count; i++)
            ((uint32_t *)source->address)[i] = PATTERN(seed, i);
        return;
    }
    ATTEMPT(rig, set_context, card->context);
    LAUNCH(rig, card->fill, blocks_for(card, count), PROBE_THREADS, card->lanes->stream, &source->address, &count,
           &seed);
    ATTEMPT(rig, await_stream, card->lanes->stream);
}

void buffer_clear(struct rig *rig, struct buffer *target)
{
    if (target->memory == IN_PAGEABLE) {
        memset((void *)target->address, 0, target->bytes);
        return;
    }
    ATTEMPT(rig, set_context, target->card->context);
    ATTEMPT(rig, set_words, target->address, 0, target->bytes / sizeof(uint32_t), target->card->lanes->stream);
    ATTEMPT(rig, await_stream, target->card->lanes->stream);
}

uint64_t card_take_wrong_words(struct rig *rig, struct card *card)
{
    CUstream stream = card->lanes->stream;
    ATTEMPT(rig, copy, (CUdeviceptr)&card->mailbox->wrong_words, card->wrong_words, sizeof(uint64_t), stream);
    ATTEMPT(rig, set_words, card->wrong_words, 0, 2, stream);
    return ATTEMPT(rig, await_stream, stream) ? card->mailbox->wrong_words : 0;
}

uint64_t buffer_check(struct rig *rig, const struct buffer *target, const struct buffer *source, size_t offset,
                      size_t bytes)
{
    struct card *card = target->card;
    uint64_t first = offset / sizeof(uint32_t), count = bytes / sizeof(uint32_t), seed = source->seed, wrong = 0;
    if (target->memory == IN_PAGEABLE) {
        uint32_t *words = (uint32_t *)target->address;
        for (uint64_t i = first; i < first + count; i++) {
            wrong += words[i] != PATTERN(seed, i);
            words[i] = 0;
        }
        return wrong;
    }
    CUdeviceptr address = target->address;
    ATTEMPT(rig, set_context, card->context);
    LAUNCH(rig, card->check, blocks_for(card, count), PROBE_THREADS, card->lanes->stream, &address, &first, &count,
           &seed, &card->wrong_words);
    return card_take_wrong_words(rig, card);
}
