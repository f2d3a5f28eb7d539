/* Reads and changes a block. */
#include "store/block.h"

/* One load then holds four codes, wherever in a byte they start. */
enum { MAX_NARROW_BITS = 14 };

/* `count` is a multiple of 4. */
WITH_AVX2_CLONE static void unpack_narrow(const struct block *block, size_t first, size_t count, int64_t *cells)
{
    typedef uint64_t four __attribute__((vector_size(32)));
    const uint8_t *codes = block->codes;
    uint64_t bits = block->bits, mask = block->code_mask, base = (uint64_t)block->base;
    uint64_t null_code = block->has_nulls ? mask : UINT64_MAX;
    four shifts = {0, bits, 2 * bits, 3 * bits};
    for (size_t i = 0, bit = first * bits; i < count; i += 4, bit += 4 * bits) {
        four code = ((four){0} + (load_u64(codes + bit / 8) >> bit % 8)) >> shifts & mask;
        four is_null = (four)(code == null_code), cell = ((code + base) & ~is_null) | (is_null & (uint64_t)CELL_NULL);
        memcpy(cells + i, &cell, sizeof(cell));
    }
}

static void unpack_by_palette(const struct block *block, size_t first, size_t count, int64_t *cells)
{
    struct block codes = {block->codes, 0, block->code_mask, 0, block->bits};
    unpack_narrow(&codes, first, count, cells);
    const uint16_t *palette = block_palette(block);
    int64_t base = block->base;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        cells[i] = base + palette[cells[i]];
}

WITH_AVX2_CLONE static void unpack_wide(const struct block *block, size_t first, size_t count, int64_t *cells)
{
    const uint8_t *codes = block->codes;
    uint64_t bits = block->bits, mask = block->code_mask, slope = block->slope;
    uint64_t line = (uint64_t)block->base + slope * first;
#pragma GCC unroll 4
    for (size_t i = 0, bit = first * bits; i < count; i++, bit += bits, line += slope)
        cells[i] = (int64_t)(line + (load_u64(codes + bit / 8) >> bit % 8 & mask));
}

void block_unpack(const struct block *block, size_t first, size_t count, int64_t *cells)
{
    struct block copy = *block; /* Stores to `cells` cannot change a copy, so it stays in registers. */
    size_t done = count - count % 4;
    if (copy.bits == 0) {
        for (size_t i = 0; i < done; i++)
            cells[i] = copy.base;
    } else if (copy.has_palette) {
        unpack_by_palette(block, first, done, cells);
    } else if (copy.bits <= MAX_NARROW_BITS && copy.slope == 0) {
        unpack_narrow(block, first, done, cells);
    } else if (!copy.has_nulls) {
        unpack_wide(block, first, done, cells);
    } else {
        copy.slope = 0; /* as it is wherever there are NULLs, but the compiler cannot know */
        done = 0;
    }
    for (size_t i = done; i < count; i++)
        cells[i] = block_get(&copy, first + i);
}

static bool set_in_place(struct block *block, size_t index, int64_t cell)
{
    uint64_t mask = block->code_mask;
    uint64_t code = cell == CELL_NULL ? mask : (uint64_t)cell - (uint64_t)block->base;
    if (!block->owns_codes || (cell == CELL_NULL ? !block->has_nulls : code > mask - block->has_nulls))
        return false;
    size_t bit = index * block->bits;
    uint64_t others = load_u64(block->codes + bit / 8) & ~(mask << bit % 8);
    store_u64(block->codes + bit / 8, others | code << bit % 8);
    return true;
}

void block_set(struct block *block, size_t index, int64_t cell)
{
    if (block_get(block, index) == cell || set_in_place(block, index, cell))
        return;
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
