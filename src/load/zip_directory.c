/* The layouts are those of PKWARE's APPNOTE.TXT, sections 4.3 and 4.5.3. */
#include "load/zip_directory.h"

#include <sys/stat.h>

/* Each member takes a thread and an open file. */
enum { MAX_MEMBERS = 128, MAX_DIRECTORY_BYTES = 1 << 20 };

enum { END_BYTES = 22, LOCATOR_BYTES = 20, END64_BYTES = 56, ENTRY_BYTES = 46, LOCAL_BYTES = 30 };
enum { METHOD_STORED = 0, METHOD_DEFLATED = 8, FLAG_ENCRYPTED = 1, EXTRA_ZIP64 = 1, SYSTEM_UNIX = 3 };

struct directory {
    uint64_t count, size, offset;
};

struct entry {
    struct str name;
    uint64_t size, packed_size, offset;
    uint32_t checksum;
    uint16_t method;
    bool is_file;
};

static bool read_record(struct input *input, uint64_t offset, const char *signature, char *into, size_t size)
{
    return input_read(input, offset, into, size) == size && memcmp(into, signature, 4) == 0;
}

static bool find_directory(struct input *input, struct directory *directory, byte_buffer *scratch)
{
    uint64_t size = input_size(input), start = size - min_u64(size, END_BYTES + UINT16_MAX);
    struct str tail = input_load(input, start, size - start, scratch);
    for (size_t comment = 0; comment + END_BYTES <= tail.size; comment++) {
        const char *end = tail.data + tail.size - comment - END_BYTES;
        if (memcmp(end, "PK\5\6", 4) != 0 || load_u16(end + 20) != comment)
            continue;
        *directory = (struct directory){load_u16(end + 10), load_u32(end + 12), load_u32(end + 16)};
        char locator[LOCATOR_BYTES], end64[END64_BYTES];
        if (read_record(input, size - comment - END_BYTES - LOCATOR_BYTES, "PK\6\7", locator, sizeof(locator)) &&
            read_record(input, load_u64(locator + 8), "PK\6\6", end64, sizeof(end64)))
            *directory = (struct directory){load_u64(end64 + 32), load_u64(end64 + 40), load_u64(end64 + 48)};
        return true;
    }
    return false;
}

/* The zip64 field holds, in this order, those numbers that did not fit. */
static void widen(struct entry *entry, struct str extra)
{
    while (extra.size >= 4 && load_u16(extra.data) != EXTRA_ZIP64)
        extra = str_skip(extra, 4 + (size_t)load_u16(extra.data + 2));
    extra = str_skip(extra, 4);
    uint64_t *numbers[] = {&entry->size, &entry->packed_size, &entry->offset};
    for (size_t i = 0; i < COUNT_OF(numbers) && extra.size >= 8; i++) {
        if (*numbers[i] == UINT32_MAX) {
            *numbers[i] = load_u64(extra.data);
            extra = str_skip(extra, 8);
        }
    }
}

static bool take_entry(struct str *rest, struct entry *entry)
{
    const char *at = rest->data;
    if (rest->size < ENTRY_BYTES || memcmp(at, "PK\1\2", 4) != 0)
        return false;
    size_t name_size = load_u16(at + 28), extra_size = load_u16(at + 30);
    size_t size = ENTRY_BYTES + name_size + extra_size + load_u16(at + 32);
    if (size > rest->size || name_size == 0 || load_u16(at + 8) & FLAG_ENCRYPTED)
        return false;
    uint32_t file_type = at[5] == SYSTEM_UNIX ? load_u32(at + 38) >> 16 & S_IFMT : 0;
    *entry = (struct entry){.name = {at + ENTRY_BYTES, name_size},
                            .size = load_u32(at + 24),
                            .packed_size = load_u32(at + 20),
                            .offset = load_u32(at + 42),
                            .checksum = load_u32(at + 16),
                            .method = load_u16(at + 10),
                            .is_file = at[ENTRY_BYTES + name_size - 1] != '/' && !S_ISLNK(file_type)};
    widen(entry, (struct str){at + ENTRY_BYTES + name_size, extra_size});
    *rest = str_skip(*rest, size);
    return entry->method == METHOD_STORED || entry->method == METHOD_DEFLATED;
}

bool zip_directory_read(struct input *input, archive_members *members, byte_buffer *scratch)
{
    struct directory directory;
    if (!find_directory(input, &directory, scratch) || directory.count > MAX_MEMBERS ||
        directory.size > MAX_DIRECTORY_BYTES)
        return false;
    struct str rest = input_load(input, directory.offset, directory.size, scratch);
    /* Members follow one another. No byte belongs to two, or a small file could hold a trace many times. */
    for (uint64_t left = directory.count, end = 0; left > 0; left--) {
        struct entry entry;
        char local[LOCAL_BYTES];
        if (!take_entry(&rest, &entry) || entry.offset < end ||
            !read_record(input, entry.offset, "PK\3\4", local, sizeof(local)))
            return false;
        uint64_t start = entry.offset + LOCAL_BYTES + load_u16(local + 26) + load_u16(local + 28);
        if (start > directory.offset || entry.packed_size > directory.offset - start)
            return false;
        end = start + entry.packed_size;
        if (!entry.is_file)
            continue;
        vector_reserve(members, 1);
        vector_push(members,
                    {memory_copy_text(entry.name), input, start, entry.packed_size,
                     entry.method == METHOD_DEFLATED ? &zip_deflated_filter : &zip_stored_filter, entry.checksum});
    }
    return directory.count > 0 && rest.size == 0;
}
