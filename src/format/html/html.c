#include "format/html/html.h"

#include <strings.h>

#include "format/html/scripts.h"

enum { PIECE_BYTES = 256 << 10 };

static bool starts_with_tag(struct str text, struct str tag)
{
    return text.size >= tag.size && strncasecmp(text.data, tag.data, tag.size) == 0;
}

static struct str skip_blanks(struct str text)
{
    return str_skip(text, strspn(text.data, " \t\r\n"));
}

static bool html_detect(struct str head)
{
    enum { LINES_SEARCHED = 100 };
    if (str_starts_with(head, STR("\xef\xbb\xbf")))
        head = str_skip(head, 3);
    for (int i = 0; i < LINES_SEARCHED && head.size; i++) {
        head = skip_blanks(head);
        struct str line = str_split(&head, '\n');
        if (memchr(line.data, '\0', line.size))
            return false;
        if (starts_with_tag(line, STR("<!doctype html")) || starts_with_tag(line, STR("<html")) ||
            starts_with_tag(line, STR("<script")))
            return true;
    }
    return false;
}

enum content { CONTENT_NONE, CONTENT_TRACE, CONTENT_PROCESS_DUMP, CONTENT_OTHER };

static enum content classify(struct html_reader *reader, const struct script *script)
{
    if (script->kind == SCRIPT_CODE || script->begin == script->end)
        return CONTENT_NONE;
    if (script->kind == SCRIPT_VIEWER_DATA)
        return CONTENT_TRACE;
    size_t size = min_u64(script->end - script->begin, FORMAT_HEAD_BYTES);
    struct str head = input_load(reader->page.input, script->begin, size, &reader->buffer), text = skip_blanks(head);
    if (str_starts_with(text, STR("PROCESS DUMP")))
        return CONTENT_PROCESS_DUMP;
    if (text_format.detect(head))
        return CONTENT_TRACE;
    /* The recording script's log of itself is on the clock of another computer. */
    bool is_json = str_starts_with(text, STR("{")) || str_starts_with(text, STR("["));
    return is_json && !strstr(text.data, "\"clock-domain\": \"SYSTRACE\"") ? CONTENT_TRACE : CONTENT_OTHER;
}

static struct str load_piece(struct html_reader *reader, const struct script *script, uint64_t offset)
{
    return input_load(reader->page.input, offset, min_u64(script->end - offset, PIECE_BYTES), &reader->buffer);
}

/* Whatever is no digit, such as line ends and padding, is passed over. */
static void decode_base64(struct html_reader *reader, const struct script *script, struct input *spill)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    uint8_t ranks[256] = {0};
    for (size_t i = 0; digits[i]; i++)
        ranks[(uint8_t)digits[i]] = (uint8_t)(i + 1);
    uint32_t bits = 0, bit_count = 0;
    for (uint64_t offset = script->begin; offset < script->end; offset += PIECE_BYTES) {
        struct str text = load_piece(reader, script, offset);
        size_t size = 0;
        for (size_t i = 0; i < text.size; i++) {
            uint8_t rank = ranks[(uint8_t)text.data[i]];
            if (rank == 0)
                continue;
            bits = bits << 6 | (rank - 1U);
            bit_count += 6;
            if (bit_count >= 8) {
                bit_count -= 8;
                reader->buffer.items[size++] = (char)(bits >> bit_count);
            }
        }
        input_append(spill, reader->buffer.items, size);
    }
}

/* The string's last line has no newline of its own, and without one it would pass for a line that was cut off. */
static void copy_lines(struct html_reader *reader, const struct script *script, struct input *spill)
{
    for (uint64_t offset = script->begin; offset < script->end; offset += PIECE_BYTES) {
        struct str text = load_piece(reader, script, offset);
        input_append(spill, text.data, text.size);
    }
    if (!script->cut_off)
        input_append(spill, "\n", 1);
}

static void embed(struct html_reader *reader, const struct script *script)
{
    struct trace_file *file = reader->file;
    vector_reserve(&file->embedded, 1);
    if (script->kind == SCRIPT_TRACE_DATA) {
        vector_push(&file->embedded, input_part(file->input, script->begin, script->end - script->begin));
        return;
    }
    struct input *spill = input_new_spill();
    vector_push(&file->embedded, spill);
    if (script->kind == SCRIPT_VIEWER_DATA)
        decode_base64(reader, script, spill);
    else
        copy_lines(reader, script, spill);
    input_seal(spill, NULL);
}

static bool html_open(void *context, struct trace_file *file, struct error *error)
{
    struct html_reader *reader = context;
    reader->file = file;
    reader->page.input = file->input;
    struct script script = {0};
    while (script_next(&reader->page, &script)) {
        enum content content = classify(reader, &script);
        if (content == CONTENT_TRACE)
            embed(reader, &script);
        if (file->embedded.count > MAX_EMBEDDED)
            return error_set(error, "more than %d traces are embedded in it", MAX_EMBEDDED);
        if (content == CONTENT_PROCESS_DUMP) {
            reader->dump_offset = script.begin;
            reader->dump_size = script.end - script.begin;
        }
        problems_add(&file->problems, PROBLEM_EMBEDDED_SKIPPED, content == CONTENT_OTHER, 0);
        problems_add(&file->problems, PROBLEM_FILE_CUT_OFF, script.cut_off, (int64_t)script.end);
    }
    input_cache_free(&reader->page);
    if (file->embedded.count)
        return true;
    return error_set(error, script.cut_off ? "this web page is cut off before any trace begins"
                                           : "this is a web page with no trace in it; if it came from a link to a "
                                             "trace, download the raw file");
}

static void html_close(void *context)
{
    struct html_reader *reader = context;
    input_cache_free(&reader->page);
    vector_free(&reader->buffer);
}

const struct format html_format = {
    .name = "html",
    .detect = html_detect,
    .reader_size = sizeof(struct html_reader),
    .open = html_open,
    .close = html_close,
};
