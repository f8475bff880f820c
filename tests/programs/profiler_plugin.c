/* A profiler that links CUPTI. */
#include <cupti.h>

static void CUPTIAPI ignore_call(void *data, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *call)
{
    (void)data, (void)domain, (void)id, (void)call;
}

int plugin_subscribe(void)
{
    return cuptiSubscribe(&(CUpti_SubscriberHandle){0}, ignore_call, NULL);
}
