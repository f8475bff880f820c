#include "hazards/host_races.h"

#include "base/hash.h"
#include "base/statistics.h"
#include "cuda/memory_use.h"
#include "model/kernels.h"
#include "trace/queries/memory_ops.h"

static bool is_lone_word(const struct use *use, uint64_t address)
{
    struct pieces near = pieces_between(pieces_of(use), address, address + 1);
    for (const struct box *box = near.boxes; box < near.boxes + near.count; box++)
        if (address >= box->start && address < box->end && box->end - box->start > sizeof(uint64_t))
            return false;
    return true;
}

/* Work talks with the host through a lone word, or through bytes that it polls or uses atomically. */
static bool may_be_flag(const struct use *use, uint64_t address)
{
    if (use->side.direction == DIRECTION_ATOMIC || ((use_is_observed(use) || use->pointer) && use->may_poll))
        return true;
    if (use->side.certainty <= MAY_TOUCH)
        return use->likely_bytes <= sizeof(uint64_t);
    return (use_is_observed(use) || use->side.direction == DIRECTION_WRITE) && is_lone_word(use, address);
}

/* The CPU seldom meets a kernel at the very first byte, so a guess stands for all the bytes that are likely.
 * Running threads can tell better. It proves nothing here, since any word of a result may be the host's flag. */
static bool races_with_cpu(struct prover *prover, const struct region *region, struct use use,
                           const struct use *cpu)
{
    if (use.must_match || uses_clash(&use, cpu) != CLASH_LIKELY)
        return false;
    enum search_result result = prover_search_byte(prover, &use, cpu, region->ignored);
    if (result == SEARCH_CLEARED || result >= SEARCH_MAY_MEET)
        return result != SEARCH_CLEARED;
    if (use.side.certainty <= MAY_TOUCH)
        use.box =
            box_make(use.box.start, lesser_unsigned(use.likely_bytes, region->end - use.box.start), 1, 1, 0, 0);
    return uses_meet(&use, cpu, region->ignored, &(struct conflict){0});
}

/* Small buffers are where most flags lie, so a touch of one needs evidence that it holds a result. */

struct small_touch {
    struct prover *prover;
    struct model *model;
    const struct region *region;
    const struct use *cpu;
    bool was_no_poll;
};

static bool was_no_poll(struct host_races *state, struct store *store, uint64_t address, int64_t time_ns)
{
    struct memory_op_row row;
    for (struct cursor *cursor = state->has_read_notes ? NULL : touches_with_flag(store, TOUCH_WAS_NO_POLL);
         cursor && cursor_next(cursor, &row);)
        hmput(state->stale_reads, hash_both(row.address, row.value), true);
    state->has_read_notes = true;
    return hmget(state->stale_reads, hash_both(address, time_ns));
}

/* An observed use has no pointer of its own. That which the launch has nearest below the address stands for it. */
static const struct kernel_pointer *pointer_of(const struct use_log *log, const struct use *use, uint64_t address)
{
    const struct use *nearest = use->pointer ? use : NULL;
    for (const struct use *other = use; !use->pointer && other-- > log->uses && other->tick == use->tick;)
        if (other->pointer && other->box.start <= address && (!nearest || other->box.start > nearest->box.start))
            nearest = other;
    return nearest ? nearest->pointer : NULL;
}

static bool has_witness(const struct small_touch *touch, const struct use *use, int64_t distance)
{
    struct use byte = *touch->cpu;
    byte.box = box_make(byte.box.start + distance, 1, 1, 1, 0, 0);
    return byte.box.start >= touch->region->start && byte.box.start < touch->region->end &&
           prover_search_byte(touch->prover, use, &byte, touch->region->ignored) == SEARCH_PROVEN;
}

/* Plain accesses to more than a word, by a kernel that has no means to talk with the host as it runs. */
static bool is_plain_data(const struct small_touch *touch, const struct use *use)
{
    const struct launch_row *launch = store_get(model_store(touch->model), launch, use->side.work_id);
    const struct kernel_directions *code = model_kernel_directions(touch->model, launch->kernel_id);
    if ((code && kernel_can_signal(code)) ||
        (use->is_behind_unseen && touch->cpu->side.direction == DIRECTION_WRITE))
        return false;
    uint64_t address = touch->cpu->box.start;
    if (use_is_observed(use))
        return !may_be_flag(use, address);
    int64_t word = sizeof(uint64_t);
    return use->pointer && !(use->pointer->directions & direction_bit(DIRECTION_ATOMIC)) &&
           has_witness(touch, use, 0) && (has_witness(touch, use, word) || has_witness(touch, use, -word));
}

static bool holds_result(const struct small_touch *touch, const struct use_log *log, const struct use *use)
{
    const struct kernel_pointer *pointer = pointer_of(log, use, touch->cpu->box.start);
    if (use_is_transfer(use) || (pointer && (pointer->is_signalled || pointer->is_polled)))
        return false;
    return touch->was_no_poll || is_plain_data(touch, use);
}

/* The host can see a flag before the call that queued its write has returned on another thread. */
static int64_t signal_being_queued(struct evidence *evidence, const struct operation *op)
{
    arr_each(open, op->open_calls) {
        const struct effects *kernel = open->call.api->action == ACTION_LAUNCH
                                           ? effects_of_work(evidence, work_of_call(evidence, &open->call.row))
                                           : NULL;
        if (kernel && (kernel->may_signal_host || kernel->has_host_word))
            return open->call.row.id;
    }
    return 0;
}

/* The shim knows of more flags and gates than the model does. Work that it had stopped protecting for one of those
 * can still be met by way of a kernel's pages, which are a guess. A touch has, as its value, the time of the oldest
 * call whose protection it met, and as its flags whether all those were kernels. */
static bool was_protected(struct model *model, const struct use *use, const struct memory_op_row *touch)
{
    return !(use_is_transfer(use) && touch->flags & TOUCH_OF_KERNELS) &&
           model_call(model, use->side.call_id).row.start_ns >= touch->value;
}

void host_races_check(struct host_races *state, struct reporter *reporter, struct evidence *evidence,
                      const struct regions *regions, const struct operation *op)
{
    const struct call *call = op->call;
    const struct memory_op_row *touch = store_get(model_store(regions->model), memory_op, call->row.work_id);
    const struct region *region = region_at(regions, touch->address);
    if (!region || region->is_private || touch->flags & TOUCH_WAS_NO_POLL)
        return;
    struct use cpu = {side_of(op), box_make(touch->address, 1, 1, 1, 0, 0)};
    cpu.side.direction = call->api->action == ACTION_HOST_READ ? DIRECTION_READ : DIRECTION_WRITE;
    const struct suballocation *suballocation = region_suballocation_at(region, touch->address);
    struct conflict conflict = {CONFLICT_HOST, .later = cpu.side, region->allocation->id,
                                suballocation ? suballocation->declared_id : 0, touch->address};
    /* Where the processor does not tell a load from a store, it is judged as a load. */
    if (call->api->action == ACTION_HOST_READ && call->row.value)
        conflict.later.direction = DIRECTION_UNKNOWN;
    int64_t signal_id = signal_being_queued(evidence, op);
    bool is_small = touch->flags & TOUCH_OF_RESULTS;
    struct small_touch small = {
        reporter->prover, regions->model, region, &cpu,
        is_small && was_no_poll(state, model_store(regions->model), touch->address, call->row.start_ns)};

    arr_each(log, region->logs) {
        const struct use *reported = NULL;
        for (ptrdiff_t first = use_log_first_unordered(log, op), i = arrlen(log->uses); i-- > first;) {
            const struct use *use = &log->uses[i];
            if (use_repeats(use, reported))
                continue;
            bool is_covered = was_protected(regions->model, use, touch);
            bool is_suspect = is_small ? (is_covered || small.was_no_poll) && holds_result(&small, log, use)
                                       : !may_be_flag(use, touch->address);
            if (!is_suspect || !races_with_cpu(reporter->prover, region, *use, &cpu))
                continue;
            conflict.earlier = use->side;
            op->clock->unseen = is_covered ? signal_id : call->row.id;
            report_unordered(reporter, op, use, log->chain, conflict);
            reported = use;
        }
    }
}

void host_races_free(struct host_races *state)
{
    hmfree(state->stale_reads);
}
