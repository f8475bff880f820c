/* A callback learns the id that a call's records will have. That costs less than CUPTI's external correlation,
 * which takes a push, a pop and two more records for each call. */
#include "shim/modes/timing/correlation.h"

#include "shim/core/session.h"

enum {
    MAX_CALLBACK_ID = 2048
};

static _Atomic CUpti_SubscriberHandle subscriber;
static uint16_t submitting_ids[MAX_CALLBACK_ID];
static size_t submitting_count;
static THREAD_LOCAL struct correlation_record latest;

static void CUPTIAPI on_call(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *call)
{
    (void)unused, (void)id;
    if (domain == CUPTI_CB_DOMAIN_DRIVER_API)
        latest.correlation = ((const CUpti_CallbackData *)call)->correlationId;
}

static void list_submitting_calls(void)
{
    const char *name;
    for (uint32_t id = 1; id < MAX_CALLBACK_ID; id++) {
        bool is_named = cupti.cuptiGetCallbackName(CUPTI_CB_DOMAIN_DRIVER_API, id, &name) == CUPTI_SUCCESS;
        int api = is_named ? api_find(name) : -1;
        if (api >= 0 && action_is_timed(apis[api].action))
            submitting_ids[submitting_count++] = id;
    }
}

CUptiResult correlation_subscribe(void)
{
    CUpti_SubscriberHandle handle;
    CUptiResult result = cupti.cuptiSubscribe(&handle, on_call, NULL);
    if (result == CUPTI_SUCCESS) {
        list_submitting_calls();
        subscriber = handle;
    }
    return result;
}

void correlation_unsubscribe(void)
{
    if (subscriber)
        cupti.cuptiUnsubscribe(subscriber);
    subscriber = NULL;
}

bool correlation_is_subscribed(void)
{
    return subscriber;
}

void correlation_switch(bool enable)
{
    CUpti_SubscriberHandle handle = subscriber;
    for (size_t i = 0; handle && i < submitting_count; i++)
        cupti.cuptiEnableCallback(enable, handle, CUPTI_CB_DOMAIN_DRIVER_API, submitting_ids[i]);
}

void correlation_label(uint64_t ticket)
{
    if (latest.ticket && latest.correlation)
        emit_at(RECORD_CORRELATION, &latest, sizeof latest, this_thread.stamp_ns);
    latest = (struct correlation_record){ticket};
}
