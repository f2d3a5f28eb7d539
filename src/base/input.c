#include "base/input.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/hash.h"

enum { CACHE_BLOCK_BYTES = 16 << 10 };

struct input {
    int fd;
    bool owns_fd;
    const char *memory; /* in place of `fd`; or NULL */
    uint64_t base;
    const char *folder; /* of a spill, like the next */
    uint64_t max_size;

    pthread_mutex_t lock;
    pthread_cond_t grown;
    uint64_t size;
    bool sealed, failed;
    struct error failure;
};

struct input *input_from_file(int fd, uint64_t size)
{
    struct input *input = malloc(sizeof(*input));
    if (!input) {
        if (fd >= 0)
            close(fd);
        error_raise("out of memory");
    }
    *input = (struct input){.fd = fd, .owns_fd = fd >= 0, .size = size, .sealed = true};
    pthread_mutex_init(&input->lock, NULL);
    pthread_cond_init(&input->grown, NULL);
    return input;
}

struct input *input_from_memory(struct str bytes)
{
    struct input *input = input_from_file(-1, bytes.size);
    input->memory = bytes.data;
    return input;
}

struct input *input_part(struct input *whole, uint64_t offset, uint64_t size)
{
    struct input *part = input_from_file(-1, size);
    part->fd = whole->fd;
    part->memory = whole->memory;
    part->base = whole->base + offset;
    return part;
}

struct input *input_new_spill(void)
{
    const char *folder = getenv("TMPDIR");
    if (!folder || !*folder)
        folder = "/var/tmp";
    char *path = memory_format("%s/fenceline-XXXXXX", folder);
    int fd = mkostemp(path, O_CLOEXEC);
    int cause = errno;
    if (fd >= 0)
        unlink(path);
    free(path);
    if (fd < 0)
        error_raise("cannot make a temporary file in %s: %s (TMPDIR names another folder)", folder, strerror(cause));
    struct input *spill = input_from_file(fd, 0);
    spill->sealed = false;
    spill->folder = folder;
    struct rlimit limit;
    spill->max_size = getrlimit(RLIMIT_FSIZE, &limit) == 0 ? limit.rlim_cur : UINT64_MAX;
    return spill;
}

int input_fd(const struct input *spill)
{
    return spill->fd;
}

static _Noreturn void raise_unwritten(const struct input *spill, int cause)
{
    error_raise("cannot write a temporary file in %s: %s (TMPDIR names another folder)", spill->folder,
                strerror(cause));
}

uint64_t input_append(struct input *spill, const void *bytes, size_t size)
{
    uint64_t offset = input_size_now(spill);
    if (offset + size > spill->max_size) /* Trying would bring a signal that kills the caller. */
        raise_unwritten(spill, EFBIG);
    for (size_t done = 0; done < size;) {
        ssize_t written = pwrite(spill->fd, (const char *)bytes + done, size - done, (off_t)(offset + done));
        if (written < 0 && errno != EINTR)
            raise_unwritten(spill, errno);
        done += (size_t)max_i64(written, 0);
    }
    pthread_mutex_lock(&spill->lock);
    spill->size += size;
    pthread_mutex_unlock(&spill->lock);
    pthread_cond_broadcast(&spill->grown);
    return offset;
}

void input_seal(struct input *spill, const struct error *failure)
{
    pthread_mutex_lock(&spill->lock);
    spill->sealed = true;
    spill->failed = failure != NULL;
    if (failure)
        spill->failure = *failure;
    pthread_mutex_unlock(&spill->lock);
    pthread_cond_broadcast(&spill->grown);
}

void input_free(struct input *input)
{
    if (!input)
        return;
    if (input->owns_fd)
        close(input->fd);
    pthread_cond_destroy(&input->grown);
    pthread_mutex_destroy(&input->lock);
    free(input);
}

uint64_t input_size_up_to(struct input *input, uint64_t limit)
{
    pthread_mutex_lock(&input->lock);
    while (input->size < limit && !input->sealed)
        pthread_cond_wait(&input->grown, &input->lock);
    uint64_t size = min_u64(input->size, limit);
    bool failed = size < limit && input->failed;
    pthread_mutex_unlock(&input->lock);
    if (failed)
        error_raise("%s", input->failure.message);
    return size;
}

uint64_t input_size_now(struct input *input)
{
    pthread_mutex_lock(&input->lock);
    uint64_t size = input->size;
    pthread_mutex_unlock(&input->lock);
    return size;
}

static size_t readable(struct input *input, uint64_t offset, size_t size)
{
    uint64_t end = input_size_up_to(input, offset + min_u64(size, UINT64_MAX - offset));
    return end > offset ? end - offset : 0;
}

static void read_exactly(const struct input *input, uint64_t offset, char *into, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t got = pread(input->fd, into + done, size - done, (off_t)(input->base + offset + done));
        if (got == 0)
            error_raise("the trace file shrank while it was open");
        if (got < 0 && errno != EINTR)
            error_raise("cannot read the trace file: %s", strerror(errno));
        done += (size_t)max_i64(got, 0);
    }
}

size_t input_read(struct input *input, uint64_t offset, void *into, size_t size)
{
    /*
     * On AMD's Zen 3 the kernel copies six times as slowly if the target lies 0 to 31 bytes further into its page than
     * the source, as it does for whole pages read into a large malloc. Reading beside it and moving is far cheaper.
     */
    enum { PAGE = 4096, SLOW_DISTANCES = 32, SIDESTEP = 64 };
    size = readable(input, offset, size);
    if (input->memory && size) {
        memcpy(into, input->memory + input->base + offset, size);
        return size;
    }
    size_t done = 0;
    if (size >= (size_t)4 * PAGE && ((uintptr_t)into - input->base - offset) % PAGE < SLOW_DISTANCES) {
        done = size - SIDESTEP;
        read_exactly(input, offset, (char *)into + SIDESTEP, done);
        memmove(into, (char *)into + SIDESTEP, done);
    }
    read_exactly(input, offset + done, (char *)into + done, size - done);
    return size;
}

struct str input_load(struct input *input, uint64_t offset, size_t size, byte_buffer *buffer)
{
    size = readable(input, offset, size);
    buffer->count = 0;
    vector_reserve(buffer, size + INPUT_PADDING);
    buffer->count = input_read(input, offset, buffer->items, size);
    memset(buffer->items + buffer->count, 0, INPUT_PADDING);
    return (struct str){buffer->items, buffer->count};
}

struct str input_cache_read(struct input_cache *cache, uint64_t offset, size_t size)
{
    uint64_t start = offset - offset % CACHE_BLOCK_BYTES;
    size_t needed = offset - start + size;
    struct input_block *block = &cache->blocks[hash_pair(start, 0) % COUNT_OF(cache->blocks)];
    if (block->offset != start || block->bytes.count < max_u64(needed, 1)) {
        /* A little extra spares a second read for the record that crosses the block's end. */
        input_load(cache->input, start, max_u64(needed, CACHE_BLOCK_BYTES) + 1024, &block->bytes);
        block->offset = start;
    }
    return str_skip((struct str){block->bytes.items, block->bytes.count}, offset - start);
}

void input_cache_free(struct input_cache *cache)
{
    for (size_t i = 0; i < COUNT_OF(cache->blocks); i++)
        vector_free(&cache->blocks[i].bytes);
}
