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
