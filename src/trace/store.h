/* store.h - typed reading and writing of a trace. One thread at a time.
 *
 * The first error sticks: later writes do nothing, later reads find nothing, and store_error() says why. So a
 * caller checks once, when it is done. */
#pragma once

#include <stdbool.h>

#include "base/util.h"
#include "trace/cursor.h"
#include "trace/rows.h"

struct store;

/* About how many calls or works a cache holds before it starts afresh. The sanitized tests have so few that they
 * show a pointer which is kept for too long. */
#ifdef __SANITIZE_ADDRESS__
#define MOST_CACHED_KEYS 8
#else
#define MOST_CACHED_KEYS (1 << 15)
#endif

/* Neither returns NULL. A reader sees the trace as it was when opened. A writer gives an empty file its schema. */
struct store *store_open_to_read(const char *path);
struct store *store_open_to_write(const char *path);
/* A writer commits, and leaves one plain file if no reader is in the way. */
void store_close(struct store *store);
const char *store_error(const struct store *store);

int64_t store_new_id(struct store *store, enum table table);
void store_put_row(struct store *store, enum table table, const void *row); /* Replaces a row of the same key. */
void store_set_number(struct store *store, enum table table, const char *column, int64_t key, int64_t value);
void store_set_text(struct store *store, enum table table, const char *column, int64_t key, const char *value);
/* The highest id that has been given out. Raising it keeps the ids of deleted rows from coming again. */
int64_t store_last_id(struct store *store, enum table table);
void store_raise_last_id(struct store *store, enum table table, int64_t id);
void store_commit(struct store *store);

/* The rows with this key, in order. They last as long as the store, but see store_forget. */
const void *store_rows(struct store *store, enum table table, int64_t key, size_t *count);
/* The first of them; if there is none, a row of NULLs, whose key is 0. */
const void *store_row(struct store *store, enum table table, int64_t key) __attribute__((returns_nonnull));
/* May free the rows of calls, NVTX ranges, launches, pointers, operands, copies, memsets, nodes and edges, since
 * those tables grow with the run. Their texts stay. Every walk does this between two calls. */
void store_forget(struct store *store);
/* Raises the caches' limit for works that will come again, such as a graph's. A negative count lowers it again. */
void store_reserve_cache(struct store *store, int64_t works);
int64_t store_cache_limit(const struct store *store);
/* These two keep nothing, and so see what was written or deleted since. The first fills in store_row's row. */
void store_read_row(struct store *store, enum table table, int64_t key, void *row);
bool store_has(struct store *store, enum table table, int64_t key);

/* For src/trace: the connection, with every row that was put written to it. */
struct database *store_database(struct store *store);

#define store_put(store, row, ...) store_put_row(store, TABLE_##row, (const struct row##_row *){__VA_ARGS__})
#define store_get(store, row, key) ((const struct row##_row *)store_row(store, TABLE_##row, key))
#define store_list(store, row, key, count) ((const struct row##_row *)store_rows(store, TABLE_##row, key, count))
