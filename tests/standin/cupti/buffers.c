/* buffers.c - carries records to the client, in buffers that it lends and gets back when full or flushed. */
#include "records.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

struct queued {
    union record record;
    struct queued *next;
};

static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;
static struct queued *oldest, **queue_end = &oldest;
static _Atomic size_t dropped;

/* Held while the client's callbacks run. They may call the driver, so it is never taken under the driver's lock. */
static pthread_mutex_t client_lock = PTHREAD_MUTEX_INITIALIZER;
static struct client {
    CUpti_BuffersCallbackRequestFunc request;
    CUpti_BuffersCallbackCompleteFunc complete;
    uint8_t *buffer;
    size_t size, used, records, max_records;
} client;

static void forget_parent(void)
{
    pthread_mutex_init(&queue_lock, NULL);
    pthread_mutex_init(&client_lock, NULL);
    oldest = NULL;
    queue_end = &oldest;
    client.used = client.records = 0;
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, forget_parent);
}

size_t record_size(CUpti_ActivityKind kind)
{
    static const size_t sizes[CUPTI_ACTIVITY_KIND_COUNT] = {
        [CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL] = sizeof(kernel_record),
        [CUPTI_ACTIVITY_KIND_MEMCPY] = sizeof(CUpti_ActivityMemcpy6),
        [CUPTI_ACTIVITY_KIND_MEMCPY2] = sizeof(CUpti_ActivityMemcpyPtoP4),
        [CUPTI_ACTIVITY_KIND_MEMSET] = sizeof(CUpti_ActivityMemset4),
        [CUPTI_ACTIVITY_KIND_GRAPH_TRACE] = sizeof(CUpti_ActivityGraphTrace2),
        [CUPTI_ACTIVITY_KIND_DRIVER] = sizeof(CUpti_ActivityAPI),
        [CUPTI_ACTIVITY_KIND_RUNTIME] = sizeof(CUpti_ActivityAPI),
    };
    return kind < CUPTI_ACTIVITY_KIND_COUNT ? sizes[kind] : 0;
}

void record_queue(const union record *record)
{
    struct queued *entry = malloc(sizeof(*entry));
    if (!entry) {
        dropped++;
        return;
    }
    *entry = (struct queued){*record, NULL};
    pthread_mutex_lock(&queue_lock);
    *queue_end = entry;
    queue_end = &entry->next;
    pthread_mutex_unlock(&queue_lock);
}

static void erase_times(CUpti_Activity *record)
{
#define ERASE(suffix, type) \
    if (record->kind == CUPTI_ACTIVITY_KIND_##suffix) \
    ((type *)record)->start = ((type *)record)->end = 0
    ERASE(CONCURRENT_KERNEL, kernel_record);
    ERASE(MEMCPY, CUpti_ActivityMemcpy6);
    ERASE(MEMCPY2, CUpti_ActivityMemcpyPtoP4);
    ERASE(MEMSET, CUpti_ActivityMemset4);
}

static void hand_back(void)
{
    if (!client.buffer)
        return;
    /* After a fault, a GPU no longer tells the times of any work, finished or not. */
    CUpti_Activity *record = NULL;
    while (standin_faulted() && cuptiActivityGetNextRecord(client.buffer, client.used, &record) == CUPTI_SUCCESS)
        erase_times(record);
    client.complete(NULL, 0, client.buffer, client.size, client.used);
    client = (struct client){.request = client.request, .complete = client.complete};
}

static bool has_room(size_t size)
{
    return client.buffer && size <= client.size - client.used &&
           (!client.max_records || client.records < client.max_records);
}

static void store(const union record *record)
{
    size_t size = record_size(record->kind);
    if (client.request && !has_room(size)) {
        hand_back();
        client.request(&client.buffer, &client.size, &client.max_records);
    }
    if (!has_room(size)) {
        dropped++;
        return;
    }
    memcpy(client.buffer + client.used, record, size);
    client.used += size;
    client.records++;
}

static void drain(void)
{
    pthread_mutex_lock(&queue_lock);
    struct queued *entry = oldest;
    oldest = NULL;
    queue_end = &oldest;
    pthread_mutex_unlock(&queue_lock);
    for (struct queued *next; entry; entry = next) {
        next = entry->next;
        store(&entry->record);
        free(entry);
    }
}

/* A busy lock leaves the records for later: the caller may be inside one of the client's callbacks. */
void records_deliver(void)
{
    if (pthread_mutex_trylock(&client_lock) == 0) {
        drain();
        pthread_mutex_unlock(&client_lock);
    }
}

CUptiResult cuptiActivityFlushAll(uint32_t flags)
{
    (void)flags; /* Every record is complete as soon as its work is issued. */
    pthread_mutex_lock(&client_lock);
    bool registered = client.request;
    drain();
    hand_back();
    pthread_mutex_unlock(&client_lock);
    return registered ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_OPERATION;
}

void records_detach_client(void)
{
    pthread_mutex_lock(&client_lock);
    drain();
    hand_back();
    client = (struct client){0};
    pthread_mutex_unlock(&client_lock);
}

/* A second client inherits the first one's unflushed buffer, which is how two profilers rob each other. */
CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete)
{
    if (!request || !complete)
        return CUPTI_ERROR_INVALID_PARAMETER;
    pthread_mutex_lock(&client_lock);
    client.request = request;
    client.complete = complete;
    pthread_mutex_unlock(&client_lock);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t used, CUpti_Activity **record)
{
    if (!buffer || !record)
        return CUPTI_ERROR_INVALID_PARAMETER;
    uint8_t *next = *record ? (uint8_t *)*record + record_size((*record)->kind) : buffer;
    if (next >= buffer + used)
        return CUPTI_ERROR_MAX_LIMIT_REACHED;
    *record = (CUpti_Activity *)next;
    return record_size((*record)->kind) ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_KIND;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t stream, size_t *count)
{
    (void)context, (void)stream; /* All records share one queue. */
    if (!count)
        return CUPTI_ERROR_INVALID_PARAMETER;
    *count = atomic_exchange(&dropped, 0);
    return CUPTI_SUCCESS;
}
