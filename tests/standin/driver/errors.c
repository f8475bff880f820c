/* errors.c - the names of errors, and the log of refused calls. */
#include "driver.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <time.h>

#define ERROR(suffix, text) \
    { \
        CUDA_ERROR_##suffix, "CUDA_ERROR_" #suffix, text \
    }

static const struct error {
    CUresult code;
    const char *name, *text;
} errors[] = {
    {CUDA_SUCCESS, "CUDA_SUCCESS", "the call succeeded"},
    ERROR(INVALID_VALUE, "an argument is out of range"),
    ERROR(DEVICE_UNAVAILABLE, "the device takes no context now"),
    ERROR(TOO_MANY_PEERS, "the device has no peer connection left"),
    ERROR(UNSUPPORTED_PTX_VERSION, "the PTX is of a later toolkit"),
    ERROR(NO_BINARY_FOR_GPU, "there is no code for this device"),
    ERROR(OUT_OF_MEMORY, "the memory has run out"),
    ERROR(NOT_INITIALIZED, "the driver is not started in this process"),
    ERROR(NO_DEVICE, "there is no GPU"),
    ERROR(INVALID_DEVICE, "there is no GPU of that number"),
    ERROR(INVALID_IMAGE, "the image is not PTX text"),
    ERROR(INVALID_CONTEXT, "there is no usable context"),
    ERROR(PEER_ACCESS_UNSUPPORTED, "the two GPUs cannot reach each other"),
    ERROR(INVALID_PTX, "the PTX text is malformed"),
    ERROR(INVALID_HANDLE, "the handle does not fit the call"),
    ERROR(ILLEGAL_STATE, "the object is in the wrong state"),
    ERROR(NOT_FOUND, "nothing has that name"),
    ERROR(NOT_READY, "the work is still running"),
    ERROR(ILLEGAL_ADDRESS, "a kernel used an unreachable address"),
    ERROR(PEER_ACCESS_ALREADY_ENABLED, "peer access was on already"),
    ERROR(PEER_ACCESS_NOT_ENABLED, "peer access was off already"),
    ERROR(CONTEXT_IS_DESTROYED, "the context is gone"),
    ERROR(HOST_MEMORY_ALREADY_REGISTERED, "the range is pinned already"),
    ERROR(HOST_MEMORY_NOT_REGISTERED, "no registered range starts there"),
    ERROR(COOPERATIVE_LAUNCH_TOO_LARGE, "the blocks cannot all be resident"),
    ERROR(NOT_PERMITTED, "the call is forbidden here"),
    ERROR(NOT_SUPPORTED, "the driver cannot do that"),
    ERROR(STREAM_CAPTURE_UNSUPPORTED, "a capture forbids the call"),
    ERROR(STREAM_CAPTURE_INVALIDATED, "an earlier error spoiled the capture"),
    ERROR(STREAM_CAPTURE_MERGE, "two captures would become one"),
    ERROR(STREAM_CAPTURE_UNMATCHED, "the capture began in another stream"),
    ERROR(STREAM_CAPTURE_UNJOINED, "a forked stream never rejoined"),
    ERROR(STREAM_CAPTURE_ISOLATION, "captured work would depend on real work"),
    ERROR(STREAM_CAPTURE_IMPLICIT, "the legacy stream would depend on a capture"),
    ERROR(CAPTURED_EVENT, "the event belongs to a capture"),
    ERROR(STREAM_CAPTURE_WRONG_THREAD, "the capture began in another thread"),
    ERROR(GRAPH_EXEC_UPDATE_FAILURE, "the graphs differ in shape"),
    ERROR(INVALID_CLUSTER_SIZE, "the clusters do not divide the grid"),
    ERROR(UNKNOWN, "the cause is unknown"),
};

#if CUDA_VERSION < 12090
typedef unsigned CUlogIterator;
#endif

static char lines[100][256];
static CUlogIterator lines_written;

static const struct error *error_find(CUresult code)
{
    for (size_t i = 0; i < COUNT(errors); i++)
        if (errors[i].code == code)
            return &errors[i];
    return NULL;
}

CUresult cuGetErrorName(CUresult code, const char **name)
{
    ENTER(NEEDS_NOTHING);
    const struct error *error = error_find(code);
    GIVE_IF_ASKED(name, error ? error->name : NULL);
    REQUIRE_ARGUMENT(name && error);
    return CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult code, const char **text)
{
    ENTER(NEEDS_NOTHING);
    const struct error *error = error_find(code);
    GIVE_IF_ASKED(text, error ? error->text : NULL);
    REQUIRE_ARGUMENT(text && error);
    return CUDA_SUCCESS;
}

void log_refusal(CUresult code, const char *format, ...)
{
    this_call->public.result = code;

    char sentence[176];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(sentence, sizeof(sentence), format, arguments);
    va_end(arguments);

    /* UTC by arithmetic: localtime takes a lock that a forked child may have inherited held. */
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    unsigned second = now.tv_sec % (24 * 3600);
    snprintf(lines[lines_written++ % COUNT(lines)], sizeof(*lines), "[%02u:%02u:%02u.%03u][%lu][CUDA][E] %s\n",
             second / 3600, second / 60 % 60, second % 60, (unsigned)(now.tv_nsec / 1000000),
             (unsigned long)pthread_self(), sentence);
}

void log_return(const struct standin_call *call)
{
    const struct error *error = error_find(call->result);
    log_refusal(call->result, "Returning %u (%s) from %s", call->result, error ? error->name : "?", call->name);
}

CUresult cuLogsCurrent(CUlogIterator *iterator, unsigned flags)
{
    ENTER(NEEDS_NOTHING);
    REQUIRE_ARGUMENT(flags == 0);
    return GIVE(iterator, lines_written);
}

CUresult cuLogsDumpToMemory(CUlogIterator *iterator, char *buffer, size_t *size, unsigned flags)
{
    ENTER(NEEDS_NOTHING);
    REQUIRE_ARGUMENT(buffer && size && *size > 0 && flags == 0);
    CUlogIterator oldest = later(iterator ? *iterator : 0, later(lines_written, COUNT(lines)) - COUNT(lines));

    /* A short buffer gets the newest lines. */
    CUlogIterator first = lines_written;
    size_t length = 0;
    while (first > oldest && length + strlen(lines[(first - 1) % COUNT(lines)]) < *size)
        length += strlen(lines[--first % COUNT(lines)]);

    *buffer = '\0';
    for (; first < lines_written; first++)
        buffer = stpcpy(buffer, lines[first % COUNT(lines)]);
    *size = length;
    GIVE_IF_ASKED(iterator, lines_written);
    return CUDA_SUCCESS;
}
