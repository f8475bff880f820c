#include "shim/libs/notes.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "base/tree.h"
#include "base/util.h"

struct note_entry {
    struct note_key key;
    max_align_t note[];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *tree;
static struct note_entry *recent[512]; /* A walk down the tree misses the cache at each level. */

void notes_lock(void)
{
    pthread_mutex_lock(&lock);
}

void notes_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

static int compare_keys(const void *left, const void *right)
{
    return memcmp(left, right, sizeof(struct note_key));
}

static struct note_entry **recent_place(struct note_key key)
{
    return &recent[hash_pair(key.handle, (uintptr_t)key.kind) % COUNT_OF(recent)];
}

static struct note_entry *find_entry(struct note_key key)
{
    struct note_entry **place = recent_place(key);
    if (*place && !compare_keys(&(*place)->key, &key))
        return *place;
    struct note_entry **node = tfind(&key, &tree, compare_keys);
    return node ? *place = *node : NULL;
}

void *note_find(struct note_key key)
{
    struct note_entry *entry = find_entry(key);
    return entry ? entry->note : NULL;
}

void *note_obtain(struct note_key key)
{
    struct note_entry *entry = find_entry(key);
    if (entry)
        return entry->note;
    if (!(entry = calloc(1, sizeof *entry + key.kind->bytes)))
        return NULL;
    entry->key = key;
    if (tsearch(entry, &tree, compare_keys))
        return entry->note;
    free(entry);
    return NULL;
}

void note_drop(struct note_key key)
{
    struct note_entry *entry = find_entry(key);
    if (!entry)
        return;
    *recent_place(key) = NULL;
    tdelete(&key, &tree, compare_keys);
    if (key.kind->release)
        key.kind->release(entry->note);
    free(entry);
}

struct visit {
    const struct note_kind *kind;
    void (*visit)(void *note);
};

static void visit_entry(const void *node, VISIT order, void *data)
{
    struct note_entry *entry = *(struct note_entry *const *)node;
    const struct visit *wanted = data;
    if ((order == postorder || order == leaf) && entry->key.kind == wanted->kind)
        wanted->visit(entry->note);
}

void notes_each(const struct note_kind *kind, void (*visit)(void *note))
{
    twalk_r(tree, visit_entry, &(struct visit){kind, visit});
}

/* If another thread held the lock at the fork, it may have left the tree half changed. */
void notes_after_fork(void)
{
    if (pthread_mutex_trylock(&lock))
        tree = NULL;
    memset(recent, 0, sizeof recent);
    pthread_mutex_init(&lock, NULL);
}
