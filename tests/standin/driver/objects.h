/* objects.h - handle tables and pointer lists. Running out of host memory aborts: a test double need not recover.
 */
#pragma once
#include <stdbool.h>
#include <stddef.h>

#define COUNT(array) (sizeof(array) / sizeof(*(array)))
#define UNUSED __attribute__((unused))

/* Objects of one type. A handle is the object's address; slots are reused, the most recently freed first, and never
 * released, so any value can be tested for being a handle. */
struct table {
    const char *noun;
    size_t object_size;
    void (*destroy)(void *object); /* Optional: releases what the object holds. */
    char *slots;
    size_t used;
    struct slot *freed;
    struct table *next;
};

/* A zeroed object, which tables_drop(owner) frees unless owner is NULL. */
void *table_new(struct table *table, const void *owner);
/* NULL unless the handle names a live object of this table. */
void *table_find(const struct table *table, const void *handle);
/* The first live object for NULL; NULL after the last. The previous one may have been freed meanwhile. */
void *table_next(const struct table *table, const void *previous);
void table_free(struct table *table, void *object);
void tables_drop(const void *owner);

struct list {
    void **items;
    size_t count, capacity;
};

void list_add(struct list *list, void *item);
bool list_has(const struct list *list, const void *item);
/* Returns whether the item was there. Keeps the order of the rest. */
bool list_remove(struct list *list, const void *item);
/* Adds the items that the list lacks. */
void list_merge(struct list *list, const struct list *more);
void list_clear(struct list *list);

__attribute__((returns_nonnull)) void *must(void *allocation);
/* Zeroed address space that costs nothing until touched; NULL if there is none. */
void *map_pages(size_t size);

static inline size_t round_up(size_t size, size_t unit)
{
    return (size + unit - 1) / unit * unit;
}
