/* The filters that undo compression and UTF-16. */
#include <archive.h>
#include <errno.h>
#include <iconv.h>
#include <isa-l/igzip_lib.h>
#include <zstd.h>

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
    while (state->block_state != ISAL_BLOCK_FINISH) {
        bool has_input = refill(filter, state);
        state->next_out = (uint8_t *)filter->out;
        state->avail_out = sizeof(filter->out);
        int status = isal_inflate(state);
        size_t size = sizeof(filter->out) - state->avail_out;
        filter_write(filter, filter->out, size);
        if (status != ISAL_DECOMP_OK || (!has_input && size == 0 && state->block_state != ISAL_BLOCK_FINISH))
            return false;
    }
    return true;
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
            ZSTD_outBuffer out = {filter->out, ZSTD_DStreamOutSize()};
            status = ZSTD_decompressStream(context, &out, &in);
            filter_write(filter, filter->out, out.pos);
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

static bool run_libarchive(struct filter *filter)
{
    struct archive *archive = filter->state = archive_read_new();
    if (!archive)
        error_raise("out of memory");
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
    };
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (types[i].detect(head))
            return &types[i];
    }
    return NULL;
}
