#include "format/dat/inflate.h"

#include <isa-l/igzip_lib.h>
#include <zstd.h>

static size_t inflate_zstd(struct dat_inflater *inflater, struct str packed, char *into, size_t size)
{
    if (!inflater->zstd && !(inflater->zstd = ZSTD_createDCtx()))
        error_raise("out of memory");
    size_t made = ZSTD_decompressDCtx(inflater->zstd, into, size, packed.data, packed.size);
    return ZSTD_isError(made) ? 0 : made;
}

static size_t inflate_zlib(struct dat_inflater *inflater, struct str packed, char *into, size_t size)
{
    if (!inflater->zlib)
        inflater->zlib = NEW(struct inflate_state);
    struct inflate_state *state = inflater->zlib;
    isal_inflate_init(state);
    state->crc_flag = ISAL_ZLIB;
    state->next_in = (uint8_t *)packed.data;
    state->avail_in = (uint32_t)packed.size;
    state->next_out = (uint8_t *)into;
    state->avail_out = (uint32_t)size;
    return isal_inflate(state) == ISAL_DECOMP_OK ? size - state->avail_out : 0;
}

struct str dat_inflate(struct dat_inflater *inflater, enum dat_compression compression, struct input *input,
                       struct dat_block block, byte_buffer *into)
{
    struct str packed = input_load(input, block.offset, block.packed_size, &inflater->packed);
    into->count = 0;
    vector_reserve(into, (size_t)block.size + INPUT_PADDING);
    into->count = (compression == DAT_ZSTD ? inflate_zstd : inflate_zlib)(inflater, packed, into->items, block.size);
    memset(into->items + into->count, 0, INPUT_PADDING);
    return (struct str){into->items, into->count};
}

void dat_inflater_free(struct dat_inflater *inflater)
{
    ZSTD_freeDCtx(inflater->zstd);
    free(inflater->zlib);
    vector_free(&inflater->packed);
}
