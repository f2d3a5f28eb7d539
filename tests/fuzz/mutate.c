#include "mutate.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_PIECE_BYTES = 1024, MAX_VARINT_BYTES = 10, VARINT = 0, FIXED64 = 1, LEN = 2, FIXED32 = 5 };

struct mutation {
    uint8_t *data;
    size_t size, max_size;
    unsigned seed;
};

struct range {
    size_t start, end;
};

static size_t below(struct mutation *m, size_t limit)
{
    return limit ? (size_t)rand_r(&m->seed) % limit : 0;
}

/* Does nothing if the result would not fit. */
static void replace(struct mutation *m, struct range old, const void *bytes, size_t size)
{
    uint8_t copy[MAX_PIECE_BYTES];
    if (size > sizeof(copy) || m->size - (old.end - old.start) + size > m->max_size)
        return;
    memcpy(copy, bytes, size);
    memmove(m->data + old.start + size, m->data + old.end, m->size - old.end);
    memcpy(m->data + old.start, copy, size);
    m->size += size - (old.end - old.start);
}

/* Near the old one, near 0, or near a limit: in nanoseconds, microseconds or seconds. */
static uint64_t odd_number(struct mutation *m, uint64_t old)
{
    static const unsigned bits[] = {8, 16, 31, 32, 48, 53, 62, 62, 63, 63, 63};
    uint64_t limit = UINT64_C(1) << bits[below(m, sizeof(bits) / sizeof(*bits))], step = below(m, 5) - 2;
    uint64_t choices[] = {old + step,
                          old + step * 1000,
                          step,
                          below(m, 40),
                          limit + step,
                          limit + step,
                          step - limit,
                          limit - old,
                          -old,
                          limit / 1000,
                          limit / 1000000000 + step};
    return choices[below(m, sizeof(choices) / sizeof(*choices))];
}

static struct range some_number(struct mutation *m)
{
    struct range number = {below(m, m->size)};
    while (number.start < m->size && !isdigit(m->data[number.start]))
        number.start++;
    for (number.end = number.start; number.end < m->size && isdigit(m->data[number.end]);)
        number.end++;
    while (number.start && isdigit(m->data[number.start - 1]))
        number.start--;
    return number;
}

static void change_number(struct mutation *m)
{
    struct range number = some_number(m), other = some_number(m);
    uint64_t old = 0;
    for (size_t i = number.start; i < number.end; i++)
        old = old * 10 + (m->data[i] - '0');
    char text[32];
    int size = snprintf(text, sizeof(text), below(m, 3) ? "%" PRId64 : "%" PRIu64, odd_number(m, old));
    if (below(m, 4))
        replace(m, number, text, (size_t)size);
    else
        replace(m, number, m->data + other.start, other.end - other.start);
}

/* From one `mark` up to the next. */
static struct range some_piece(struct mutation *m, const char *mark)
{
    size_t from = below(m, m->size), mark_size = strlen(mark);
    const uint8_t *start = memmem(m->data + from, m->size - from, mark, mark_size), *end = m->data + m->size;
    const uint8_t *next = start ? memmem(start + 1, (size_t)(end - start) - 1, mark, mark_size) : NULL;
    return (struct range){start ? (size_t)(start - m->data) : m->size, next ? (size_t)(next - m->data) : m->size};
}

static void copy_or_drop(struct mutation *m, struct range piece, size_t place)
{
    if (below(m, 2))
        replace(m, piece, "", 0);
    else
        replace(m, (struct range){place, place}, m->data + piece.start, piece.end - piece.start);
}

size_t mutate_text(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    static const char *const marks[] = {"\n", "\n", ",", ", {"};
    struct mutation m = {data, size, max_size, seed};
    const char *mark = marks[below(&m, sizeof(marks) / sizeof(*marks))];
    size_t choice = below(&m, 10);
    if (choice < 4)
        return LLVMFuzzerMutate(data, size, max_size);
    if (choice < 8) {
        change_number(&m);
    } else {
        struct range piece = some_piece(&m, mark);
        copy_or_drop(&m, piece, some_piece(&m, mark).start);
    }
    return m.size;
}

struct field {
    struct range whole, tag, number; /* the number is its value or its length; any bytes follow */
    uint64_t tag_value, value;
};

static bool read_varint(const struct mutation *m, size_t at, size_t end, struct range *place, uint64_t *value)
{
    *value = 0;
    for (size_t i = 0; i < MAX_VARINT_BYTES && at + i < end; i++) {
        *value |= (uint64_t)(m->data[at + i] & 127) << 7 * i;
        *place = (struct range){at, at + i + 1};
        if (m->data[at + i] < 128)
            return true;
    }
    return false;
}

static void write_varint(struct mutation *m, struct range old, uint64_t value)
{
    uint8_t bytes[MAX_VARINT_BYTES];
    size_t size = 0;
    for (; value > 127; value >>= 7)
        bytes[size++] = (uint8_t)(value | 128);
    bytes[size++] = (uint8_t)value;
    replace(m, old, bytes, size);
}

static bool read_field(const struct mutation *m, size_t at, size_t end, struct field *field)
{
    if (!read_varint(m, at, end, &field->tag, &field->tag_value))
        return false;
    unsigned type = field->tag_value & 7;
    field->number = (struct range){field->tag.end, field->tag.end};
    field->value = type == FIXED64 ? 8 : 4;
    if (type != FIXED64 && type != FIXED32 &&
        (type > LEN || !read_varint(m, field->tag.end, end, &field->number, &field->value)))
        return false;
    uint64_t rest = type == VARINT ? 0 : field->value;
    field->whole = (struct range){at, field->number.end + rest};
    return rest <= end - field->number.end;
}

/* False unless the range is a message with fields. */
static bool pick_field(struct mutation *m, struct range message, struct field *picked)
{
    struct field field;
    size_t count = 0;
    for (size_t at = message.start; at < message.end; at = field.whole.end) {
        if (!read_field(m, at, message.end, &field))
            return false;
        /* Messages hold more to change than numbers do. */
        size_t weight = (field.tag_value & 7) == LEN ? 3 : 1;
        if (below(m, count += weight) < weight)
            *picked = field;
    }
    return count;
}

static void change_bytes(struct mutation *m, struct range range, bool may_resize)
{
    uint8_t bytes[MAX_PIECE_BYTES];
    size_t size = range.end - range.start;
    if (size + 32 > sizeof(bytes))
        return;
    memcpy(bytes, m->data + range.start, size);
    size_t new_size = (below(m, 2) ? mutate_text : mutate_in_place)(bytes, size, size + 32, (unsigned)rand_r(&m->seed));
    replace(m, range, bytes, may_resize ? new_size : size);
}

static bool change_message(struct mutation *m, struct range message)
{
    struct field field = {0}, other = {0};
    if (!pick_field(m, message, &field) || !pick_field(m, message, &other))
        return false;
    struct range content = {field.number.end, field.whole.end};
    size_t choice = below(m, 24), old_size = m->size;
    unsigned type = field.tag_value & 7;
    if (choice < 2) {
        copy_or_drop(m, field.whole, other.whole.start);
    } else if (choice == 2) {
        write_varint(m, field.tag, (below(m, 2) ? below(m, 64) : below(m, 640)) << 3 | type);
    } else if (choice == 3) {
        uint8_t added[] = {(uint8_t)(below(m, 16) << 3 | 128), (uint8_t)below(m, 4), (uint8_t)below(m, 4)};
        replace(m, (struct range){field.whole.end, field.whole.end}, added, sizeof(added));
    } else if (type == VARINT) {
        write_varint(m, field.number, odd_number(m, field.value));
    } else if (type != LEN) {
        change_bytes(m, content, false);
    } else {
        if (choice == 4 || !change_message(m, content))
            change_bytes(m, content, true);
        write_varint(m, field.number, field.value + m->size - old_size);
    }
    return true;
}

size_t mutate_proto(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    struct mutation m = {data, size, max_size, seed};
    return below(&m, 6) && change_message(&m, (struct range){0, size}) ? m.size
                                                                       : LLVMFuzzerMutate(data, size, max_size);
}

size_t mutate_in_place(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    struct mutation m = {data, size, max_size, seed};
    size_t width = (size_t)1 << below(&m, 5), at = 0;
    if (size < width || below(&m, 16) == 0)
        return LLVMFuzzerMutate(data, size, max_size);
    bool wants_binary = below(&m, 3);
    for (int tries = 0; tries < 200; tries++) {
        at = below(&m, size - width + 1);
        if (data[at] && (!wants_binary || !(isprint(data[at]) || isspace(data[at]))))
            break;
    }
    if (width > sizeof(uint64_t) || below(&m, 4) == 0) {
        LLVMFuzzerMutate(data + at, width, width);
    } else if (isdigit(data[at])) {
        data[at] = (uint8_t)('0' + below(&m, 10));
    } else {
        uint64_t number = 0;
        at -= at % (width > 4 ? 4 : width);
        memcpy(&number, data + at, width);
        number = odd_number(&m, number);
        memcpy(data + at, &number, width);
    }
    return size;
}
