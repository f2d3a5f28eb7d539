/* Writes a tile. A view has up to a million numbers, which is too many for printf. */
#include <inttypes.h>

#include "base/escape.h"
#include "timeline/tile.h"

enum { NUMBER_ROOM = 40, REAL_DIGITS = 13 };

/* The eight digits of a number below 10^8, one to a byte, with the first in the lowest. */
static ALWAYS_INLINE uint64_t spread_digits(uint64_t number)
{
    uint64_t fours = number / 10000 | number % 10000 << 32;
    uint64_t high_pairs = fours * 10486 >> 20 & UINT64_C(0x0000007f0000007f);
    uint64_t pairs = high_pairs | (fours - high_pairs * 100) << 16;
    uint64_t tens = pairs * 103 >> 10 & UINT64_C(0x000f000f000f000f);
    return tens | (pairs - tens * 10) << 8;
}

#define EIGHT_DIGITS UINT64_C(100000000)
#define EIGHT_ZEROS UINT64_C(0x3030303030303030)

static ALWAYS_INLINE char *put_short(char *at, uint64_t number)
{
    uint64_t digits = spread_digits(number);
    unsigned zeros = (unsigned)__builtin_ctzll(digits | UINT64_C(1) << 56) / 8;
    store_u64(at, (digits | EIGHT_ZEROS) >> zeros * 8);
    return at + 8 - zeros;
}

static ALWAYS_INLINE char *put_long(char *at, uint64_t number)
{
    uint64_t high = number / EIGHT_DIGITS;
    at = high < EIGHT_DIGITS ? put_short(at, high) : at + snprintf(at, NUMBER_ROOM, "%" PRIu64, high);
    store_u64(at, spread_digits(number % EIGHT_DIGITS) | EIGHT_ZEROS);
    return at + 8;
}

static ALWAYS_INLINE char *put_integer(char *at, int64_t number)
{
    uint64_t size = (uint64_t)number;
    if (size < 100) {
        uint64_t tens = size * 103 >> 10;
        *at = (char)('0' + tens);
        at += tens > 0;
        *at = (char)('0' + size - tens * 10);
        return at + 1;
    }
    if (number < 0) {
        *at++ = '-';
        size = -size;
    }
    return size < EIGHT_DIGITS ? put_short(at, size) : put_long(at, size);
}

/* Whole numbers are exact. Others have about REAL_DIGITS digits, as an integer and an exponent. */
static char *put_real(char *at, double real)
{
    static const double powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
                                    1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    if (!isfinite(real))
        return stpcpy(at, "null");
    if (fabs(real) < 0x1p62 && real == (double)(int64_t)real)
        return put_integer(at, (int64_t)real);
    int binary_exponent = (int)(load_u64(&real) >> 52 & 0x7ff) - 1023;
    int decimals = REAL_DIGITS - binary_exponent * 3 / 10;
    if (decimals < 0 || decimals >= (int)COUNT_OF(powers))
        return at + snprintf(at, NUMBER_ROOM, "%.17g", real);
    int64_t digits = (int64_t)(real * powers[decimals] + copysign(0.5, real));
    for (; digits % 1000 == 0 && decimals >= 3; decimals -= 3)
        digits /= 1000;
    return put_integer(stpcpy(put_integer(at, digits), "e-"), decimals);
}

/* One field of `count` structs. */
static ALWAYS_INLINE void write_column(FILE *out, const char *name, const void *structs, size_t size, size_t count,
                                       size_t offset, bool of_reals)
{
    char buffer[8192], *at = stpcpy(stpcpy(stpcpy(buffer, ",\""), name), "\":[");
    for (size_t i = 0; i < count; i++) {
        if (unlikely(at > buffer + sizeof(buffer) - 2 * (size_t)NUMBER_ROOM)) {
            fwrite(buffer, 1, (size_t)(at - buffer), out);
            at = buffer;
        }
        const void *field = (const char *)structs + i * size + offset;
        at = of_reals ? put_real(at, *(const double *)field) : put_integer(at, *(const int64_t *)field);
        *at++ = ',';
    }
    at -= count > 0;
    *at++ = ']';
    fwrite(buffer, 1, (size_t)(at - buffer), out);
}

struct tile_column {
    const char *name;
    size_t offset;
    bool of_reals;
};

static void write_numbered(struct str name, int64_t number, FILE *out)
{
    char text[1024];
    snprintf(text, sizeof(text), "%.900s (%" PRId64 ")", name.data, number);
    escape_json(out, str_from(text));
}

static void write_text(const struct tile *tile, const struct tile_text *text, FILE *out)
{
    struct str name = string_pool_get(tile->timeline->store->strings, text->string);
    if (text->string != STRING_NONE && text->is_numbered)
        write_numbered(name, text->number, out);
    else if (text->string != STRING_NONE || !text->word)
        escape_json(out, name);
    else if (text->number == CELL_NULL)
        escape_json(out, str_from(text->word));
    else
        fprintf(out, "\"%s %" PRId64 "\"", text->word, text->number);
}

void tile_write_spans(const struct tile *tile, FILE *out)
{
    static const struct tile_column columns[] = {
        {"ts", offsetof(struct tile_span, ts)},       {"dur", offsetof(struct tile_span, dur)},
        {"depth", offsetof(struct tile_span, depth)}, {"id", offsetof(struct tile_span, id)},
        {"name", offsetof(struct tile_span, name)},   {"hue", offsetof(struct tile_span, hue)},
        {"flags", offsetof(struct tile_span, flags)}, {"count", offsetof(struct tile_span, count)},
        {"busy", offsetof(struct tile_span, busy)}};
    fputs(tile->exact ? "{\"exact\":true" : "{\"exact\":false", out);
    for (const struct tile_column *column = columns; column < columns + COUNT_OF(columns); column++)
        write_column(out, column->name, tile->spans.items, sizeof(struct tile_span), tile->spans.count, column->offset,
                     false);
    fputs(",\"texts\":[", out);
    for (size_t i = 0; i < tile->texts.count; i++) {
        if (i)
            putc_unlocked(',', out);
        write_text(tile, &tile->texts.items[i], out);
    }
    fputs("]}", out);
}

void tile_write_steps(const struct tile *tile, FILE *out)
{
    static const struct tile_column columns[] = {{"ts", offsetof(struct tile_step, ts)},
                                                 {"value", offsetof(struct tile_step, value), true},
                                                 {"min", offsetof(struct tile_step, min), true},
                                                 {"max", offsetof(struct tile_step, max), true},
                                                 {"id", offsetof(struct tile_step, id)}};
    fputs(tile->exact ? "{\"exact\":true" : "{\"exact\":false", out);
    for (const struct tile_column *column = columns; column < columns + COUNT_OF(columns); column++)
        write_column(out, column->name, tile->steps.items, sizeof(struct tile_step), tile->steps.count, column->offset,
                     column->of_reals);
    write_column(out, "bounds", (double[]){tile->least, tile->most}, sizeof(double), 2, 0, true);
    putc_unlocked('}', out);
}
