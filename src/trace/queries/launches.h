/* launches.h - kernel launches. */
#pragma once

#include "trace/store.h"

/* Whether a launch went through whose arguments the shim could not read. */
bool has_launch_with_unread_arguments(struct store *store);

/* Of kernels and graphs. It counts no further than `most`. */
int64_t count_launches_between(struct store *store, int64_t process_id, int64_t from_ns, int64_t to_ns, int most);

/* A cursor over struct pointer_row: the arguments that point into an allocation. */
struct cursor *pointers_into_allocations(struct store *store);

/* Whether --exact watched any launch. */
bool has_observations(struct store *store);
/* A cursor over struct observation_row, by call: the launches that were running at a fault. */
struct cursor *unfinished_observations(struct store *store);
