/* vocabulary.h - the words that every layer shares. A trace stores the names, so they never change; the
 * numbers live only as long as a spool does. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define CUAUDIT_VERSION "0.1.0"

/* What a call means. shim/driver/api.table gives each entry point one of these. */
#define ACTIONS(X) \
    X(ACTION_OTHER, "other") \
    X(ACTION_UNKNOWN, "unknown") \
    X(ACTION_QUERY, "query") \
    X(ACTION_CHECK, "check") \
    X(ACTION_INIT, "init") \
    X(ACTION_CREATE, "create") \
    X(ACTION_DESTROY, "destroy") \
    X(ACTION_RESET, "reset") \
    X(ACTION_ALLOCATE, "allocate") \
    X(ACTION_FREE, "free") \
    X(ACTION_ALLOCATE_ASYNC, "allocate_async") \
    X(ACTION_FREE_ASYNC, "free_async") \
    X(ACTION_SET_ACCESS, "set_access") \
    X(ACTION_SYNC_MEMOPS, "sync_memops") \
    X(ACTION_SHARE, "share") \
    X(ACTION_TENSOR_MAP, "tensor_map") \
    X(ACTION_LAUNCH, "launch") \
    X(ACTION_COPY, "copy") \
    X(ACTION_MEMSET, "memset") \
    X(ACTION_HOST_FUNCTION, "host_function") \
    X(ACTION_CALLBACK, "callback") \
    X(ACTION_SUBALLOCATE, "suballocate") \
    X(ACTION_SUBFREE, "subfree") \
    X(ACTION_IGNORE, "ignore") \
    X(ACTION_MEMORY_OP, "memory_op") \
    X(ACTION_STREAM_OP, "stream_op") \
    X(ACTION_INTEROP, "interop") \
    X(ACTION_EVENT_RECORD, "event_record") \
    X(ACTION_STREAM_WAIT, "stream_wait") \
    X(ACTION_CONTEXT_RECORD, "context_record") \
    X(ACTION_CONTEXT_WAIT, "context_wait") \
    X(ACTION_STREAM_SYNC, "stream_sync") \
    X(ACTION_EVENT_SYNC, "event_sync") \
    X(ACTION_CONTEXT_SYNC, "context_sync") \
    X(ACTION_STREAM_QUERY, "stream_query") \
    X(ACTION_EVENT_QUERY, "event_query") \
    X(ACTION_EVENT_ELAPSED, "event_elapsed") \
    X(ACTION_PEER_ENABLE, "peer_enable") \
    X(ACTION_PEER_DISABLE, "peer_disable") \
    X(ACTION_CAPTURE_BEGIN, "capture_begin") \
    X(ACTION_CAPTURE_END, "capture_end") \
    X(ACTION_GRAPH_EDIT, "graph_edit") \
    X(ACTION_GRAPH_INSTANTIATE, "graph_instantiate") \
    X(ACTION_GRAPH_UPDATE, "graph_update") \
    X(ACTION_GRAPH_PATCH, "graph_patch") \
    X(ACTION_GRAPH_ENABLE, "graph_enable") \
    X(ACTION_GRAPH_UPLOAD, "graph_upload") \
    X(ACTION_GRAPH_LAUNCH, "graph_launch") \
    X(ACTION_HOST_READ, "host_read") \
    X(ACTION_HOST_WRITE, "host_write") \
    X(ACTION_LIBRARY_CALL, "library_call")

#define LAYERS(X) \
    X(LAYER_DRIVER, "driver") \
    X(LAYER_RUNTIME, "runtime") \
    X(LAYER_CUPTI, "cupti") \
    X(LAYER_LIBRARY, "library")

#define OBJECT_KINDS(X) \
    X(OBJECT_NONE, "none") \
    X(OBJECT_CONTEXT, "context") \
    X(OBJECT_STREAM, "stream") \
    X(OBJECT_EVENT, "event") \
    X(OBJECT_ALLOCATION, "allocation") \
    X(OBJECT_RESERVATION, "reservation") \
    X(OBJECT_PHYSICAL, "physical") \
    X(OBJECT_POOL, "pool") \
    X(OBJECT_ARRAY, "array") \
    X(OBJECT_TEXTURE, "texture") \
    X(OBJECT_SURFACE, "surface") \
    X(OBJECT_MODULE, "module") \
    X(OBJECT_GRAPH, "graph") \
    X(OBJECT_EXEC, "exec") \
    X(OBJECT_CAPTURE, "capture")

/* How an object came to be. No recorded call made an "unseen" one, yet the driver accepted it; an "unknown" one was
 * only ever given to a call that failed. */
#define VARIANTS(X) \
    X(VARIANT_CREATED, "created") \
    X(VARIANT_UNSEEN, "unseen") \
    X(VARIANT_UNKNOWN, "unknown") \
    X(VARIANT_PRIMARY, "primary") \
    X(VARIANT_GREEN, "green") \
    X(VARIANT_LEGACY, "legacy") \
    X(VARIANT_PER_THREAD, "per_thread") \
    X(VARIANT_DEFAULT, "default") \
    X(VARIANT_IPC, "ipc") \
    X(VARIANT_LIBRARY, "library") \
    X(VARIANT_MULTICAST, "multicast") \
    X(VARIANT_DEVICE, "device") \
    X(VARIANT_PITCHED, "pitched") \
    X(VARIANT_PINNED, "pinned") \
    X(VARIANT_REGISTERED, "registered") \
    X(VARIANT_MANAGED, "managed") \
    X(VARIANT_POOL, "pool") \
    X(VARIANT_GRAPH, "graph") \
    X(VARIANT_MAPPED, "mapped") \
    X(VARIANT_GLOBAL, "global") \
    X(VARIANT_EXTERNAL, "external")

/* One end of a copy or memset. */
#define MEMORY_CLASSES(X) \
    X(MEMORY_UNKNOWN, "unknown") \
    X(MEMORY_PAGEABLE, "pageable") \
    X(MEMORY_PINNED, "pinned") \
    X(MEMORY_DEVICE, "device") \
    X(MEMORY_MANAGED, "managed") \
    X(MEMORY_ARRAY, "array")

/* When a copy reads its source. */
#define SOURCE_ORDERS(X) \
    X(SOURCE_IN_STREAM, "stream") \
    X(SOURCE_DURING_CALL, "call") \
    X(SOURCE_ANY_TIME, "any")

#define MEMORY_OPS(X) \
    X(MEMORY_OP_OTHER, "other") \
    X(MEMORY_OP_WAIT, "wait") \
    X(MEMORY_OP_WRITE, "write") \
    X(MEMORY_OP_FLUSH, "flush") \
    X(MEMORY_OP_BARRIER, "barrier")

#define NODE_TYPES(X) \
    X(NODE_OTHER, "other") \
    X(NODE_KERNEL, "kernel") \
    X(NODE_COPY, "copy") \
    X(NODE_MEMSET, "memset") \
    X(NODE_HOST, "host") \
    X(NODE_CHILD, "child") \
    X(NODE_EMPTY, "empty") \
    X(NODE_EVENT_WAIT, "event_wait") \
    X(NODE_EVENT_RECORD, "event_record") \
    X(NODE_SEMAPHORE, "semaphore") \
    X(NODE_ALLOCATE, "allocate") \
    X(NODE_FREE, "free") \
    X(NODE_MEMORY_OP, "memory_op") \
    X(NODE_CONDITIONAL, "conditional")

#define ACTIVITY_KINDS(X) \
    X(ACTIVITY_KERNEL, "kernel") \
    X(ACTIVITY_COPY, "copy") \
    X(ACTIVITY_MEMSET, "memset") \
    X(ACTIVITY_GRAPH, "graph")

/* What a trace lacks. Only GAP_CALLS_LOST and GAP_NOT_EXACT make it incomplete. Work and waits were left out on
 * purpose from each pause to the next resumption, and before a trim; the last kind says that a wait for a value
 * was. */
#define GAP_KINDS(X) \
    X(GAP_CALLS_LOST, "calls_lost") \
    X(GAP_NO_TIMING, "no_timing") \
    X(GAP_TIMING_LOST, "timing_lost") \
    X(GAP_UNDECODED, "undecoded") \
    X(GAP_NOT_EXACT, "not_exact") \
    X(GAP_PARTLY_WATCHED, "partly_watched") \
    X(GAP_PAUSED, "paused") \
    X(GAP_RESUMED, "resumed") \
    X(GAP_TRIMMED, "trimmed") \
    X(GAP_WAITS_LEFT_OUT, "waits_left_out") \
    X(GAP_UNTIMED, "untimed") \
    X(GAP_TIMED, "timed")

/* What a kernel did to memory, or a library call does. An atomic both reads and writes. */
#define ACCESSES(X) \
    X(ACCESS_READ, "read") \
    X(ACCESS_WRITE, "write") \
    X(ACCESS_ATOMIC, "atomic") \
    X(ACCESS_UNKNOWN, "unknown")

/* How much of an operand a library call touches. */
#define OPERAND_KINDS(X) \
    X(OPERAND_WHOLE, "whole")         /* Every byte. */ \
    X(OPERAND_BOUNDS, "bounds")       /* Some of the bytes, or none. */ \
    X(OPERAND_WORKSPACE, "workspace") /* The same, and it holds nothing of the program's. */ \
    X(OPERAND_UNLISTED, "unlisted")   /* It has no address, and stands for memory that the call does not show. */

/* The libraries that pass messages between ranks. */
#define TRANSPORTS(X) \
    X(TRANSPORT_NCCL, "nccl") \
    X(TRANSPORT_MPI, "mpi")

/* The first two are between two ranks, and the rest are collectives. */
#define MESSAGE_KINDS(X) \
    X(MESSAGE_SEND, "send") \
    X(MESSAGE_RECEIVE, "receive") \
    X(MESSAGE_BARRIER, "barrier") \
    X(MESSAGE_BROADCAST, "broadcast") \
    X(MESSAGE_REDUCE, "reduce") \
    X(MESSAGE_GATHER, "gather") \
    X(MESSAGE_SCATTER, "scatter") \
    X(MESSAGE_ALL_REDUCE, "all_reduce") \
    X(MESSAGE_ALL_GATHER, "all_gather") \
    X(MESSAGE_REDUCE_SCATTER, "reduce_scatter") \
    X(MESSAGE_ALL_TO_ALL, "all_to_all") \
    X(MESSAGE_SCAN, "scan")

/* Of a message's elements. Plain bytes, and a type that the program made, are "other". */
#define DATA_TYPES(X) \
    X(DATA_OTHER, "other") \
    X(DATA_INT8, "int8") \
    X(DATA_UINT8, "uint8") \
    X(DATA_INT16, "int16") \
    X(DATA_UINT16, "uint16") \
    X(DATA_INT32, "int32") \
    X(DATA_UINT32, "uint32") \
    X(DATA_INT64, "int64") \
    X(DATA_UINT64, "uint64") \
    X(DATA_FLOAT16, "float16") \
    X(DATA_BFLOAT16, "bfloat16") \
    X(DATA_FLOAT32, "float32") \
    X(DATA_FLOAT64, "float64") \
    X(DATA_FLOAT8_E4M3, "float8_e4m3") \
    X(DATA_FLOAT8_E5M2, "float8_e5m2")

/* An operation that the program made is "other". */
#define REDUCTIONS(X) \
    X(REDUCE_NONE, "none") \
    X(REDUCE_OTHER, "other") \
    X(REDUCE_SUM, "sum") \
    X(REDUCE_PRODUCT, "product") \
    X(REDUCE_MAX, "max") \
    X(REDUCE_MIN, "min") \
    X(REDUCE_AVERAGE, "average") \
    X(REDUCE_AND, "and") \
    X(REDUCE_BIT_AND, "bit_and") \
    X(REDUCE_OR, "or") \
    X(REDUCE_BIT_OR, "bit_or") \
    X(REDUCE_XOR, "xor") \
    X(REDUCE_BIT_XOR, "bit_xor")

/* Whether a trace has a kernel's machine code, or why not. */
#define CODE_STATUSES(X) \
    X(CODE_NOT_RECORDED, "not_recorded") /* By the user's choice, or by an earlier release. */ \
    X(CODE_STORED, "stored") \
    X(CODE_CLOSED, "closed")         /* It is of one of NVIDIA's closed libraries. */ \
    X(CODE_PTX_ONLY, "ptx_only")     /* The driver compiled it. */ \
    X(CODE_TOO_LARGE, "too_large")   /* See cubin/size_limits.h. */ \
    X(CODE_NO_IMAGE, "no_image")     /* No recorded call loaded it, or its file is gone. */ \
    X(CODE_UNREADABLE, "unreadable") /* Its image is in a form that we do not know. */

#define RANGE_KINDS(X) \
    X(RANGE_NESTED, "nested") \
    X(RANGE_FREE, "free") \
    X(RANGE_INSTANT, "mark") \
    X(RANGE_TEST, "test")

#define ENDINGS(X) \
    X(ENDING_RUNNING, "running") \
    X(ENDING_EXIT, "exit") \
    X(ENDING_ABRUPT, "abrupt") \
    X(ENDING_LOST, "lost")

/* An unwatched program was started out of the shim's reach, and may or may not have used CUDA. */
#define INCIDENT_KINDS(X) \
    X(INCIDENT_SIGNAL, "killed") \
    X(INCIDENT_UNRECORDED, "unrecorded") \
    X(INCIDENT_UNWATCHED, "unwatched")

/* Of a finding that is kept over a trim. */
#define PART_KINDS(X) \
    X(PART_DETAIL, "detail") \
    X(PART_SITE, "site") \
    X(PART_ALIAS, "alias")

/* Where pageable memory that a graph copies had been. */
#define HOST_BUFFER_KINDS(X) \
    X(BUFFER_ON_STACK, "stack") \
    X(BUFFER_ON_HEAP, "heap")

#define THREAD_STATES(X) \
    X(THREAD_UNKNOWN, "unknown") \
    X(THREAD_RUNNING, "running") \
    X(THREAD_BLOCKED, "blocked")

/* What a copy moves. An upload may repeat one from its own line, or return what has just come down. A download may
 * bring back what has just gone up, unchanged. */
#define CONTENT_KINDS(X) \
    X(CONTENT_NEW, "new") \
    X(CONTENT_REPEATED, "repeated") \
    X(CONTENT_RETURNED, "returned") \
    X(CONTENT_UNCHANGED, "unchanged")

/* Whose code a stack frame is. "cuda" covers the driver, the runtime and nvcc's launch stubs. */
#define ORIGINS(X) \
    X(ORIGIN_OWN, "own") \
    X(ORIGIN_CUDA, "cuda") \
    X(ORIGIN_HEADER, "header") \
    X(ORIGIN_LIBRARY, "library")

/* What the probe measures. A duplex moves its bytes each way at once. */
#define PROBE_TESTS(X) \
    X(TEST_UPLOAD, "upload") \
    X(TEST_DOWNLOAD, "download") \
    X(TEST_DUPLEX, "duplex") \
    X(TEST_LOCAL, "local") \
    X(TEST_PEER, "peer") \
    X(TEST_PEER_DUPLEX, "peer_duplex") \
    X(TEST_PEER_LATENCY, "peer_latency") \
    X(TEST_PIN_ALLOCATE, "pin_allocate") \
    X(TEST_PIN_REGISTER, "pin_register") \
    X(TEST_LAUNCH_CALL, "launch_call") \
    X(TEST_LAUNCH_ROUND_TRIP, "launch_round_trip") \
    X(TEST_EVENT_ROUND_TRIP, "event_round_trip") \
    X(TEST_HOST_READ, "host_read")

#define PROBE_MEMORIES(X) \
    X(IN_DEVICE, "device") \
    X(IN_PAGEABLE, "pageable") \
    X(IN_PINNED, "pinned") \
    X(IN_WRITE_COMBINED, "write_combined")

#define PROBE_METHODS(X) \
    X(BY_CALL, "call") \
    X(BY_ENGINE, "copy_engine") \
    X(BY_KERNEL, "kernel")

#define PROBE_RESULTS(X) \
    X(RESULT_FAILED, "failed") \
    X(RESULT_MEASURED, "measured") \
    X(RESULT_CORRUPTED, "corrupted") \
    X(RESULT_NO_ACCESS, "no_access") \
    X(RESULT_PEER_LIMIT, "peer_limit")

#define VOCABULARIES(X) \
    X(probe_test, PROBE_TESTS) \
    X(probe_memory, PROBE_MEMORIES) \
    X(probe_method, PROBE_METHODS) \
    X(probe_result, PROBE_RESULTS) \
    X(action, ACTIONS) \
    X(layer, LAYERS) \
    X(object_kind, OBJECT_KINDS) \
    X(variant, VARIANTS) \
    X(memory_class, MEMORY_CLASSES) \
    X(source_order, SOURCE_ORDERS) \
    X(memory_op, MEMORY_OPS) \
    X(node_type, NODE_TYPES) \
    X(activity_kind, ACTIVITY_KINDS) \
    X(gap_kind, GAP_KINDS) \
    X(access, ACCESSES) \
    X(operand_kind, OPERAND_KINDS) \
    X(transport, TRANSPORTS) \
    X(message_kind, MESSAGE_KINDS) \
    X(data_type, DATA_TYPES) \
    X(reduction, REDUCTIONS) \
    X(code_status, CODE_STATUSES) \
    X(range_kind, RANGE_KINDS) \
    X(ending, ENDINGS) \
    X(incident_kind, INCIDENT_KINDS) \
    X(part_kind, PART_KINDS) \
    X(host_buffer_kind, HOST_BUFFER_KINDS) \
    X(thread_state, THREAD_STATES) \
    X(content_kind, CONTENT_KINDS) \
    X(origin, ORIGINS)

struct words {
    const char *const *names;
    unsigned count;
};

#define WORD_ENUMERATOR(id, name) id,
#define DECLARE_VOCABULARY(type, LIST) \
    enum type { \
        LIST(WORD_ENUMERATOR) \
    }; \
    extern const struct words type##_words;
VOCABULARIES(DECLARE_VOCABULARY)

/* A value out of range reads as the first word. */
const char *word_name(const struct words *words, unsigned value);
/* Returns -1 for a name that is not among the words, in either letter case. */
int word_value(const struct words *words, const char *name);

/* Whether the action puts something in a stream, or in the graph that the stream is capturing. */
bool action_enqueues(enum action action);
/* Whether the action destroys an object or frees memory. */
bool action_releases(enum action action);
/* Whether the action makes, changes or ends an object. Such a call stays outside a window. */
bool action_changes_objects(enum action action);
/* Whether the GPU runs something for the action that CUPTI can time. */
bool action_is_timed(enum action action);

/* By its name, mangled or not. A program may well start the name of its own with nccl. */
bool kernel_is_nccls(const char *name);
/* Whether the driver's or the runtime's call of this name loads a module or a library. */
bool api_loads_code(const char *name);

static inline bool message_is_collective(enum message_kind kind)
{
    return kind > MESSAGE_RECEIVE;
}

enum {
    NCCL_IN_PROGRESS = 7 /* The status of a call that NCCL has accepted, and finishes on a thread of its own. */
};

enum launch_flag {
    LAUNCH_COOPERATIVE = 1,
    LAUNCH_PROGRAMMATIC = 2,     /* May start before the previous kernel has ended. */
    LAUNCH_CONTEXTLESS = 4,      /* Given as a CUkernel, not as a CUfunction. */
    LAUNCH_ARGUMENTS_UNREAD = 8, /* The launch failed, or the driver gave no parameter layout. */
};

enum observation_flag {
    OBSERVED_PARTLY = 1,     /* The kernel may have touched more: by tensor map, or past a limit. */
    OBSERVED_UNFINISHED = 2, /* At a fault. The extents are addresses that it was the first to try. */
};

enum {
    NO_DEVICE = -1,
    /* The shim times itself on one of so many submissions. A prime meets every call of a loop. */
    OVERHEAD_SAMPLE_PERIOD = 31,
    LONGEST_DISPATCH_NS = 250 * 1000 /* A framework takes up to this long to get from one launch to the next. */
};

/* The results that mean something to us. The driver and the runtime number them alike. */
enum status {
    STATUS_INVALID_VALUE = 1,
    STATUS_OUT_OF_MEMORY = 2,
    STATUS_NOT_INITIALIZED = 3,
    STATUS_SHUTTING_DOWN = 4,
    STATUS_INVALID_CONFIGURATION = 9,
    STATUS_INVALID_CONTEXT = 201,
    STATUS_INVALID_HANDLE = 400,
    STATUS_NOT_FOUND = 500,
    STATUS_NOT_READY = 600,
    STATUS_ILLEGAL_ADDRESS = 700,
    STATUS_OUT_OF_RESOURCES = 701,
    STATUS_CONTEXT_DESTROYED = 709,
    STATUS_ASSERTION_FAILED = 710,
    STATUS_MISALIGNED_ADDRESS = 716,
    STATUS_COOPERATIVE_TOO_LARGE = 720,
    STATUS_NOT_PERMITTED = 800,
    STATUS_INVALID_CLUSTER = 912,
};

/* Whether the result means that the GPU has faulted. Nearly every later call then returns it too. */
bool status_is_sticky(int64_t code);

enum {
    FIRST_CAPTURE_ERROR = 900,
    LAST_CAPTURE_ERROR = 908
};

static inline bool is_capture_error(int64_t code)
{
    return code >= FIRST_CAPTURE_ERROR && code <= LAST_CAPTURE_ERROR;
}
