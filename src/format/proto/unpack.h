/* Compressed packets: a zlib stream or zstd frames, which hold a Trace of their own. */
#pragma once

#include "base/input.h"

enum unpack_result { UNPACK_DONE, UNPACK_DAMAGED, UNPACK_TOO_LARGE };

/* One thread's decompressors. */
struct unpacker;

struct unpacker *unpacker_new(void);
void unpacker_free(struct unpacker *unpacker);

/* These append as much as they can decompress, and stop once `into` holds more than `limit` bytes. */
enum unpack_result unpack_zlib(struct unpacker *unpacker, struct str packed, byte_buffer *into, size_t limit);
enum unpack_result unpack_zstd(struct unpacker *unpacker, struct str packed, byte_buffer *into, size_t limit);
