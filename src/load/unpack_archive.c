#include "load/unpack_archive.h"

#include <archive.h>
#include <archive_entry.h>
#include <stdio.h>

#include "base/cleanup.h"
#include "load/zip_directory.h"

enum { MAX_MEMBERS = 10000 };

struct unpacking {
    struct input *input;
    struct expansion *expansion;
    uint64_t offset;
    byte_buffer scratch;
    struct archive *archive;
    struct unpacked_archive *unpacked;
    char in[FILTER_BUFFER_BYTES], zeros[FILTER_BUFFER_BYTES];
};

bool is_archive(struct str head)
{
    return str_starts_with(head, STR("PK\x03\x04")) || str_starts_with(head, STR("PK\x05\x06")) ||
           str_starts_with(str_skip(head, 257), STR("ustar\0")) ||
           str_starts_with(str_skip(head, 257), STR("ustar  \0"));
}

static la_ssize_t feed(struct archive *archive, void *context, const void **bytes)
{
    (void)archive;
    struct unpacking *unpacking = context;
    size_t size = input_read(unpacking->input, unpacking->offset, unpacking->in, sizeof(unpacking->in));
    unpacking->offset += size;
    *bytes = unpacking->in;
    return (la_ssize_t)size;
}

static la_int64_t seek(struct archive *archive, void *context, la_int64_t offset, int whence)
{
    (void)archive;
    struct unpacking *unpacking = context;
    uint64_t origin = whence == SEEK_SET ? 0 : whence == SEEK_CUR ? unpacking->offset : input_size(unpacking->input);
    if ((la_int64_t)(origin + (uint64_t)offset) < 0)
        return ARCHIVE_FATAL;
    unpacking->offset = origin + (uint64_t)offset;
    return (la_int64_t)unpacking->offset;
}

static la_int64_t skip(struct archive *archive, void *context, la_int64_t size)
{
    (void)archive;
    struct unpacking *unpacking = context;
    uint64_t start = unpacking->offset;
    unpacking->offset = max_u64(start, input_size_up_to(unpacking->input, start + (uint64_t)size));
    return (la_int64_t)(unpacking->offset - start);
}

static void note_damage(struct unpacking *unpacking)
{
    libarchive_check_memory(unpacking->archive);
    struct unpacked_archive *unpacked = unpacking->unpacked;
    const char *cause = archive_error_string(unpacking->archive);
    if (!unpacked->damaged)
        snprintf(unpacked->damage, sizeof(unpacked->damage), "%s", cause ? cause : "the archive is damaged");
    unpacked->damaged = true;
}

static void append(struct unpacking *unpacking, struct archive_member *member, const void *bytes, size_t size)
{
    expansion_add(unpacking->expansion, size);
    input_append(member->input, bytes, size);
    member->size += size;
}

static void spill_member(struct unpacking *unpacking, struct archive_member *member)
{
    struct unpacked_archive *unpacked = unpacking->unpacked;
    if (!unpacked->spill)
        unpacked->spill = input_new_spill();
    member->input = unpacked->spill;
    member->offset = input_size_now(unpacked->spill);

    /* By the block, since archive_read_data() forgets what it has copied when it meets damage. */
    int status;
    do {
        const void *bytes = NULL;
        size_t size = 0;
        la_int64_t offset = 0;
        status = archive_read_data_block(unpacking->archive, &bytes, &size, &offset);
        while (status >= ARCHIVE_OK && offset > (la_int64_t)member->size) /* a hole in a sparse file */
            append(unpacking, member, unpacking->zeros,
                   min_u64((uint64_t)offset - member->size, sizeof(unpacking->zeros)));
        /* A wrong checksum comes with the last block. */
        if (status == ARCHIVE_OK || status == ARCHIVE_WARN)
            append(unpacking, member, bytes, size);
    } while (status == ARCHIVE_OK);
    if (status != ARCHIVE_EOF)
        note_damage(unpacking);
}

static void add_member(struct unpacking *unpacking, struct archive_entry *entry)
{
    archive_members *members = &unpacking->unpacked->members;
    const char *name = archive_entry_pathname(entry);
    vector_reserve(members, 1);
    vector_push(members, {memory_format("%s", name ? name : "?"), unpacking->input});
    struct archive_member *member = vector_last(members);
    bool is_tar = (archive_format(unpacking->archive) & ARCHIVE_FORMAT_BASE_MASK) == ARCHIVE_FORMAT_TAR;
    if (!is_tar || archive_entry_sparse_count(entry) > 0) {
        spill_member(unpacking, member);
        return;
    }
    /* Its bytes follow its header. If they are cut off, the search for the next header says so. */
    member->offset = (uint64_t)archive_filter_bytes(unpacking->archive, 0);
    uint64_t end = member->offset + (uint64_t)max_i64(archive_entry_size(entry), 0);
    member->size = input_size_up_to(unpacking->input, end) - member->offset;
}

static int compare_members(const void *left, const void *right)
{
    const struct archive_member *a = left, *b = right;
    int by_name = strverscmp(a->name, b->name);
    return by_name ? by_name : COMPARE(a->offset, b->offset);
}

static void read_with_libarchive(struct unpacking *unpacking)
{
    struct archive *archive = unpacking->archive = libarchive_new();
    if (archive_read_support_format_zip(archive) != ARCHIVE_OK ||
        archive_read_support_format_tar(archive) != ARCHIVE_OK)
        error_raise("out of memory");
    archive_read_set_seek_callback(archive, seek);

    struct archive_entry *entry;
    int status = archive_read_open2(archive, unpacking, NULL, feed, skip, NULL);
    for (size_t count = 0; status >= ARCHIVE_WARN && status != ARCHIVE_EOF; count++) {
        if (count > MAX_MEMBERS)
            error_raise("the archive has more than %d members", MAX_MEMBERS);
        status = archive_read_next_header(archive, &entry);
        if ((status == ARCHIVE_OK || status == ARCHIVE_WARN) && archive_entry_filetype(entry) == AE_IFREG)
            add_member(unpacking, entry);
    }
    if (status != ARCHIVE_EOF)
        note_damage(unpacking);
}

static void drop_members(archive_members *members)
{
    vector_each(member, members)
        free(member->name);
    vector_free(members);
}

static void unpack(void *context)
{
    struct unpacking *unpacking = context;
    archive_members *members = &unpacking->unpacked->members;
    bool is_zip = str_starts_with(input_load(unpacking->input, 0, 4, &unpacking->scratch), STR("PK\x03\x04"));
    if (!is_zip || !zip_directory_read(unpacking->input, members, &unpacking->scratch)) {
        drop_members(members);
        read_with_libarchive(unpacking);
    }
    vector_sort(members, compare_members);
}

static void free_unpacking(void *context)
{
    struct unpacking *unpacking = context;
    archive_read_free(unpacking->archive);
    vector_free(&unpacking->scratch);
    free(unpacking);
}

void unpack_archive(struct input *input, struct expansion *expansion, struct unpacked_archive *unpacked)
{
    struct unpacking *unpacking = NEW(struct unpacking);
    unpacking->input = input;
    unpacking->expansion = expansion;
    unpacking->unpacked = unpacked;
    with_cleanup(unpack, free_unpacking, unpacking);
}

void unpacked_archive_free(struct unpacked_archive *unpacked)
{
    drop_members(&unpacked->members);
    input_free(unpacked->spill);
}
