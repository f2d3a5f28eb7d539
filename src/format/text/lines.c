#include "format/text/lines.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

/* Read beyond what was asked for, so that the last line seldom needs a second read. */
enum { SPARE_BYTES = 1024, BLOCK_BYTES = 64 };

static ALWAYS_INLINE uint32_t *add_places(uint32_t *places, uint32_t base, uint64_t mask)
{
    /* Most blocks hold one newline or none, and a branch on which would often be mispredicted. */
    *places = base + (uint32_t)__builtin_ctzll(mask | UINT64_C(1) << 63);
    places += mask != 0;
    for (mask &= mask - 1; unlikely(mask); mask &= mask - 1)
        *places++ = base + (uint32_t)__builtin_ctzll(mask);
    return places;
}

static uint32_t *find_newlines_portable(struct str text, uint32_t *places)
{
    for (uint32_t at = 0; at < text.size; at += BLOCK_BYTES) {
        uint64_t mask = 0;
        for (unsigned part = 0; part < BLOCK_BYTES; part += 16)
            mask |= (uint64_t)match_16_portable(text.data + at + part, '\n') << part;
        places = add_places(places, at, mask);
    }
    return places;
}

#ifdef __x86_64__
__attribute__((target("avx2"))) static uint32_t *find_newlines_avx2(struct str text, uint32_t *places)
{
    const __m256i newline = _mm256_set1_epi8('\n');
    for (uint32_t at = 0; at < text.size; at += BLOCK_BYTES) {
        const __m256i *block = (const __m256i *)(text.data + at);
        uint32_t low = (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(_mm256_loadu_si256(block), newline));
        uint32_t high = (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(_mm256_loadu_si256(block + 1), newline));
        places = add_places(places, at, (uint64_t)high << 32 | low);
    }
    return places;
}
#define CPU_HAS_AVX2 __builtin_cpu_supports("avx2")
#else
#define find_newlines_avx2 find_newlines_portable
#define CPU_HAS_AVX2 false
#endif

void line_reader_init(struct line_reader *reader, struct input *input)
{
    *reader = (struct line_reader){.input = input, .use_avx2 = CPU_HAS_AVX2 && !getenv("FENCELINE_NO_AVX2")};
}

void line_reader_change_input(struct line_reader *reader, struct input *input)
{
    *reader = (struct line_reader){input, reader->use_avx2, reader->storage, .newlines = reader->newlines};
    reader->newlines.count = 0;
}

void line_reader_free(struct line_reader *reader)
{
    vector_free(&reader->storage);
    vector_free(&reader->newlines);
}

static void load_window(struct line_reader *reader, uint64_t offset, size_t size)
{
    struct str text = reader->window = input_load(reader->input, offset, size, &reader->storage);
    reader->window_offset = offset;
    reader->newlines.count = reader->next_newline = reader->next_byte = 0;
    vector_reserve(&reader->newlines, text.size + 1);
    uint32_t *places = reader->newlines.items;
    uint32_t *end = reader->use_avx2 ? find_newlines_avx2(text, places) : find_newlines_portable(text, places);
    reader->newlines.count = (size_t)(end - places);
}

static void skip_first_line(struct line_reader *reader)
{
    reader->next_newline = reader->newlines.count > 0;
    reader->next_byte = reader->newlines.count ? reader->newlines.items[0] + 1 : reader->window.size;
}

bool line_reader_seek(struct line_reader *reader, uint64_t offset, size_t size)
{
    load_window(reader, offset - (offset > 0), size + SPARE_BYTES);
    if (offset == 0) {
        reader->next_byte = str_starts_with(reader->window, STR(UTF8_BOM)) * 3;
        return true;
    }
    skip_first_line(reader);
    return reader->newlines.count && reader->next_byte <= size;
}

bool line_reader_refill(struct line_reader *reader, struct line *line)
{
    uint64_t offset = reader->window_offset + reader->next_byte;
    load_window(reader, offset, LINE_MAX_BYTES + 1);
    if (reader->newlines.count)
        return line_reader_next(reader, line);
    if (reader->window.size <= LINE_MAX_BYTES) {
        struct str rest = reader->window;
        *line = (struct line){line_without_ending(rest), offset, LINE_CUT_OFF};
        if (line->text.size < rest.size)
            line->state = LINE_WHOLE;
        skip_first_line(reader);
        return rest.size > 0;
    }
    while (reader->window.size && !reader->newlines.count)
        load_window(reader, reader->window_offset + reader->window.size, LINE_MAX_BYTES);
    skip_first_line(reader);
    *line = (struct line){{reader->window.data, 0}, offset, LINE_TOO_LONG};
    return true;
}

uint64_t line_number_at(struct input *input, uint64_t offset)
{
    struct line_reader reader;
    line_reader_init(&reader, input);
    uint64_t number = 1;
    for (uint64_t at = 0; at < offset; at += reader.window.size) {
        load_window(&reader, at, min_u64(offset - at, LINE_MAX_BYTES));
        if (reader.window.size == 0)
            break;
        number += reader.newlines.count;
    }
    line_reader_free(&reader);
    return number;
}
