/* hash.h - XXH3, whose values are stable across releases and machines. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

uint64_t hash_bytes(uint64_t seed, const void *bytes, size_t size);

static inline uint64_t hash_number(uint64_t seed, int64_t number)
{
    return hash_bytes(seed, &number, sizeof number);
}

static inline uint64_t hash_text(uint64_t seed, const char *text)
{
    return hash_bytes(seed, text ? text : "", text ? strlen(text) : 0);
}

static inline uint64_t hash_without(uint64_t hash, const char *text, int (*is_ignored)(int))
{
    for (; text && *text; text++)
        if (!is_ignored((unsigned char)*text))
            hash = hash_number(hash, *text);
    return hash;
}
