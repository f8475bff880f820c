/* Any failure that no other rule explains. */
#include "rules/rule.h"

enum {
    DRIVER_TOO_OLD = 35
};

/* Answers that a correct program asks for and handles. */
static bool is_expected(int64_t code)
{
    static const int64_t expected[] = {
        34,  /* The driver is a stub. */
        35,  /* The driver is too old. */
        100, /* No device. */
        215, /* The limit is not supported. */
        217, /* Peer access is not supported. */
        500, /* No such symbol. */
        704, /* Peer access is already on. */
        705, /* Peer access is not on. */
        708, /* The primary context is already active. */
        712, /* Host memory is already registered. */
        713, /* Host memory is not registered. */
        801, /* Not supported. */
        910, /* The graph cannot be updated. */
    };
    for (size_t i = 0; i < COUNT_OF(expected); i++)
        if (code == expected[i])
            return true;
    return false;
}

/* Work that the program asked for did not happen, and the fault lay in the arguments. */
static bool loses_work(const struct failure *failure)
{
    enum {
        INVALID_PITCH = 12,
        INVALID_SYMBOL = 13,
        INVALID_DIRECTION = 21
    };
    bool bad_arguments = failure->code == STATUS_INVALID_VALUE || failure->code == STATUS_INVALID_HANDLE ||
                         failure->code == STATUS_INVALID_CONFIGURATION || failure->code == INVALID_PITCH ||
                         failure->code == INVALID_SYMBOL || failure->code == INVALID_DIRECTION;
    return bad_arguments && (action_is_timed(failure->action) || failure->action == ACTION_EVENT_RECORD ||
                             failure->action == ACTION_STREAM_WAIT);
}

static bool lacks_machine_code(int64_t code)
{
    enum {
        NO_BINARY = 209,
        PTX_TOO_NEW = 222
    };
    return code == NO_BINARY || code == PTX_TOO_NEW;
}

/* Whatever the reason, the kernel did not run. */
static bool is_refused_kernel(const struct failure *failure)
{
    bool launches = failure->action == ACTION_LAUNCH || strstr(failure->api_name, "LaunchKernel");
    /* The stub of <<<>>> looks its kernel up first. A static runtime then refuses the launch out of our sight. */
    launches |= !failure->call.row.runtime_api_id && !strcmp(failure->api_name, "cudaGetKernel") &&
                lacks_machine_code(failure->code);
    return launches && !failure->unlogged && failure->code != STATUS_OUT_OF_MEMORY;
}

enum severity severity_of_failure(const struct failure *failure)
{
    bool retried = failure->code == STATUS_OUT_OF_MEMORY && failure->recovered;
    if (is_refused_kernel(failure) && !failure->by_library && !failure->at_shutdown && !failure->retried)
        return SEVERITY_ERROR;
    if (failure->at_shutdown || retried || failure->action == ACTION_QUERY || is_expected(failure->code))
        return SEVERITY_NOTE;
    if (failure->by_library)
        return severity_in_library(failure);
    /* CUPTI's record has no stack, so nothing shows that a library did not make the call. */
    return loses_work(failure) && !failure->unlogged ? SEVERITY_ERROR : SEVERITY_WARNING;
}

/* Says so if a copy's end runs past its allocation. */
static void explain_overrun(struct audit *audit, struct finding *finding, const char *verb, int64_t object_id,
                            int64_t address, int64_t bytes)
{
    const struct object_row *allocation = model_object(audit->model, object_id);
    uint64_t offset = (uint64_t)address - (uint64_t)allocation->handle;
    if (allocation->kind != OBJECT_ALLOCATION || allocation->variant == VARIANT_MAPPED ||
        add_saturated((int64_t)offset, bytes) <= allocation->bytes)
        return;
    finding->message = say(audit, "%s; it %s %" PRId64 " bytes at offset %" PRIu64 " of an allocation of %" PRId64,
                           finding->message, verb, bytes, offset, allocation->bytes);
    finding->fix = "Check the size: it is in bytes, and must fit in both buffers.";
    finding_add_creation(audit, finding, allocation);
}

static void explain_arguments(struct audit *audit, struct finding *finding, const struct failure *failure)
{
    struct store *store = model_store(audit->model);
    const struct call_row *call = &failure->call.row;
    const struct copy_row *copy = store_get(store, copy, call->work_id);
    const struct memset_row *set = store_get(store, memset, call->work_id);
    const struct object_row *freed =
        model_object(audit->model, failure->action == ACTION_FREE ? call->object_id : 0);
    if (failure->code == STATUS_OUT_OF_MEMORY && call->value) {
        finding->message = say(audit, "%s, asking for %s", finding->message, format_bytes(call->value).text);
        finding->fix = "Allocate less, or free what is no longer needed.";
    } else if (freed->id && freed->variant != VARIANT_MAPPED && freed->variant != VARIANT_UNKNOWN) {
        finding_add_creation(audit, finding, freed);
        finding->fix = freed->handle == call->value
                           ? "Release the memory with the call that matches its allocation."
                           : "Pass the start of the allocation, not a pointer into it.";
    } else if (failure->code == STATUS_INVALID_VALUE && copy->height == 1 && copy->depth == 1) {
        explain_overrun(audit, finding, "reads", copy->source_object_id, copy->source_address, copy->width);
        explain_overrun(audit, finding, "writes", copy->target_object_id, copy->target_address, copy->width);
    } else if (failure->code == STATUS_INVALID_VALUE && set->height == 1) {
        explain_overrun(audit, finding, "writes", set->allocation_id, set->address, set->width);
    }
}

static bool on_failure(struct audit *audit, const struct failure *failure)
{
    enum severity severity = severity_of_failure(failure);
    struct finding *finding =
        finding_at(audit, &rule_api_error, severity, &failure->call,
                   say(audit, "%s %" PRId64, failure->api_name, failure->code), failure->count);
    if (finding->message)
        return true;
    finding->message =
        say(audit, "%s failed with %s%s", failure->api_name, name_of_error(audit, failure->error, failure->code),
            failure->at_shutdown  ? " during exit"
            : failure->by_library ? " inside a library"
                                  : "");
    if (failure->code == STATUS_NOT_INITIALIZED && failure->call.process->driver_version == 0)
        finding->fix =
            "Call cuInit first. A child forked after its parent used CUDA cannot use it: spawn the child instead.";
    else if (failure->at_shutdown)
        finding->fix = "Release CUDA objects before main returns, not in static destructors.";
    else if (failure->code == DRIVER_TOO_OLD)
        finding->fix = "If the machine has a GPU, its driver is missing or too old: cuaudit doctor says which.";
    else if (severity == SEVERITY_NOTE)
        finding->fix = "None is needed if the caller expects this answer and handles it.";
    if (failure->unlogged) {
        finding_add_site(audit, finding, "before", &failure->call,
                         "it never reached the driver, and came after this call");
        return true;
    }
    finding_add_site(audit, finding, "call", &failure->call, "this call failed");
    explain_arguments(audit, finding, failure);
    finding_add_result(audit, finding, failure);
    return true;
}

const struct rule rule_api_error = {
    .id = "api-error",
    .what = "A CUDA call failed, and no more specific rule explains why.",
    .why = "A refused launch did not happen, and nor did a copy, memset, record or wait that was refused for its "
           "arguments. Those are errors. Other failures in your own code are warnings.",
    .fix = "Correct the arguments, or handle the result if the failure is expected.",
    .limits =
        "Queries, feature probes, an allocation that fails and is recovered from, and failures during exit are "
        "notes. So are a library's own failures, unless the process then failed. With a static runtime, errors "
        "that never reach the driver need --all-calls, and have no stack.",
    .on_failure = on_failure,
};
