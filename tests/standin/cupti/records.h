/* records.h - what the parts of the stand-in CUPTI share. */
#pragma once
#include <cupti.h>

#include "../hook.h"

#if CUDA_VERSION >= 13000
typedef CUpti_ActivityKernel10 kernel_record;
#else
typedef CUpti_ActivityKernel9 kernel_record;
#endif

union record {
    CUpti_ActivityKind kind;
    kernel_record kernel;
    CUpti_ActivityMemcpy6 copy;
    CUpti_ActivityMemcpyPtoP4 peer_copy;
    CUpti_ActivityMemset4 memset;
    CUpti_ActivityGraphTrace2 graph;
    CUpti_ActivityAPI call;
};

#define MAX_CALL_ID 1024

/* Indexed by callback id. The build extracts them from the installed headers. */
extern const char *const driver_call_names[MAX_CALL_ID];
extern const char *const runtime_call_names[MAX_CALL_ID];

/* Zero for a kind that the stand-in lacks. */
size_t record_size(CUpti_ActivityKind kind);
/* Runs none of the client's code, so it is safe under the driver's lock. */
void record_queue(const union record *record);
/* Moves queued records into the client's buffers, and hands back those that fill up. */
void records_deliver(void);
void records_detach_client(void);
