/* copies.h - memory copies. */
#pragma once

#include "trace/store.h"

struct timed_copy {
    int64_t process_id;
    const char *source_class, *target_class; /* May be NULL. */
    int64_t source_device, target_device;    /* NO_VALUE for none. */
    int64_t bytes, gpu_ns;
};

/* A cursor over struct timed_copy. A pageable copy's GPU time includes its staging. Batches are left out, since
 * they have one time for all their copies. */
struct cursor *timed_copies(struct store *store);
