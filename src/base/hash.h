/* Hashes for tables in memory. They are never stored. */
#pragma once

#include "base/str.h"

static inline uint64_t hash_pair(uint64_t a, uint64_t b)
{
    __uint128_t product = (__uint128_t)(a ^ UINT64_C(0x9e3779b97f4a7c15)) * (b ^ UINT64_C(0xd1b54a32d192ed03));
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static inline uint64_t hash_text(struct str text)
{
    uint64_t hash = text.size;
    if (text.size < 8) {
        uint64_t word = 0;
        for (size_t i = 0; i < text.size; i++)
            word = word << 8 | (unsigned char)text.data[i];
        return hash_pair(word, hash);
    }
    size_t at = 0;
    for (; at + 16 < text.size; at += 16)
        hash = hash_pair(load_u64(text.data + at), load_u64(text.data + at + 8) ^ hash);
    return hash_pair(load_u64(text.data + min_u64(at, text.size - 8)), load_u64(text.data + text.size - 8) + hash * 31);
}
