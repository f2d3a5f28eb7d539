/* The filters that undo compression and UTF-16. */
#include <archive.h>
#include <errno.h>
#include <iconv.h>
#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "load/filter.h"

static bool is_gzip(struct str head)
{
    return str_starts_with(head, STR("\x1f\x8b\x08"));
}

static bool refill(struct filter *filter, struct inflate_state *state)
{
    if (state->avail_in == 0) {
        state->avail_in = (uint32_t)filter_read(filter, 0);
        state->next_in = (uint8_t *)filter->in;
    }
    return state->avail_in > 0;
}

static bool inflate_stream(struct filter *filter, struct inflate_state *state,
                           bool (*fill)(struct filter *filter, struct inflate_state *state))
{
    while (state->block_state != ISAL_BLOCK_FINISH) {
        bool has_input = fill(filter, state);
        state->next_out = (uint8_t *)filter->out;
        size_t room = filter_room(filter, sizeof(filter->out));
        state->avail_out = (uint32_t)room;
        int status = isal_inflate(state);
        size_t size = room - state->avail_out;
        filter_write(filter, filter->out, size);
        if (status != ISAL_DECOMP_OK || (!has_input && size == 0 && state->block_state != ISAL_BLOCK_FINISH))
            return false;
    }
    return true;
}

/* Inflates one member, and leaves the input just after it. */
static bool inflate_member(struct filter *filter, struct inflate_state *state)
{
    struct isal_gzip_header header;
    isal_gzip_header_init(&header);
    isal_inflate_reset(state);
    for (int status; (status = isal_read_gzip_header(state, &header)) != ISAL_DECOMP_OK;) {
        if (status != ISAL_END_INPUT || !refill(filter, state))
            return false;
    }
    state->crc_flag = ISAL_GZIP_NO_HDR_VER;
    return inflate_stream(filter, state, refill);
}

static bool run_gzip(struct filter *filter)
{
    struct inflate_state *state = filter->state = NEW(struct inflate_state);
    isal_inflate_init(state);
    while (refill(filter, state)) {
        if (*state->next_in == 0) { /* Tapes and some transfers pad with zeros. */
            state->next_in++;
            state->avail_in--;
        } else if (!inflate_member(filter, state)) {
            return false;
        }
    }
    return true;
}

static bool run_zip_deflated(struct filter *filter)
{
    struct inflate_state *state = filter->state = NEW(struct inflate_state);
    isal_inflate_init(state);
    state->crc_flag = ISAL_GZIP_NO_HDR;
    return inflate_stream(filter, state, refill) && state->crc == filter->checksum;
}

static bool run_zip_stored(struct filter *filter)
{
    uint32_t checksum = 0;
    for (size_t size; (size = filter_read(filter, 0));) {
        checksum = crc32_gzip_refl(checksum, (const uint8_t *)filter->in, size);
        filter_write(filter, filter->in, size);
    }
    return checksum == filter->checksum;
}

const struct filter_type zip_stored_filter = {.run = run_zip_stored};
const struct filter_type zip_deflated_filter = {.run = run_zip_deflated, .release = free};

/* `atrace -z` prints "TRACE:" and a zlib stream. Through a terminal, adb puts returns before every newline in both. */
struct atrace_stream {
    struct inflate_state inflate;
    size_t added_returns; /* before each newline */
    size_t held_returns;  /* from the end of the last read */
};

/* Where the zlib stream begins, or 0. */
static size_t find_atrace_stream(struct str head, size_t *added_returns)
{
    enum { MAX_RETURNS = 3 };
    const struct str mark = STR("TRACE:");
    const char *found = memmem(head.data, strnlen(head.data, head.size), mark.data, mark.size);
    if (!found)
        return 0;
    struct str rest = str_between(found + mark.size, head.data + head.size);
    for (*added_returns = 0; *added_returns < MAX_RETURNS && str_starts_with(rest, STR("\r")); ++*added_returns)
        rest = str_skip(rest, 1);
    bool is_zlib = rest.size > 2 && str_starts_with(rest, STR("\n\x78")) && (0x7800 + (uint8_t)rest.data[2]) % 31 == 0;
    return is_zlib ? (size_t)(rest.data + 1 - head.data) : 0;
}

static bool is_compressed_atrace(struct str head)
{
    return find_atrace_stream(head, &(size_t){0}) > 0;
}

static size_t count_last_returns(const char *bytes, size_t size, size_t most)
{
    size_t count = 0;
    while (count < min_u64(size, most) && bytes[size - 1 - count] == '\r')
        count++;
    return count;
}

static bool refill_without_returns(struct filter *filter, struct inflate_state *state)
{
    struct atrace_stream *stream = filter->state;
    for (size_t got = 1; state->avail_in == 0 && got > 0;) {
        size_t size = stream->held_returns;
        memset(filter->in, '\r', size);
        got = filter_read(filter, size);
        for (size_t i = size, end = size + got; i < end; i++) {
            if (filter->in[i] == '\n')
                size -= count_last_returns(filter->in, size, stream->added_returns);
            filter->in[size++] = filter->in[i];
        }
        stream->held_returns = got ? count_last_returns(filter->in, size, stream->added_returns) : 0;
        state->next_in = (uint8_t *)filter->in;
        state->avail_in = (uint32_t)(size - stream->held_returns);
    }
    return state->avail_in > 0;
}

static bool run_atrace(struct filter *filter)
{
    struct atrace_stream *stream = filter->state = NEW(struct atrace_stream);
    struct str head = {filter->in, input_read(filter->from, 0, filter->in, FILTER_HEAD_BYTES)};
    filter->bytes_read = find_atrace_stream(head, &stream->added_returns);
    isal_inflate_init(&stream->inflate);
    stream->inflate.crc_flag = ISAL_ZLIB;
    return inflate_stream(filter, &stream->inflate, refill_without_returns);
}

static bool is_zstd(struct str head)
{
    uint32_t magic = head.size < 4 ? 0 : load_u32(head.data);
    return magic == ZSTD_MAGICNUMBER || (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START;
}

static bool run_zstd(struct filter *filter)
{
    ZSTD_DCtx *context = filter->state = ZSTD_createDCtx();
    if (!context)
        error_raise("out of memory");
    ZSTD_DCtx_setParameter(context, ZSTD_d_windowLogMax, 31); /* for zstd --long */
    size_t status = 0;
    for (ZSTD_inBuffer in = {filter->in}; (in.size = filter_read(filter, 0)); in.pos = 0) {
        for (bool more = true; more;) {
            /* A block at a time, since a call that meets damage does not say what it wrote before. */
            ZSTD_outBuffer out = {filter->out, filter_room(filter, ZSTD_BLOCKSIZE_MAX)};
            status = ZSTD_decompressStream(context, &out, &in);
            filter_write(filter, filter->out, out.pos);
            if (ZSTD_getErrorCode(status) == ZSTD_error_memory_allocation)
                error_raise("out of memory");
            if (ZSTD_isError(status))
                return false;
            more = in.pos < in.size || (out.pos == out.size && status != 0);
        }
    }
    return status == 0;
}

static void release_zstd(void *context)
{
    ZSTD_freeDCtx(context);
}

static bool is_xz_bzip2_or_lz4(struct str head)
{
    return str_starts_with(head, STR("\xfd\x37zXZ\0")) || str_starts_with(head, STR("\x04\x22\x4d\x18")) ||
           (str_starts_with(head, STR("BZh")) && str_starts_with(str_skip(head, 4), STR("1AY&SY")));
}

static la_ssize_t feed_libarchive(struct archive *archive, void *context, const void **bytes)
{
    (void)archive;
    struct filter *filter = context;
    *bytes = filter->in;
    return (la_ssize_t)filter_read(filter, 0);
}

struct archive *libarchive_new(void)
{
    /* libarchive does not survive the failure of some small allocations, so see first that there is room for them. */
    enum { HEADROOM_BYTES = 4 << 20 };
    void *volatile headroom = memory_resize(NULL, HEADROOM_BYTES, 1);
    free(headroom);
    struct archive *archive = archive_read_new();
    if (!archive)
        error_raise("out of memory");
    return archive;
}

void libarchive_check_memory(struct archive *archive)
{
    if (archive_errno(archive) == ENOMEM)
        error_raise("out of memory");
}

static bool run_libarchive(struct filter *filter)
{
    struct archive *archive = filter->state = libarchive_new();
    archive_read_support_filter_xz(archive);
    archive_read_support_filter_bzip2(archive);
    archive_read_support_filter_lz4(archive);
    archive_read_support_format_raw(archive);
    archive_read_support_format_empty(archive);
    struct archive_entry *entry;
    int status = archive_read_open(archive, filter, NULL, feed_libarchive, NULL);
    if (status == ARCHIVE_OK)
        status = archive_read_next_header(archive, &entry);
    while (status == ARCHIVE_OK) {
        const void *bytes;
        size_t size;
        la_int64_t offset;
        status = archive_read_data_block(archive, &bytes, &size, &offset);
        if (status == ARCHIVE_OK)
            filter_write(filter, bytes, size);
    }
    if (status != ARCHIVE_EOF)
        libarchive_check_memory(archive);
    return status == ARCHIVE_EOF;
}

static void release_libarchive(void *archive)
{
    archive_read_free(archive);
}

/* As PowerShell saves a command's output. */
static bool is_utf16(struct str head)
{
    return str_starts_with(head, STR("\xff\xfe")) || str_starts_with(head, STR("\xfe\xff"));
}

static bool run_utf16(struct filter *filter)
{
    iconv_t converter = iconv_open("UTF-8//IGNORE", "UTF-16");
    if ((intptr_t)converter == -1)
        error_raise("cannot convert from UTF-16: %s", strerror(errno));
    filter->state = converter;
    size_t left = 0;
    for (size_t got; (got = filter_read(filter, left));) {
        char *in = filter->in;
        left += got;
        for (size_t before = 0; left != before;) {
            char *out = filter->out;
            size_t room = sizeof(filter->out);
            before = left;
            iconv(converter, &in, &left, &out, &room);
            filter_write(filter, filter->out, sizeof(filter->out) - room);
        }
        memmove(filter->in, in, left);
    }
    return left == 0;
}

static void release_utf16(void *converter)
{
    iconv_close(converter);
}

const struct filter_type *filter_detect(struct str head)
{
    static const struct filter_type types[] = {
        {is_gzip, run_gzip, free},
        {is_zstd, run_zstd, release_zstd},
        {is_xz_bzip2_or_lz4, run_libarchive, release_libarchive},
        {is_utf16, run_utf16, release_utf16},
        {is_compressed_atrace, run_atrace, free},
    };
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (types[i].detect(head))
            return &types[i];
    }
    return NULL;
}
