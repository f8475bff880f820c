/* call.h - what every entry point does on its way in and out: locking, checks of state, refusals and host waits. */
#pragma once
/* Declares each entry point under its exported name, and removes the macros that would pick one version. */
#define __CUDA_API_VERSION_INTERNAL
#include <cuda.h>

#include "../hook.h"
#include "objects.h"

/* Each level includes the ones above it. */
enum needs {
    NEEDS_NOTHING = 0,
    NEEDS_INIT = 1,
    NEEDS_HEALTH = 2, /* No sticky error. */
    NEEDS_CONTEXT = 3,
    NEEDS_LEVEL_MASK = 3,

    UNSAFE_IN_CAPTURE = 4,
    PER_THREAD_STREAM = 8, /* Stream 0 means the thread's own stream. */
};

struct call {
    struct standin_call public;
    const struct standin_observer *observer;
    unsigned needs;
    struct context *context; /* The current one, under NEEDS_CONTEXT. */
    uint64_t wake_at;
    struct call *outer;
};

extern _Thread_local struct call *this_call;

CUresult call_enter(struct call *call);
void call_leave(struct call *call);
/* Runs a program's function without the driver's lock; CUDA calls from inside it are refused. */
void call_host_function(CUhostFn function, void *data);
/* Differs for every thread that ever ran, which pthread_self() does not. */
uint64_t thread_serial(void);

/* The first statement of an entry point. Holds the driver's one lock until the function returns. */
#define ENTER(what) \
    __attribute__((cleanup(call_leave))) struct call call = {.public.name = __func__, .needs = (what)}; \
    TRY(call_enter(&call))

/* NOLINTBEGIN(bugprone-macro-parentheses): these arguments are parts of declarations. */
#define ENTRY(name, needs, parameters, result) \
    CUresult name parameters \
    { \
        ENTER(needs); \
        return result; \
    } \
    CUresult name parameters

#define WITH_TWIN(name, twin, needs, parameters, result) \
    ENTRY(name, needs, parameters, result); \
    ENTRY(twin, (needs) | PER_THREAD_STREAM, parameters, result)
#define WITH_PTSZ(name, parameters, result) WITH_TWIN(name, name##_ptsz, NEEDS_HEALTH, parameters, result)
#define WITH_PTDS(name, parameters, result) WITH_TWIN(name, name##_ptds, NEEDS_CONTEXT, parameters, result)

/* Declares `variable` as the object behind a handle, or refuses the call. */
#define FIND(type, variable, table, handle) \
    struct type *variable = table_find(&(table), (const void *)(handle)); \
    REQUIRE(variable, INVALID_HANDLE, "The %s handle is unknown or was destroyed", (table).noun)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Every failure passes through here, so that it is logged and the observer sees it. */
__attribute__((format(printf, 2, 3))) void log_refusal(CUresult code, const char *format, ...);
void log_return(const struct standin_call *call);

#define REFUSE(code, ...) (log_refusal(CUDA_ERROR_##code, __VA_ARGS__), CUDA_ERROR_##code)

#define REQUIRE(condition, code, ...) \
    do { \
        if (!(condition)) \
            return REFUSE(code, __VA_ARGS__); \
    } while (0)

#define REQUIRE_ARGUMENT(condition) REQUIRE(condition, INVALID_VALUE, "The arguments must satisfy: %s", #condition)

#define TRY(expression) \
    do { \
        CUresult failure = (expression); \
        if (failure != CUDA_SUCCESS) \
            return failure; \
    } while (0)

/* Stores a call's result. The value is evaluated only if there is somewhere to put it. */
#define GIVE(out, value) \
    ((out) ? (*(out) = (value), CUDA_SUCCESS) : REFUSE(INVALID_VALUE, "An output pointer is null"))

#define GIVE_IF_ASKED(out, value) ((out) ? (void)(*(out) = (value)) : (void)0)

/* Both report a pending kernel fault, which is sticky from then on. */
CUresult host_wait(uint64_t until);
CUresult host_query(uint64_t until);
void fault_raise(void);

static inline uint64_t later(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}
