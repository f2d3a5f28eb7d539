/* Chooses the form of a block, and fills it. */
#include "store/block.h"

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

WITH_AVX512_CLONE static struct extent measure(const int64_t *cells)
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

WITH_AVX2_CLONE static void pack_codes(const struct block *block, const int64_t *cells)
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

static unsigned bits_for(uint64_t top_code)
{
    return 64 - (unsigned)__builtin_clzll(top_code | 1);
}

static struct block plain_form(struct extent extent)
{
    unsigned bits = bits_for((uint64_t)extent.most - (uint64_t)extent.least + extent.has_nulls);
    if (bits > MAX_PACKED_BITS)
        return (struct block){.code_mask = UINT64_MAX, .bits = 64};
    return (struct block){NULL, extent.least, (UINT64_C(1) << bits) - 1, 0, (uint8_t)bits, extent.has_nulls};
}

/* `extra` bytes follow the codes: at least the 8 that a load may read past them. */
static struct block fill(struct block form, const int64_t *cells, size_t extra, struct arena *arena)
{
    size_t size = (size_t)form.bits * BLOCK_ROWS / 8;
    form.codes = arena ? arena_alloc(arena, size + extra) : memory_resize(NULL, size + extra, 1);
    form.owns_codes = !arena;
    store_u64(form.codes + size, 0);

    int64_t replaced[BLOCK_ROWS];
    if (form.has_nulls) {
        replace_nulls(cells, (int64_t)((uint64_t)form.base + form.code_mask), replaced);
        cells = replaced;
    }
    pack_codes(&form, cells);
    return form;
}

static struct block constant(int64_t cell)
{
    return (struct block){.codes = (uint8_t *)no_codes, .base = cell};
}

void block_pack(struct block *block, const int64_t cells[BLOCK_ROWS])
{
    *block = all_equal(cells) ? constant(cells[0]) : fill(plain_form(measure(cells)), cells, 8, NULL);
}

/* 0 unless a few samples rise. */
static uint32_t guess_slope(const int64_t *cells)
{
    enum { STEP = (BLOCK_ROWS - 1) / 11 };
    for (size_t i = STEP; i < BLOCK_ROWS; i += STEP) {
        if (cells[i] < cells[i - STEP])
            return 0;
    }
    uint64_t slope = ((uint64_t)cells[BLOCK_ROWS - 1] - (uint64_t)cells[0]) / (BLOCK_ROWS - 1);
    return slope <= UINT32_MAX ? (uint32_t)slope : 0;
}

WITH_AVX2_CLONE static void take_off_slope(const int64_t *restrict cells, uint64_t slope, int64_t *restrict level)
{
    for (uint64_t i = 0, rise = 0; i < BLOCK_ROWS; i++, rise += slope)
        level[i] = (int64_t)((uint64_t)cells[i] - rise);
}

/* Times lie about eight times as close to a line as to their least. */
static bool pack_sloped(struct block *block, const int64_t *cells, struct arena *arena)
{
    uint32_t slope = guess_slope(cells);
    if (slope == 0)
        return false;
    int64_t level[BLOCK_ROWS];
    take_off_slope(cells, slope, level);
    struct extent extent = measure(level);
    /* Near the ends of the range a NULL may have wrapped round, or a number have become one. */
    if (extent.has_nulls || extent.least < INT64_MIN / 2 || extent.most > INT64_MAX / 4 * 3)
        return false;
    struct block form = plain_form(extent);
    if (form.bits == 64)
        return false;
    form.slope = slope;
    *block = fill(form, level, 8, arena);
    return true;
}

/* Names, flags and priorities take a few values that lie far apart. */
static bool pack_by_palette(struct block *block, struct block plain, const int64_t *cells, struct arena *arena)
{
    enum { LEAST_SAVED_BITS = 2, MAX_PLAIN_BITS = 12, MAX_ENTRIES = 32, SAMPLE_ROWS = 128 };
    if (plain.has_nulls || plain.bits <= LEAST_SAVED_BITS || plain.bits > MAX_PLAIN_BITS)
        return false;
    size_t allowed = min_u64((size_t)1 << (plain.bits - LEAST_SAVED_BITS), MAX_ENTRIES), count = 0;
    uint8_t code_of[1 << MAX_PLAIN_BITS];
    memset(code_of, 0, plain.code_mask + 1);
    for (size_t i = 0; i < SAMPLE_ROWS; i++) {
        count += !code_of[cells[i] - plain.base];
        code_of[cells[i] - plain.base] = 1;
    }
    if (count > allowed * 3 / 4 + 1)
        return false;
#pragma GCC unroll 4
    for (size_t i = SAMPLE_ROWS; i < BLOCK_ROWS; i++)
        code_of[cells[i] - plain.base] = 1;

    uint16_t palette[MAX_ENTRIES];
    count = 0;
    for (uint8_t *at = code_of, *end = at + plain.code_mask + 1; (at = memchr(at, 1, (size_t)(end - at))); at++) {
        if (count == allowed)
            return false;
        palette[count] = (uint16_t)(at - code_of);
        *at = (uint8_t)count++;
    }
    for (size_t i = count; i < MAX_ENTRIES; i++)
        palette[i] = palette[count - 1];
    int64_t codes[BLOCK_ROWS];
#pragma GCC unroll 4
    for (size_t i = 0; i < BLOCK_ROWS; i++)
        codes[i] = code_of[cells[i] - plain.base];

    struct block form = plain_form((struct extent){0, (int64_t)count - 1});
    size_t palette_bytes = max_u64(sizeof(*palette) << form.bits, 8);
    *block = fill(form, codes, palette_bytes, arena);
    block->base = plain.base;
    block->has_palette = true;
    memcpy((void *)block_palette(block), palette, palette_bytes);
    return true;
}

void block_pack_final(struct block *block, const int64_t cells[BLOCK_ROWS], struct arena *arena)
{
    if (all_equal(cells)) {
        *block = constant(cells[0]);
    } else if (!pack_sloped(block, cells, arena)) {
        struct block plain = plain_form(measure(cells));
        if (!pack_by_palette(block, plain, cells, arena))
            *block = fill(plain, cells, 8, arena);
    }
}
