/* objects.h - allocations, streams, modules and the other things that calls create. */
#pragma once

#include "trace/store.h"

/* Times are on the wall clock, which the traces of one host share. */
struct pinned_allocation {
    const char *host;
    int64_t bytes, pinned_ns;
    int64_t released_ns;       /* By its free, or else by its process's end; far in the future if neither came. */
    int64_t host_memory_bytes; /* NO_VALUE if it is not known. */
};

/* A cursor over struct pinned_allocation, which covers registered memory too. */
struct cursor *pinned_allocations(struct store *store);
/* A cursor over struct object_row: those that are still alive, or that ended only along with their owner. */
struct cursor *objects_never_released(struct store *store);
bool has_module_loaded_after(struct store *store, int64_t process_id, int64_t call_id);

/* Device or pinned memory that the process itself has allocated. */
struct held_allocation {
    int64_t id, process_id, device, address, bytes, allocated_ns;
    int64_t freed_ns; /* INT64_MAX if it never was. */
    int64_t stack_id, is_pinned, is_managed;
};
struct cursor *held_allocations(struct store *store);
/* The call that made the allocation which has that address of `freed` at the time of a later call; or 0. */
int64_t call_that_allocated_again(struct store *store, const struct object_row *freed, int64_t address,
                                  int64_t later_call_id);

/* A cursor over their ids, in order. */
struct cursor *streams_made_by_calls(struct store *store);

struct stream_use {
    int64_t stream_id, call_id;
};
/* A cursor over struct stream_use: the calls that put work into a stream that is not a default one, in order. To
 * group them, SQLite would hold them all in memory. */
struct cursor *uses_of_created_streams(struct store *store);

/* A cursor over struct object_row: the global variables of modules. */
struct cursor *globals_latest_first(struct store *store);

/* An object's IPC handle, as it was exported or opened. */
struct shared_handle {
    int64_t object_id;
    const char *token, *host;
};
/* A cursor over struct shared_handle, by time. */
struct cursor *shared_handles(struct store *store);
