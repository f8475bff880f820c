/* writer.h - the audited process's side of its spool. Appending takes no lock and makes no system call, except to
 * change chunks. Nothing here allocates from the heap. */
#pragma once

#include <limits.h>
#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

#include "spool/layout.h"

struct spool_writer {
    struct spool_header *header;
    char path[PATH_MAX];
    _Atomic uint32_t threads;
    pthread_mutex_t lock; /* Guards the fields below. */
    uint32_t segment_count, next_chunk;
    char *segments[MAX_SEGMENTS];
};

/* One thread's place in the spool. Starts zeroed. */
struct spool_cursor {
    struct chunk *chunk;
    uint32_t thread, sequence, used;
    bool is_resident; /* The chunk stays mapped when it is full. */
};

/* Creates the spool for `trace`. Returns 0 or -errno. A forked child does not inherit the mappings. */
int spool_create(struct spool_writer *writer, const char *trace);
/* Removes the files of a spool that no collector will read. */
void spool_discard(struct spool_writer *writer, const char *trace);
void spool_define_api(struct spool_writer *writer, unsigned index, const char *name, enum layer layer,
                      enum action action, bool asynchronous);

/* Room for a record whose body and tail take `size` bytes, or NULL once the recording has stopped. */
void *spool_reserve(struct spool_writer *writer, struct spool_cursor *cursor, size_t size);
/* Publishes the reserved record. `size` may be less than was reserved. */
void spool_commit(struct spool_cursor *cursor, enum record_type type, size_t size, int64_t time_ns);
/* Hands the cursor's chunk to the collector. The cursor may be used again. */
void spool_seal(struct spool_cursor *cursor);

static inline void spool_count(struct spool_cursor *cursor, unsigned api)
{
    if (!cursor->chunk)
        return;
    /* Only this thread writes it, so the costly atomic increment is not needed. */
    _Atomic uint64_t *count = &cursor->chunk->counts[api];
    atomic_store_explicit(count, atomic_load_explicit(count, memory_order_relaxed) + 1, memory_order_relaxed);
}
