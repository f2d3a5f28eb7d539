/*
 * Bytes that any thread can read at any offset: a file, the caller's memory, a part of another input, or a spill, which
 * is an unlinked temporary file that one thread fills while others read. Reading uses pread, because mapped pages count
 * as memory, and a mapped file that shrinks kills the process.
 */
#pragma once

#include "base/error.h"
#include "base/vector.h"

/* Buffers filled here are followed by this many zero bytes, so that scanners may read past the end. */
enum { INPUT_PADDING = 128 };

struct input;

/* Takes over `fd`, which is a regular file. */
struct input *input_from_file(int fd, uint64_t size);

/* The bytes must outlive the input. */
struct input *input_from_memory(struct str bytes);

/* `whole` must outlive the part. */
struct input *input_part(struct input *whole, uint64_t offset, uint64_t size);

/* In $TMPDIR, or else /var/tmp, since /tmp is often memory. */
struct input *input_new_spill(void);

/* For one who writes and reads a spill by itself, as a scratch file. */
int input_fd(const struct input *spill);

/* Adds to a spill, from one thread at a time. Returns the offset of the bytes. */
uint64_t input_append(struct input *spill, const void *bytes, size_t size);

/* Ends a spill. With a `failure`, readers that need more than it holds raise that. */
void input_seal(struct input *spill, const struct error *failure);

void input_free(struct input *input);

/* Returns fewer bytes than asked only at the end, and so waits for a spill to grow. Raises if reading fails. */
size_t input_read(struct input *input, uint64_t offset, void *into, size_t size);

/* The size, or `limit` if that is less. Waits for a spill only until this is known. */
uint64_t input_size_up_to(struct input *input, uint64_t limit);

static inline uint64_t input_size(struct input *input)
{
    return input_size_up_to(input, UINT64_MAX);
}

/* How much there is so far. Never waits. */
uint64_t input_size_now(struct input *input);

typedef VECTOR(char) byte_buffer;

/* Replaces what the buffer holds with up to `size` bytes, and pads them. Allocates no more than the input has. */
struct str input_load(struct input *input, uint64_t offset, size_t size, byte_buffer *buffer);

/* One thread's recently read blocks, for small reads here and there. Start with {.input = input}. */
struct input_cache {
    struct input *input;
    struct input_block {
        uint64_t offset;
        byte_buffer bytes;
    } blocks[256];
};

/* At least `size` bytes from `offset` on, unless the input ends first, and often more. Valid until the next call. */
struct str input_cache_read(struct input_cache *cache, uint64_t offset, size_t size);
void input_cache_free(struct input_cache *cache);
