/* layout.h - the spool file: one per audited process, in the folder TRACE-spool.
 *
 *   header | segment | segment | ...         segment = CHUNKS_PER_SEGMENT chunks
 *
 * Both sides map it. A thread takes a FREE chunk, appends while it is ACTIVE and leaves it SEALED; the collector
 * frees it once its records are committed and it has saved its own state. Disk space is reserved before it is
 * mapped, so that a full disk cannot raise SIGBUS in the program. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#include "spool/records.h"

#define SPOOL_MAGIC UINT64_C(0x6c6f6f7073617563)
#define SPOOL_FOLDER_SUFFIX "-spool"
#define SPOOL_FILE_SUFFIX ".spool"
#define SPOOL_STATE_SUFFIX ".state"
#define SPOOL_IMAGES_SUFFIX ".images" /* Copies of the images that lie in no file, end to end. */

enum {
    SPOOL_VERSION = 1,
    SPOOL_MAX_APIS = 1792,
    SPOOL_HEADER_BYTES = 192 * 1024,
    CHUNK_BYTES = 256 * 1024,
    CHUNKS_PER_SEGMENT = 16,
    SEGMENT_BYTES = CHUNK_BYTES * CHUNKS_PER_SEGMENT,
    MAX_SEGMENTS = 8192,
    RESIDENT_SEGMENTS = 6, /* Beyond these, pages are unmapped after their use. */
    MAX_RECORD_BYTES = 192 * 1024,
    MAX_TEXT_BYTES = 32 * 1024,
};

struct spool_api {
    char name[92];
    uint8_t layer, action, asynchronous;
    _Atomic uint8_t defined;
};

/* What the next collector can do if this one dies. */
enum spool_claim {
    SPOOL_UNCLAIMED,
    SPOOL_BEYOND_RESUMING, /* Chunks may have been reused, and nothing was saved. */
    SPOOL_WHOLE,           /* Read it again from its start. */
    SPOOL_SAVED            /* Go on from the file of state beside it. */
};

struct spool_header {
    uint64_t magic;
    uint32_t version;
    int32_t pid;
    uint64_t start_ticks; /* With pid, tells this process from a later one. */
    int64_t start_ns;

    /* Written by the shim. */
    _Atomic uint32_t segments;
    /* The errno that stopped the recording: EINTR for an exit inside a call, ECANCELED from a collector that
     * failed. */
    _Atomic int32_t cut_off;
    int32_t exit_status;
    _Atomic uint32_t exited;
    _Atomic uint32_t is_leaving; /* By _exit or exec, so no signal is to blame if it ends now. */

    /* Written by the collector. */
    _Atomic uint32_t claimed;        /* An enum spool_claim. */
    _Atomic uint32_t released;       /* Nobody will read further: stop recording, stop waiting. */
    _Atomic uint32_t awaited_by_run; /* So the process need not wait at its exit. */
    _Atomic uint64_t progress;

    struct spool_api apis[SPOOL_MAX_APIS];
};

enum chunk_state {
    CHUNK_FREE,
    CHUNK_ACTIVE,
    CHUNK_SEALED
};

struct chunk {
    _Atomic uint32_t state;
    _Atomic uint32_t used;
    uint32_t thread, sequence;
    _Atomic uint64_t counts[SPOOL_MAX_APIS]; /* Calls that were not logged. */
    char records[];
};

enum {
    CHUNK_CAPACITY = CHUNK_BYTES - sizeof(struct chunk)
};

_Static_assert(sizeof(struct spool_header) <= SPOOL_HEADER_BYTES, "the header outgrew its place");
_Static_assert((int)MAX_RECORD_BYTES <= (int)CHUNK_CAPACITY, "a record must fit in a chunk");
