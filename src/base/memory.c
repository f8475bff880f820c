#include <stdint.h>
#include <string.h>

/* Nearly every key is one word, and a call into libc for each was a tenth of a report's time. */
static inline int compare_keys(const void *one, const void *other, size_t size)
{
    return size == sizeof(uint64_t) ? __builtin_memcmp(one, other, sizeof(uint64_t)) != 0
                                    : memcmp(one, other, size);
}
#define memcmp compare_keys

/* Lookups are a sixth of a report's time if their parts are not inlined. */
__attribute__((flatten)) void *search_map(void *map, size_t size, void *key, size_t key_size, int mode);
#define stbds_hmget_key search_map

#define STB_DS_IMPLEMENTATION
#include "base/memory.h"
#undef stbds_hmget_key

#include <stdio.h>

/* A map keeps the index that it last found. One call after another asks for the same process, thread or stream,
 * and a loop asks for its launches in the order in which they were added. */
void *stbds_hmget_key(void *map, size_t size, void *key, size_t key_size, int mode);
void *stbds_hmget_key(void *map, size_t size, void *key, size_t key_size, int mode)
{
    if (map && mode == STBDS_HM_BINARY && key_size == sizeof(uint64_t)) {
        stbds_array_header *header = stbds_header(STBDS_HASH_TO_ARR(map, size));
        for (size_t index = header->temp, end = index + 2; index < end && index < header->length - 1; index++) {
            if (!memcmp((char *)map + index * size, key, key_size)) {
                header->temp = (ptrdiff_t)index;
                return map;
            }
        }
    }
    return search_map(map, size, key, key_size, mode);
}

enum {
    BLOCK_BYTES = 64 * 1024,
    ALIGNMENT = 8
};

void *must_have(void *memory)
{
    if (!memory) {
        fputs("cuaudit: out of memory\n", stderr);
        exit(2);
    }
    return memory;
}

void *xcalloc(size_t count, size_t size)
{
    return must_have(calloc(count ? count : 1, size ? size : 1));
}

void *xrealloc(void *old, size_t size)
{
    return must_have(realloc(old, size ? size : 1));
}

char *xstrdup(const char *text)
{
    return must_have(strdup(text));
}

void *arena_alloc(struct arena *arena, size_t size)
{
    size = (size / ALIGNMENT + 1) * ALIGNMENT;
    if (size > arena->left) {
        arena->left = size > BLOCK_BYTES ? size : BLOCK_BYTES;
        arena->next = xcalloc(1, arena->left);
        arrput(arena->blocks, arena->next);
    }
    void *memory = arena->next;
    arena->next += size;
    arena->left -= size;
    return memory;
}

void *arena_copy(struct arena *arena, const void *bytes, size_t size)
{
    void *copy = arena_alloc(arena, size);
    return size ? memcpy(copy, bytes, size) : copy;
}

const char *arena_text(struct arena *arena, const char *text)
{
    return text ? arena_copy(arena, text, strlen(text) + 1) : NULL;
}

const char *arena_vformat(struct arena *arena, const char *format, va_list arguments)
{
    char *text;
    if (vasprintf(&text, format, arguments) < 0)
        text = NULL;
    const char *copy = arena_text(arena, must_have(text));
    free(text);
    return copy;
}

const char *arena_format(struct arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *text = arena_vformat(arena, format, arguments);
    va_end(arguments);
    return text;
}

void arena_free(struct arena *arena)
{
    arr_each(block, arena->blocks)
        free(*block);
    arrfree(arena->blocks);
    *arena = (struct arena){0};
}

bool texts_have(const char *const *texts, const char *text)
{
    arr_each(known, texts)
        if (!strcmp(*known, text))
            return true;
    return false;
}

bool texts_add_once(const char ***texts, const char *text)
{
    if (texts_have(*texts, text))
        return false;
    arrput(*texts, text);
    return true;
}
