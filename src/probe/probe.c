#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/machine.h"
#include "base/statistics.h"
#include "base/units.h"
#include "probe/rig.h"

bool rig_note(struct rig *rig, CUresult result, const char *call)
{
    rig->failure = result;
    rig->failed_call = call;
    return !result;
}

const char *rig_take_failure(struct rig *rig)
{
    struct arena *arena = &rig->results->arena;
    CUresult failure = rig->failure;
    rig->failure = CUDA_SUCCESS;
    return failure ? arena_format(arena, "%s failed with %s", rig->failed_call, cuda_error_name(arena, failure))
                   : NULL;
}

void rig_progress(struct rig *rig, const char *format, ...)
{
    char text[128];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (rig->options->on_progress)
        rig->options->on_progress(text);
}

int rig_sample_count(const struct rig *rig)
{
    return rig->options->is_quick ? 3 : 7;
}

void rig_add(struct rig *rig, struct measurement_row row, int64_t *samples, uint64_t wrong_words)
{
    row.item = arrlen(rig->results->measurements);
    if (rig->failure) {
        row.result = RESULT_FAILED;
        row.problem = rig_take_failure(rig);
    } else if (wrong_words) {
        row.result = RESULT_CORRUPTED;
        row.problem = arena_format(&rig->results->arena, "%s arrived wrong",
                                   format_count((int64_t)wrong_words, "word", "words").text);
    } else if (samples) {
        row.result = RESULT_MEASURED;
        row.least_ns = row.most_ns = greater(1, samples[0]);
        arr_each(sample, samples) {
            row.least_ns = lesser(row.least_ns, greater(1, *sample));
            row.most_ns = greater(row.most_ns, *sample);
        }
        row.median_ns = greater(1, median_of(&samples, 0));
    }
    arrfree(samples);
    arrput(rig->results->measurements, row);
}

static bool is_wanted(const struct probe_options *options, const char *uuid)
{
    arr_each(wanted, options->uuids)
        if (!strcmp(*wanted, uuid))
            return true;
    return !arrlen(options->uuids);
}

/* Returns false if an ordinal is of no device, or no device is wanted. */
static bool list_cards(struct rig *rig, int device_count)
{
    struct probe_results *results = rig->results;
    const int *ordinals = rig->options->ordinals;
    for (int i = 0; i < (arrlen(ordinals) ? arrlen(ordinals) : device_count); i++) {
        int ordinal = arrlen(ordinals) ? ordinals[i] : i, position = (int)arrlen(rig->cards);
        if (ordinal >= device_count) {
            results->problem = arena_format(&results->arena, "there is no device %d", ordinal);
            results->remedy = "cuaudit doctor lists the devices.";
            return false;
        }
        struct identity identity = cuda_identify(&results->arena, ordinal);
        if (!is_wanted(rig->options, identity.uuid))
            continue;
        arrput(rig->cards, ((struct card){position, ordinal, .pci = identity.pci}));
        arrput(results->devices,
               ((struct probe_device_row){0, position, ordinal, identity.name, identity.uuid, identity.pci}));
    }
    if (!rig->cards) {
        results->problem = "none of the program's devices is visible to cuaudit";
        results->remedy = "Give cuaudit the program's CUDA_VISIBLE_DEVICES.";
    }
    return rig->cards;
}

static const char *note_on(struct rig *rig, const struct card *card, bool is_near)
{
    struct arena *arena = &rig->results->arena;
    const char *place =
        is_near ? arena_format(arena, "the host thread ran on NUMA node %d", pci_facts_of(card->pci).numa_node)
                : "the host thread had no nearer CPUs to move to";
    if (card->source.bytes >= 1024 * MIB)
        return place;
    bool is_cached =
        (int64_t)card->source.bytes <= cuda_attribute(card->ordinal, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
    return arena_format(arena, "%s; the card is busy or small, so sizes end at %s%s", place,
                        format_bytes((int64_t)card->source.bytes).text,
                        is_cached ? ", which fits in its L2 cache" : "");
}

static bool is_second_context(const struct rig *rig, const struct card *card)
{
    for (const struct card *earlier = rig->cards; earlier < card; earlier++)
        if (earlier->ordinal == card->ordinal)
            return true;
    return false;
}

static void measure_card(struct rig *rig, struct card *card)
{
    struct probe_device_row *device = &rig->results->devices[card->position];
    bool is_near = move_thread_near(card);
    rig_progress(rig, "device %d: starting", card->ordinal);
    if (!card_open(rig, card)) {
        device->problem = rig_take_failure(rig);
        card_close(card);
        return;
    }
    device->note = note_on(rig, card, is_near);
    if (is_second_context(rig, card)) {
        device->note = "a second context, for the peer tests only";
        return;
    }
    measure_host_link(rig, card);
    measure_overheads(rig, card);
}

void probe_run(struct probe_results *results, const struct probe_options *options)
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    unsetenv("CUDA_LAUNCH_BLOCKING"); /* No gate could open. */
    struct driver_state driver = cuda_start(&results->arena);
    results->probe = (struct probe_row){0, arena_text(&results->arena, host), clock_ns(CLOCK_REALTIME),
                                        options->is_quick, driver.is_simulated};
    results->problem = driver.problem;
    results->remedy = driver.remedy;
    struct rig rig = {results, options};
    if (!driver.problem && list_cards(&rig, driver.device_count)) {
        arr_each(card, rig.cards)
            measure_card(&rig, card);
        arr_each(from, rig.cards) {
            move_thread_near(from);
            arr_each(to, rig.cards)
                if (from->context && to->context)
                    measure_pair(&rig, from, to);
        }
        arr_each(card, rig.cards)
            card_close(card);
        move_thread_near(NULL);
    }
    arrfree(rig.cards);
    if (options->on_progress)
        options->on_progress(NULL);
}

void probe_store(const struct probe_results *results, struct store *store)
{
    struct probe_row probe = results->probe;
    probe.id = store_new_id(store, TABLE_probe);
    store_put(store, probe, &probe);
    arr_each(device, results->devices) {
        struct probe_device_row row = *device;
        row.probe_id = probe.id;
        store_put(store, probe_device, &row);
    }
    arr_each(measurement, results->measurements) {
        struct measurement_row row = *measurement;
        row.probe_id = probe.id;
        store_put(store, measurement, &row);
    }
}

bool probe_load(struct probe_results *results, struct store *store, bool even_if_simulated)
{
    int64_t id =
        store_number(store, even_if_simulated ? "SELECT max(probe_id) FROM measurements"
                                              : "SELECT max(probe_id) FROM measurements WHERE NOT is_simulated");
    size_t count;
    results->probe = *store_get(store, probe, id);
    const struct probe_device_row *devices = store_list(store, probe_device, id, &count);
    for (size_t i = 0; i < count; i++)
        arrput(results->devices, devices[i]);
    const struct measurement_row *measurements = store_list(store, measurement, id, &count);
    for (size_t i = 0; i < count; i++)
        arrput(results->measurements, measurements[i]);
    return results->probe.id;
}

const struct measurement_row *probe_first_with(const struct probe_results *results, enum probe_result result)
{
    arr_each(row, results->measurements)
        if (row->result == result)
            return row;
    return NULL;
}

void probe_results_free(struct probe_results *results)
{
    arrfree(results->devices);
    arrfree(results->measurements);
    arena_free(&results->arena);
}
