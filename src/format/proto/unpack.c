#include "format/proto/unpack.h"

#include <isa-l/igzip_lib.h>
#include <zstd.h>
#include <zstd_errors.h>

enum { STEP_BYTES = 512 << 10 };

struct unpacker {
    struct inflate_state inflate;
    ZSTD_DCtx *zstd;
};

struct unpacker *unpacker_new(void)
{
    return NEW(struct unpacker);
}

void unpacker_free(struct unpacker *unpacker)
{
    if (unpacker)
        ZSTD_freeDCtx(unpacker->zstd);
    free(unpacker);
}

enum unpack_result unpack_zlib(struct unpacker *unpacker, struct str packed, byte_buffer *into, size_t limit)
{
    struct inflate_state *state = &unpacker->inflate;
    isal_inflate_init(state);
    state->crc_flag = ISAL_ZLIB;
    state->next_in = (uint8_t *)packed.data;
    state->avail_in = (uint32_t)packed.size;
    while (into->count <= limit) {
        vector_reserve(into, STEP_BYTES);
        state->next_out = (uint8_t *)into->items + into->count;
        state->avail_out = STEP_BYTES;
        int status = isal_inflate(state);
        into->count += STEP_BYTES - min_u64(state->avail_out, STEP_BYTES);
        if (status != ISAL_DECOMP_OK)
            return UNPACK_DAMAGED;
        if (state->block_state == ISAL_BLOCK_FINISH)
            return UNPACK_DONE;
        if (state->avail_out)
            return UNPACK_DAMAGED;
    }
    return UNPACK_TOO_LARGE;
}

enum unpack_result unpack_zstd(struct unpacker *unpacker, struct str packed, byte_buffer *into, size_t limit)
{
    if (!unpacker->zstd)
        unpacker->zstd = ZSTD_createDCtx();
    if (!unpacker->zstd)
        error_raise("out of memory");
    ZSTD_DCtx_reset(unpacker->zstd, ZSTD_reset_session_only);
    ZSTD_inBuffer in = {packed.data, packed.size, 0};
    while (into->count <= limit) {
        vector_reserve(into, STEP_BYTES);
        ZSTD_outBuffer out = {into->items + into->count, STEP_BYTES, 0};
        size_t wanted = ZSTD_decompressStream(unpacker->zstd, &out, &in);
        into->count += out.pos;
        if (ZSTD_getErrorCode(wanted) == ZSTD_error_memory_allocation)
            error_raise("out of memory");
        if (ZSTD_isError(wanted))
            return UNPACK_DAMAGED;
        if (in.pos == in.size && (wanted == 0 || out.pos < out.size))
            return wanted == 0 ? UNPACK_DONE : UNPACK_DAMAGED;
    }
    return UNPACK_TOO_LARGE;
}
