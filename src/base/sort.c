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

enum { MAX_SPREAD_BITS = 13, MAX_MOVES_PER_KEY = 4 };

/*
 * A few thousand times are nearly in order after one pass over their top bits: those that share these are few, or came
 * in order. Insertion does the rest. False if that proves too slow.
 */
static bool sort_spread(const int64_t *keys, size_t count, int64_t least, unsigned key_bits, uint64_t *words)
{
    unsigned digit_bits = (unsigned)min_u64(min_u64(bit_width(count) + 1, MAX_SPREAD_BITS), key_bits);
    unsigned shift = key_bits - digit_bits;
    uint16_t starts[1 << MAX_SPREAD_BITS];
    memset(starts, 0, sizeof(*starts) << digit_bits);
    for (size_t i = 0; i < count; i++)
        starts[((uint64_t)keys[i] - (uint64_t)least) >> shift]++;
    for (unsigned digit = 0, total = 0; digit < 1U << digit_bits; digit++) {
        unsigned size = starts[digit];
        starts[digit] = (uint16_t)total;
        total += size;
    }
    for (size_t i = 0; i < count; i++) {
        uint64_t key = (uint64_t)keys[i] - (uint64_t)least;
        words[starts[key >> shift]++] = key << 16 | i;
    }
    for (size_t i = 1, moves = 0; i < count; i++) {
        uint64_t word = words[i];
        if (likely(words[i - 1] < word))
            continue;
        size_t at = i;
        for (; at && words[at - 1] > word; at--)
            words[at] = words[at - 1];
        words[at] = word;
        if ((moves += i - at) > count * MAX_MOVES_PER_KEY)
            return false;
    }
    return true;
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

    unsigned key_bits = bit_width((uint64_t)most - (uint64_t)least), index_bits = bit_width(count) | 1;
    uint64_t *words = memory_resize(NULL, count * 2, sizeof(*words));
    if (count <= 2 << MAX_SPREAD_BITS && key_bits <= 48 && sort_spread(keys, count, least, key_bits, words)) {
        for (size_t i = 0; i < count; i++)
            order[i] = (uint16_t)words[i];
        free(words);
        return order;
    }

    /* Keys too wide to share a word with an index take a second round. */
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
