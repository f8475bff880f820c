/* Which device can reach which memory. Peer access goes one way, and covers neither pools nor virtual mappings. */
#include "base/hash.h"
#include "model/state.h"

enum {
    STATUS_PEER_ALREADY_ENABLED = 704
};

static uint64_t direction(struct model *model, int64_t context_id, int64_t peer_device)
{
    return hash_number(context_family(model, context_id), peer_device);
}

void access_apply(struct model *model, const struct call *call)
{
    enum action action = call->api->action;
    bool enables =
        action == ACTION_PEER_ENABLE && (!call->row.result || call->row.result == STATUS_PEER_ALREADY_ENABLED);
    if (enables || (action == ACTION_PEER_DISABLE && !call->row.result)) {
        hmput(model->peer_access,
              direction(model, call->row.context_id, model_object(model, call->row.object_id)->device), enables);
    } else if (action == ACTION_ALLOCATE && model_object(model, call->row.created_id)->variant == VARIANT_IPC) {
        /* Opening another device's handle turns peer access on without a call of its own. */
        hmput(model->peer_access,
              direction(model, call->row.context_id, model_object(model, call->row.created_id)->device), true);
    } else if (action == ACTION_SET_ACCESS) {
        size_t count;
        const struct grant_row *grants = store_list(model->store, grant, call->row.id, &count);
        for (size_t i = 0; i < count; i++)
            arrput(process_state(model, call->process->id)->grants, grants[i]);
    }
}

static bool is_granted(struct model *model, int64_t device, const struct object_row *allocation, int64_t address)
{
    const struct grant_row *grants = process_state(model, allocation->process_id)->grants;
    for (ptrdiff_t i = arrlen(grants); i-- > 0;) {
        const struct grant_row *grant = &grants[i];
        bool covers = allocation->variant == VARIANT_POOL
                          ? grant->pool_id == allocation->parent_id
                          : grant->call_id > allocation->created_call_id &&
                                (uint64_t)address - (uint64_t)grant->address < (uint64_t)grant->bytes;
        if (covers && grant->device == device)
            return grant->flags != 0;
    }
    return false;
}

bool model_can_reach(struct model *model, const struct object_row *context, const struct object_row *allocation,
                     int64_t address)
{
    if (context->device == NO_DEVICE || allocation->device == NO_DEVICE || allocation->device == context->device)
        return true;
    switch (allocation->variant) {
    case VARIANT_DEVICE:
    case VARIANT_PITCHED:
    case VARIANT_GLOBAL:
        return hmget(model->peer_access, direction(model, context->id, allocation->device));
    case VARIANT_POOL:
        return !allocation->parent_id || is_granted(model, context->device, allocation, address);
    case VARIANT_MAPPED:
        return is_granted(model, context->device, allocation, address);
    default:
        return true;
    }
}
