#include "store/block.h"

#include "base/memory.h"

/* A code is read with one 8-byte load from the byte where it starts. Wider ones take whole words. */
enum { MAX_PACKED_BITS = 56 };

/* What a block of equal cells reads its codes from. */
static const uint8_t no_codes[8];

struct extent {
    int64_t least, most; /* of the cells that are not NULL */
    bool has_nulls;
};

WITH_AVX2_CLONE static bool all_equal(const int64_t *cells)
{
    int64_t difference = cells[0] ^ cells[BLOCK_ROWS / 2];
    if (difference)
        return false;
    for (size_t i = 0; i < BLOCK_ROWS; i++)
        difference |= cells[i] ^ cells[0];
    return difference == 0;
}

WITH_AVX2_CLONE static struct extent measure(const int64_t *cells)
{
    /* Several lanes, since one running minimum would wait on itself. */
    enum { LANES = 16 };
    int64_t least[LANES], most[LANES];
    memcpy(least, cells, sizeof(least));
    memcpy(most, cells, sizeof(most));
    for (size_t i = LANES; i < BLOCK_ROWS; i += LANES) {
#pragma GCC unroll 1
        for (size_t lane = 0; lane < LANES; lane++) {
            least[lane] = min_i64(least[lane], cells[i + lane]);
            most[lane] = max_i64(most[lane], cells[i + lane]);
        }
    }
    struct extent extent = {INT64_MAX, INT64_MIN, false};
    for (size_t lane = 0; lane < LANES; lane++) {
        extent.least = min_i64(extent.least, least[lane]);
        extent.most = max_i64(extent.most, most[lane]);
    }
    if (extent.least == CELL_NULL) {
        /* Taking 1 away turns NULL into the largest number. */
        int64_t below = INT64_MAX;
        for (size_t i = 0; i < BLOCK_ROWS; i++)
            below = min_i64(below, (int64_t)((uint64_t)cells[i] - 1));
        extent = (struct extent){below + 1, extent.most, true};
    }
    return extent;
}

static ALWAYS_INLINE uint64_t encode(const struct block *block, int64_t cell)
{
    return block->has_nulls && cell == CELL_NULL ? block->mask : (uint64_t)cell - (uint64_t)block->base;
}

/* Eight codes fill whole bytes, so with a constant width every shift is a constant too. */
static ALWAYS_INLINE void pack_width(const struct block *block, const int64_t *restrict cells, unsigned bits)
{
    uint8_t *restrict out = block->codes;
    uint64_t base = (uint64_t)block->base;
    for (size_t group = 0; group < BLOCK_ROWS; group += 8, out += bits) {
        uint64_t word = 0;
#pragma GCC unroll 8
        for (unsigned i = 0; i < 8; i++) {
            uint64_t code = (uint64_t)cells[group + i] - base;
            unsigned at = i * bits % 64;
            word |= code << at;
            if (at + bits >= 64 || i == 7) {
                store_u64(out + (size_t)(i * bits / 64) * 8, word);
                word = at ? code >> (64 - at) : 0;
            }
        }
        if (7 * bits % 64 + bits > 64)
            store_u64(out + (size_t)(bits / 8) * 8, word);
    }
}

#define WIDTH(bits)                                                                                                    \
    case bits:                                                                                                         \
        pack_width(block, cells, bits);                                                                                \
        break;
#define FOUR_WIDTHS(after) WIDTH((after) + 1) WIDTH((after) + 2) WIDTH((after) + 3) WIDTH((after) + 4)
#define SIXTEEN_WIDTHS(after)                                                                                          \
    FOUR_WIDTHS(after) FOUR_WIDTHS((after) + 4) FOUR_WIDTHS((after) + 8) FOUR_WIDTHS((after) + 12)

static void pack_codes(const struct block *block, const int64_t *cells)
{
    switch (block->bits) {
        SIXTEEN_WIDTHS(0)
        SIXTEEN_WIDTHS(16)
    default:
        pack_width(block, cells, block->bits);
    }
}

WITH_AVX2_CLONE static void replace_nulls(const int64_t *restrict cells, int64_t stand_in, int64_t *restrict replaced)
{
    for (size_t i = 0; i < BLOCK_ROWS; i++)
        replaced[i] = cells[i] == CELL_NULL ? stand_in : cells[i];
}

void block_pack(struct block *block, const int64_t cells[BLOCK_ROWS])
{
    if (all_equal(cells)) {
        *block = (struct block){.codes = (uint8_t *)no_codes, .base = cells[0]};
        return;
    }
    struct extent extent = measure(cells);
    uint64_t top_code = (uint64_t)extent.most - (uint64_t)extent.least + extent.has_nulls;
    unsigned bits = 64 - (unsigned)__builtin_clzll(top_code);
    struct block packed = {.mask = UINT64_MAX, .bits = 64};
    if (bits <= MAX_PACKED_BITS)
        packed = (struct block){NULL, extent.least, (UINT64_C(1) << bits) - 1, (uint8_t)bits, extent.has_nulls};
    size_t size = (size_t)packed.bits * BLOCK_ROWS / 8;
    packed.codes = memory_resize(NULL, size + 8, 1);
    packed.owns_codes = true;
    store_u64(packed.codes + size, 0);

    int64_t replaced[BLOCK_ROWS];
    if (packed.has_nulls) {
        replace_nulls(cells, (int64_t)((uint64_t)packed.base + packed.mask), replaced);
        cells = replaced;
    }
    pack_codes(&packed, cells);
    *block = packed;
}

/* One load then holds four codes, wherever in a byte they start. */
enum { MAX_NARROW_BITS = 14 };

/* `count` is a multiple of 4. */
WITH_AVX2_CLONE static void unpack_narrow(const struct block *block, size_t first, size_t count, int64_t *cells)
{
    typedef uint64_t four __attribute__((vector_size(32)));
    const uint8_t *codes = block->codes;
    uint64_t bits = block->bits, mask = block->mask, base = (uint64_t)block->base;
    uint64_t null_code = block->has_nulls ? mask : UINT64_MAX;
    four shifts = {0, bits, 2 * bits, 3 * bits};
    for (size_t i = 0, bit = first * bits; i < count; i += 4, bit += 4 * bits) {
        four code = ((four){0} + (load_u64(codes + bit / 8) >> bit % 8)) >> shifts & mask;
        four is_null = (four)(code == null_code), cell = ((code + base) & ~is_null) | (is_null & (uint64_t)CELL_NULL);
        memcpy(cells + i, &cell, sizeof(cell));
    }
}

void block_unpack(const struct block *block, size_t first, size_t count, int64_t *cells)
{
    struct block copy = *block; /* Stores to `cells` cannot change a copy, so it stays in registers. */
    if (copy.bits == 0) {
        for (size_t i = 0; i < count; i++)
            cells[i] = copy.base;
    } else if (copy.bits <= MAX_NARROW_BITS) {
        unpack_narrow(block, first, count - count % 4, cells);
        for (size_t i = count - count % 4; i < count; i++)
            cells[i] = block_get(&copy, first + i);
    } else if (copy.has_nulls) {
        for (size_t i = 0; i < count; i++)
            cells[i] = block_get(&copy, first + i);
    } else {
#pragma GCC unroll 4
        for (size_t i = 0; i < count; i++)
            cells[i] = block_get(&copy, first + i);
    }
}

void block_set(struct block *block, size_t index, int64_t cell)
{
    if (block_get(block, index) == cell)
        return;
    uint64_t code = encode(block, cell);
    if (cell == CELL_NULL ? block->has_nulls : code <= block->mask - block->has_nulls) {
        size_t bit = index * block->bits;
        uint64_t others = load_u64(block->codes + bit / 8) & ~(block->mask << bit % 8);
        store_u64(block->codes + bit / 8, others | code << bit % 8);
        return;
    }
    int64_t cells[BLOCK_ROWS];
    block_unpack(block, 0, BLOCK_ROWS, cells);
    cells[index] = cell;
    struct block old = *block;
    block_pack(block, cells);
    block_free(&old);
}

struct block block_share(const struct block *block)
{
    struct block shared = *block;
    shared.owns_codes = false;
    return shared;
}

void block_free(struct block *block)
{
    if (block->owns_codes)
        free(block->codes);
}
