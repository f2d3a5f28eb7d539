#include "base/sort.h"

#include "base/memory.h"

enum { DIGIT_BITS = 11, DIGITS = 1 << DIGIT_BITS };

/* Each word is a part of a key above an index. Sorts them by `bits` bits from `shift` up; returns where they ended. */
static uint64_t *radix_sort(uint64_t *words, uint64_t *spare, size_t count, unsigned shift, unsigned bits)
{
    for (unsigned end = shift + bits; shift < end; shift += DIGIT_BITS) {
        uint32_t starts[DIGITS] = {0};
        for (size_t i = 0; i < count; i++)
            starts[(words[i] >> shift) % DIGITS]++;
        for (uint32_t digit = 0, total = 0; digit < DIGITS; digit++) {
            total += starts[digit];
            starts[digit] = total - starts[digit];
        }
        for (size_t i = 0; i < count; i++)
            spare[starts[(words[i] >> shift) % DIGITS]++] = words[i];
        uint64_t *sorted = spare;
        spare = words;
        words = sorted;
    }
    return words;
}

static unsigned bit_width(uint64_t value)
{
    return value ? 64 - (unsigned)__builtin_clzll(value) : 0;
}

uint32_t *sort_indexes(const int64_t *keys, size_t count)
{
    uint32_t *order = memory_resize(NULL, count, sizeof(*order));
    int64_t least = INT64_MAX, most = INT64_MIN;
    bool sorted = true;
    for (size_t i = 0; i < count; i++) {
        order[i] = (uint32_t)i;
        sorted &= keys[i] >= most;
        least = min_i64(least, keys[i]);
        most = max_i64(most, keys[i]);
    }
    if (sorted)
        return order;

    /* Keys too wide to share a word with an index take a second round. */
    unsigned key_bits = bit_width((uint64_t)most - (uint64_t)least), index_bits = bit_width(count) | 1;
    uint64_t *words = memory_resize(NULL, count * 2, sizeof(*words));
    for (unsigned done = 0; done < key_bits; done += 64 - index_bits) {
        for (size_t i = 0; i < count; i++)
            words[i] = ((uint64_t)keys[order[i]] - (uint64_t)least) >> done << index_bits | order[i];
        unsigned bits = (unsigned)min_u64(key_bits - done, 64 - index_bits);
        const uint64_t *result = radix_sort(words, words + count, count, index_bits, bits);
        for (size_t i = 0; i < count; i++)
            order[i] = (uint32_t)(result[i] & ((UINT64_C(1) << index_bits) - 1));
    }
    free(words);
    return order;
}
