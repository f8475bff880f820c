/* Sets a device up for the probe. */
#include <sched.h>

#include "base/embed.h"
#include "base/machine.h"
#include "probe/rig.h"

EMBED_FILE(probe_image, "probe.fatbin");
extern const char probe_image[];

static void load_kernels(struct rig *rig, struct card *card)
{
    const struct {
        CUfunction *function;
        const char *name;
    } kernels[] = {{&card->nothing, "probe_nothing"}, {&card->gate_kernel, "probe_gate"},
                   {&card->fill, "probe_fill"},       {&card->check, "probe_check"},
                   {&card->copy, "probe_copy"},       {&card->chase, "probe_chase"}};
    CUmodule module = NULL;
    ATTEMPT(rig, load_module, &module, probe_image);
    for (size_t i = 0; i < COUNT_OF(kernels); i++)
        ATTEMPT(rig, find_function, kernels[i].function, module, kernels[i].name);
}

/* It takes at most half of what is free, and less if another process is faster. */
static void allocate_buffers(struct rig *rig, struct card *card)
{
    size_t available = 0, total;
    CUdeviceptr address = 0;
    CUresult result = CUDA_ERROR_OUT_OF_MEMORY;
    if (!ATTEMPT(rig, memory_info, &available, &total))
        return;
    size_t bytes = size_within(1024 * MIB, available / 4);
    while (bytes >= MIB && (result = cuda.allocate(&address, 2 * bytes)) == CUDA_ERROR_OUT_OF_MEMORY)
        bytes /= 2;
    rig_note(rig, result, "allocate");
    card->source = (struct buffer){card, IN_DEVICE, address, bytes};
    card->target = (struct buffer){card, IN_DEVICE, address + bytes, bytes};
}

bool card_open(struct rig *rig, struct card *card)
{
    CUcontext context = NULL;
    card->multiprocessors = cuda_attribute(card->ordinal, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    if (!ATTEMPT(rig, create_context, &context, CU_CTX_SCHED_SPIN, card->ordinal))
        return false;
    card->context = context;
    load_kernels(rig, card);
    for (struct lane *lane = card->lanes; lane < card->lanes + COUNT_OF(card->lanes); lane++) {
        ATTEMPT(rig, create_stream, &lane->stream, CU_STREAM_NON_BLOCKING);
        ATTEMPT(rig, create_event, &lane->begun, CU_EVENT_DEFAULT);
        ATTEMPT(rig, create_event, &lane->ended, CU_EVENT_DEFAULT);
    }
    ATTEMPT(rig, allocate_pinned, (void **)&card->mailbox, sizeof *card->mailbox, CU_MEMHOSTALLOC_DEVICEMAP);
    ATTEMPT(rig, allocate, &card->wrong_words, sizeof(uint64_t));
    ATTEMPT(rig, set_words, card->wrong_words, 0, 2, card->lanes->stream);
    allocate_buffers(rig, card);
    buffer_fill(rig, &card->source);
    buffer_clear(rig, &card->target);
    return !rig->failure;
}

void card_close(struct card *card)
{
    if (card->context)
        cuda.destroy_context(card->context);
    card->context = NULL;
}

bool move_thread_near(const struct card *card)
{
    static cpu_set_t allowed;
    if (!CPU_COUNT(&allowed) && sched_getaffinity(0, sizeof allowed, &allowed))
        return false;
    char list[FACT_CHARS] = "";
    cpu_set_t near;
    CPU_ZERO(&near);
    if (card)
        pci_near_cpus(list, card->pci);
    for (char *next = list; *next >= '0' && *next <= '9'; next += *next == ',') {
        long first = strtol(next, &next, 10), last = *next == '-' ? strtol(next + 1, &next, 10) : first;
        for (long cpu = first; cpu <= last && cpu < CPU_SETSIZE; cpu++)
            CPU_SET(cpu, &near);
    }
    CPU_AND(&near, &near, &allowed);
    bool narrows = CPU_COUNT(&near) && !CPU_EQUAL(&near, &allowed);
    return !sched_setaffinity(0, sizeof near, narrows ? &near : &allowed) && narrows;
}
