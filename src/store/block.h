/* BLOCK_ROWS cells of one column, stored as distances from the least, in as few bits as the largest needs. */
#pragma once

#include "store/cell.h"

enum { BLOCK_BITS = 10, BLOCK_ROWS = 1 << BLOCK_BITS };

struct block {
    uint8_t *codes;
    int64_t base;
    uint64_t mask;
    uint8_t bits;
    bool has_nulls; /* The code with every bit set then means NULL. */
    bool owns_codes;
};

static inline int64_t block_get(const struct block *block, size_t index)
{
    size_t bit = index * block->bits;
    uint64_t code = load_u64(block->codes + bit / 8) >> bit % 8 & block->mask;
    return block->has_nulls && code == block->mask ? CELL_NULL : (int64_t)((uint64_t)block->base + code);
}

void block_pack(struct block *block, const int64_t cells[BLOCK_ROWS]);
void block_unpack(const struct block *block, size_t first, size_t count, int64_t *cells);
void block_set(struct block *block, size_t index, int64_t cell);
struct block block_share(const struct block *block);
void block_free(struct block *block);
