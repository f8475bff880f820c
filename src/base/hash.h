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

/* For a key with an address in it. XXH3 only XORs its seed into one word, so as a seed and a number, two such
 * pairs can cancel out. */
static inline uint64_t hash_both(uint64_t one, uint64_t other)
{
    return hash_bytes(0, (const uint64_t[]){one, other}, 2 * sizeof one);
}

/* Not XXH3. It is for the shim's busiest paths, where a call to that would miss the instruction cache. */
static inline uint64_t hash_pair(uint64_t one, uint64_t other)
{
    __uint128_t product =
        (__uint128_t)(one ^ UINT64_C(0x9e3779b97f4a7c15)) * (other ^ UINT64_C(0xc2b2ae3d27d4eb4f));
    return (uint64_t)product ^ (uint64_t)(product >> 64);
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
