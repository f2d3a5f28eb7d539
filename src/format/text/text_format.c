/* ftrace text and `perf script` output: opening a file, and cutting it into chunks. */
#include "format/printk_marker.h"
#include "format/text/reader.h"

enum { CHUNK_BYTES = 256 << 10, FIRST_EVENT_SEARCH_BYTES = 16 << 10 };

uint16_t text_find_type(const struct text_reader *reader, struct str system, struct str name, uint16_t after)
{
    const struct event_catalog *catalog = reader->file->catalog;
    uint16_t found = EVENT_UNDECLARED;
    for (uint16_t number = (uint16_t)max_u64(after + 1, EVENT_FIRST_DECLARED); number < catalog->count; number++) {
        const struct event_type *type = catalog->types[number];
        if (!str_equal(name, str_from(type->name)))
            continue;
        if (system.size == 0 || (type->system && str_equal(system, str_from(type->system))))
            return number;
        /* Events move between systems from one kernel to the next. */
        found = found ? found : number;
    }
    return found;
}

bool text_match_namesakes(const struct text_reader *reader, uint16_t *type, struct str text, struct match *match)
{
    while (!binding_match(&reader->bindings[*type], text, match)) {
        *type = text_find_type(reader, STR(""), str_from(reader->bindings[*type].type->name), *type);
        if (*type == EVENT_UNDECLARED)
            return false;
    }
    return true;
}

static void bind_events(struct text_reader *reader)
{
    const struct event_catalog *catalog = reader->file->catalog;
    size_t size = (catalog->count + text_spelling_count) * sizeof(struct binding);
    reader->bindings = memset(arena_alloc(&reader->arena, size), 0, size);
    for (size_t number = EVENT_FIRST_DECLARED; number < catalog->count; number++)
        binding_init(&reader->bindings[number], catalog->types[number], &reader->arena);
    reader->spellings = reader->bindings + catalog->count;
    for (size_t i = 0; i < text_spelling_count; i++)
        binding_init(&reader->spellings[i], &text_spellings[i], &reader->arena);
}

static bool text_open(void *context, struct trace_file *file, struct error *error)
{
    struct text_reader *reader = context;
    const struct text_reader *earlier = file->earlier_reader;
    reader->file = file;
    reader->marker_type = printk_marker_type(file->catalog);
    if (earlier) {
        reader->bindings = earlier->bindings;
        reader->spellings = earlier->spellings;
    } else {
        bind_events(reader);
    }
    line_reader_init(&reader->lines, file->input);
    bool is_read = text_read_header(reader, error);
    /* The header took a large window, and there may be thousands of files. */
    line_reader_free(&reader->lines);
    line_reader_init(&reader->lines, file->input);
    return is_read;
}

static void text_close(void *context)
{
    struct text_reader *reader = context;
    line_reader_free(&reader->lines);
    arena_free(&reader->arena);
}

static bool find_first_ts(struct text_reader *reader, uint64_t offset, int64_t *ts)
{
    if (!line_reader_seek(&reader->lines, offset, 1024))
        return false;
    struct line line;
    struct line_head head;
    while (line_reader_next(&reader->lines, &line) && line.offset < offset + FIRST_EVENT_SEARCH_BYTES) {
        if (!line_is_comment(line.text) && line_head_parse(line.text, &head) && head.ts <= TS_MAX) {
            *ts = head.ts;
            return true;
        }
    }
    return false;
}

static bool text_next_chunk(void *context, struct chunk *chunk)
{
    struct text_reader *reader = context;
    uint64_t offset = reader->next_offset, end = input_size_up_to(reader->file->input, offset + CHUNK_BYTES);
    if (end <= offset)
        return false;
    find_first_ts(reader, offset, &reader->last_first_ts);
    *chunk = (struct chunk){.first_ts = reader->last_first_ts, .rank = offset, .size = end - offset, .offset = offset};
    reader->next_offset = end;
    return true;
}

static void *text_decoder_new(void *context)
{
    const struct text_reader *reader = context;
    struct text_decoder *decoder = NEW(struct text_decoder);
    decoder->reader = reader;
    decoder->input.input = reader->file->input;
    line_reader_init(&decoder->lines, reader->file->input);
    return decoder;
}

static void text_decoder_free(void *context)
{
    struct text_decoder *decoder = context;
    line_reader_free(&decoder->lines);
    input_cache_free(&decoder->input);
    vector_free(&decoder->waiting_cpus);
    vector_free(&decoder->message);
    free(decoder->memos);
    free(decoder);
}

/* The memos depend on nothing in a file but how it spells a thread's states. */
static bool text_decoder_move(void *context, void *to)
{
    struct text_decoder *decoder = context;
    const struct text_reader *reader = to;
    if (memcmp(&reader->dialect, &decoder->reader->dialect, sizeof(reader->dialect)) != 0)
        return false;
    decoder->reader = reader;
    line_reader_change_input(&decoder->lines, reader->file->input);
    input_cache_free(&decoder->input);
    decoder->input.input = reader->file->input;
    return true;
}

static uint64_t text_line_at(void *context, uint64_t offset)
{
    const struct text_reader *reader = context;
    return line_number_at(reader->file->input, offset);
}

const struct format text_format = {
    .name = "systrace",
    .detect = text_detect,
    .reader_size = sizeof(struct text_reader),
    .open = text_open,
    .close = text_close,
    .next_chunk = text_next_chunk,
    .decoder_new = text_decoder_new,
    .decoder_free = text_decoder_free,
    .decoder_move = text_decoder_move,
    .decode = text_decode,
    .read_args = text_read_args,
    .line_at = text_line_at,
};
