/* Writes a tile as JSON, an array for each column. */
#include <inttypes.h>

#include "base/digits.h"
#include "base/escape.h"
#include "timeline/tile.h"

enum { NUMBER_ROOM = 40, REAL_DIGITS = 13 };

/* Whole numbers are exact. Others have about REAL_DIGITS digits, as an integer and an exponent. */
static char *put_real(char *at, double real)
{
    static const double powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
                                    1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    if (!isfinite(real))
        return stpcpy(at, "null");
    if (fabs(real) < 0x1p62 && real == (double)(int64_t)real)
        return digits_put_integer(at, (int64_t)real);
    int binary_exponent = (int)(load_u64(&real) >> 52 & 0x7ff) - 1023;
    int decimals = REAL_DIGITS - binary_exponent * 3 / 10;
    if (decimals < 0 || decimals >= (int)COUNT_OF(powers))
        return at + snprintf(at, NUMBER_ROOM, "%.17g", real);
    int64_t digits = (int64_t)(real * powers[decimals] + copysign(0.5, real));
    for (; digits % 1000 == 0 && decimals >= 3; decimals -= 3)
        digits /= 1000;
    return digits_put_integer(stpcpy(digits_put_integer(at, digits), "e-"), decimals);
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
        at = of_reals ? put_real(at, *(const double *)field) : digits_put_integer(at, *(const int64_t *)field);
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

/* Opens the tile's object. */
static void write_columns(const struct tile *tile, const struct tile_column *columns, size_t column_count,
                          const void *structs, size_t size, size_t count, FILE *out)
{
    fputs(tile->exact ? "{\"exact\":true" : "{\"exact\":false", out);
    for (const struct tile_column *column = columns; column < columns + column_count; column++)
        write_column(out, column->name, structs, size, count, column->offset, column->of_reals);
}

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
    write_columns(tile, columns, COUNT_OF(columns), tile->spans.items, sizeof(struct tile_span), tile->spans.count,
                  out);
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
    write_columns(tile, columns, COUNT_OF(columns), tile->steps.items, sizeof(struct tile_step), tile->steps.count,
                  out);
    write_column(out, "bounds", (double[]){tile->least, tile->most}, sizeof(double), 2, 0, true);
    putc_unlocked('}', out);
}
