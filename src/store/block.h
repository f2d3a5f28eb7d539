/* BLOCK_ROWS cells of one column, stored as distances from the least, in as few bits as the largest needs. */
#pragma once

#include "base/memory.h"
#include "store/cell.h"

enum { BLOCK_BITS = 10, BLOCK_ROWS = 1 << BLOCK_BITS };

struct block {
    uint8_t *codes;
    int64_t base;
    uint64_t code_mask;
    uint32_t slope; /* Distances are from a line that starts at `base` and rises by this with each row. */
    uint8_t bits;
    bool has_nulls; /* The code with every bit set then means NULL. */
    bool owns_codes;
    bool has_palette; /* Codes then index the few distances that occur, in rising order. */
};

/* It has an entry for every code. */
static inline const uint16_t *block_palette(const struct block *block)
{
    return (const uint16_t *)(block->codes + (size_t)block->bits * BLOCK_ROWS / 8);
}

static inline int64_t block_get(const struct block *block, size_t index)
{
    size_t bit = index * block->bits;
    uint64_t code = load_u64(block->codes + bit / 8) >> bit % 8 & block->code_mask;
    if (block->has_nulls && code == block->code_mask)
        return CELL_NULL;
    if (unlikely(block->has_palette))
        code = block_palette(block)[code];
    return (int64_t)((uint64_t)block->base + code + block->slope * index);
}

/* No cell lies further than this above `base`. */
static inline uint64_t block_reach(const struct block *block)
{
    return block->has_palette ? block_palette(block)[block->code_mask]
                              : block->code_mask + (uint64_t)block->slope * (BLOCK_ROWS - 1);
}

void block_pack(struct block *block, const int64_t cells[BLOCK_ROWS]);

/* Into an arena, and with a slope or a palette where that is smaller. Such a block is slow to change. */
void block_pack_final(struct block *block, const int64_t cells[BLOCK_ROWS], struct arena *arena);

void block_unpack(const struct block *block, size_t first, size_t count, int64_t *cells);
void block_set(struct block *block, size_t index, int64_t cell);
struct block block_share(const struct block *block);
void block_free(struct block *block);
