/* cupti_library.h - finds and loads a CUPTI. */
#pragma once

#include <cupti.h>
#include <stdbool.h>

#define CUPTI_FUNCTIONS(X) \
    X(cuptiActivityRegisterCallbacks) \
    X(cuptiActivityEnable) \
    X(cuptiActivityDisable) \
    X(cuptiActivityFlushAll) \
    X(cuptiActivitySetAttribute) \
    X(cuptiActivityGetNextRecord) \
    X(cuptiActivityGetNumDroppedRecords) \
    X(cuptiSubscribe) \
    X(cuptiUnsubscribe) \
    X(cuptiEnableCallback) \
    X(cuptiGetCallbackName) \
    X(cuptiGetGraphNodeId) \
    X(cuptiGetTimestamp) \
    X(cuptiFinalize)

#define CUPTI_FIELD(name) __typeof__(&name) name; // NOLINT(bugprone-macro-parentheses): it declares the name.
extern struct cupti {
    CUPTI_FUNCTIONS(CUPTI_FIELD)
} cupti;

/* Fills `cupti`. Returns why it could not, or NULL. */
const char *cupti_load(int driver_version);
