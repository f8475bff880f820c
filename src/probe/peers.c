/* One ordered pair of devices, with peer access off and on. A device paired with itself gives the diagonal. */
#include "probe/rig.h"

/* Access is on for one pair at a time, since a device can have only eight peers. */
static enum probe_result enable_access(struct rig *rig, const struct card *from, const struct card *to)
{
    int can = true;
    if (from == to)
        return RESULT_MEASURED;
    if (from->ordinal != to->ordinal)
        ATTEMPT(rig, can_access_peer, &can, from->ordinal, to->ordinal);
    if (!ATTEMPT(rig, set_context, from->context))
        return RESULT_FAILED;
    CUresult result = can ? cuda.enable_peer(to->context, 0) : CUDA_ERROR_PEER_ACCESS_UNSUPPORTED;
    if (result == CUDA_ERROR_PEER_ACCESS_UNSUPPORTED || result == CUDA_ERROR_INVALID_DEVICE)
        return RESULT_NO_ACCESS;
    if (result == CUDA_ERROR_TOO_MANY_PEERS)
        return RESULT_PEER_LIMIT;
    return rig_note(rig, result, "enable_peer") ? RESULT_MEASURED : RESULT_FAILED;
}

static void disable_access(const struct card *from, const struct card *to, enum probe_result enabled)
{
    if (from != to && enabled == RESULT_MEASURED && !cuda.set_context(from->context))
        cuda.disable_peer(to->context);
}

/* `forth` and `back` say whether each direction can be measured. */
static void measure_method(struct rig *rig, struct measurement_row row, const struct flow flows[2],
                           enum probe_result forth, enum probe_result back)
{
    size_t bytes = smaller(smaller(flows->source->bytes, flows->target->bytes),
                           rig->options->is_quick ? 128 * MIB : 512 * MIB);
    for (row.test = TEST_PEER; row.test <= TEST_PEER_LATENCY; row.test++) {
        row.bytes = (int64_t)(row.test == TEST_PEER_LATENCY ? sizeof(uint32_t) : bytes);
        row.result = forth == RESULT_MEASURED && row.test == TEST_PEER_DUPLEX ? back : forth;
        if (row.result != RESULT_MEASURED)
            rig_add(rig, row, NULL, 0);
        else if (row.test == TEST_PEER_LATENCY && row.method == BY_KERNEL)
            measure_reads(rig, row, flows->card, flows[1].source);
        else
            measure_flows(rig, row, flows, row.test == TEST_PEER_DUPLEX ? 2 : 1);
    }
}

void measure_pair(struct rig *rig, struct card *from, struct card *to)
{
    struct buffer target = to->target, back_target = from->target;
    if (from == to) { /* Each direction gets a half. */
        target.bytes = back_target.bytes /= 2;
        back_target.address += back_target.bytes;
    }
    const struct flow flows[] = {{from, &from->lanes[0], &from->source, &target},
                                 {to, &to->lanes[1], &to->source, &back_target}};
    struct measurement_row row = {
        .device = from->position, .peer = to->position, .memory = IN_DEVICE, .method = BY_ENGINE};
    rig_progress(rig, "device %d to device %d", from->ordinal, to->ordinal);
    measure_method(rig, row, flows, RESULT_MEASURED, RESULT_MEASURED);

    enum probe_result forth = enable_access(rig, from, to),
                      back = forth == RESULT_MEASURED ? enable_access(rig, to, from) : forth;
    for (row.peer_access = true; row.method <= BY_KERNEL; row.method++)
        measure_method(rig, row, flows, forth, back);
    disable_access(from, to, forth);
    disable_access(to, from, back);
}
