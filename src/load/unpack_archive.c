#include "load/unpack_archive.h"

#include <archive.h>
#include <archive_entry.h>
#include <stdio.h>

#include "load/filter.h"

enum { MAX_MEMBERS = 10000 };

struct unpacking {
    struct input *input;
    uint64_t offset;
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

static void note_damage(struct unpacking *unpacking)
{
    struct unpacked_archive *unpacked = unpacking->unpacked;
    const char *cause = archive_error_string(unpacking->archive);
    if (!unpacked->damaged)
        snprintf(unpacked->damage, sizeof(unpacked->damage), "%s", cause ? cause : "the archive is damaged");
    unpacked->damaged = true;
}

static void append(struct unpacking *unpacking, struct archive_member *member, const void *bytes, size_t size)
{
    input_append(unpacking->unpacked->spill, bytes, size);
    member->size += size;
    filter_check_expansion(input_size_now(unpacking->input), member->offset + member->size);
}

static void unpack_member(struct unpacking *unpacking, struct archive_entry *entry)
{
    struct unpacked_archive *unpacked = unpacking->unpacked;
    const char *name = archive_entry_pathname(entry);
    vector_reserve(&unpacked->members, 1);
    vector_push(&unpacked->members, {memory_format("%s", name ? name : "?"), input_size_now(unpacked->spill), 0});
    struct archive_member *member = vector_last(&unpacked->members);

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

static int compare_members(const void *left, const void *right)
{
    const struct archive_member *a = left, *b = right;
    int by_name = strverscmp(a->name, b->name);
    return by_name ? by_name : COMPARE(a->offset, b->offset);
}

static bool unpack(void *context, struct error *error)
{
    struct unpacking *unpacking = context;
    struct unpacked_archive *unpacked = unpacking->unpacked;
    struct archive *archive = unpacking->archive = archive_read_new();
    if (!archive)
        return error_set(error, "out of memory");
    unpacked->spill = input_new_spill();
    archive_read_support_format_zip(archive);
    archive_read_support_format_tar(archive);
    archive_read_set_seek_callback(archive, seek);

    struct archive_entry *entry;
    int status = archive_read_open(archive, unpacking, NULL, feed, NULL);
    for (size_t count = 0; status >= ARCHIVE_WARN && status != ARCHIVE_EOF; count++) {
        if (count > MAX_MEMBERS)
            return error_set(error, "the archive has more than %d members", MAX_MEMBERS);
        status = archive_read_next_header(archive, &entry);
        if ((status == ARCHIVE_OK || status == ARCHIVE_WARN) && archive_entry_filetype(entry) == AE_IFREG)
            unpack_member(unpacking, entry);
    }
    if (status != ARCHIVE_EOF)
        note_damage(unpacking);
    vector_sort(&unpacked->members, compare_members);
    return true;
}

bool unpack_archive(struct input *input, struct unpacked_archive *unpacked, struct error *error)
{
    struct unpacking *unpacking = NEW(struct unpacking);
    unpacking->input = input;
    unpacking->unpacked = unpacked;
    bool done = error_guard(unpack, unpacking, error);
    archive_read_free(unpacking->archive);
    free(unpacking);
    return done;
}

void unpacked_archive_free(struct unpacked_archive *unpacked)
{
    vector_each(member, &unpacked->members)
        free(member->name);
    vector_free(&unpacked->members);
    input_free(unpacked->spill);
}
