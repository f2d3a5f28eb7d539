/* The compression inside a version 7 file. */
#pragma once

#include "base/input.h"

enum dat_compression { DAT_PLAIN, DAT_ZSTD, DAT_ZLIB };

/* One thread's state. All zeros is ready for use. */
struct dat_inflater {
    struct ZSTD_DCtx_s *zstd;
    struct inflate_state *zlib;
    byte_buffer packed;
};

/* Compressed bytes in the file, and the size that they claim to inflate to. */
struct dat_block {
    uint64_t offset;
    uint32_t packed_size, size;
};

/* Replaces what `into` holds, and pads it. The result is short if the block is damaged or cut off. */
struct str dat_inflate(struct dat_inflater *inflater, enum dat_compression compression, struct input *input,
                       struct dat_block block, byte_buffer *into);
void dat_inflater_free(struct dat_inflater *inflater);
