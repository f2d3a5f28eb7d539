/* Walks the lines of an input from any offset, a window at a time. */
#pragma once

#include "base/input.h"
#include "format/text/scan.h"

/* The kernel prints an event into a page or two. Longer lines are skipped. */
enum { LINE_MAX_BYTES = 64 << 10 };

#define UTF8_BOM "\xef\xbb\xbf"

enum line_state { LINE_WHOLE, LINE_CUT_OFF, LINE_TOO_LONG };

struct line {
    struct str text; /* without its ending; empty if too long. Valid until the next line is read */
    uint64_t offset;
    enum line_state state;
};

struct line_reader {
    struct input *input;
    bool use_avx2;
    byte_buffer storage;
    struct str window;
    uint64_t window_offset;
    VECTOR(uint32_t) newlines; /* their places in the window */
    size_t next_newline, next_byte;
};

void line_reader_init(struct line_reader *reader, struct input *input);
void line_reader_change_input(struct line_reader *reader, struct input *input);
void line_reader_free(struct line_reader *reader);

/* Goes to the first line that starts in the `size` bytes from `offset`, and returns false if none does. */
bool line_reader_seek(struct line_reader *reader, uint64_t offset, size_t size);

bool line_reader_refill(struct line_reader *reader, struct line *line);

/* adb's terminal adds one or two CRs, and early systrace kept its lines in a JavaScript string. */
static ALWAYS_INLINE struct str line_without_ending(struct str text)
{
    while (text.size && text.data[text.size - 1] == '\r')
        text.size--;
    if (unlikely(text.size >= 3 && text.data[text.size - 1] == '\\') && ends_with(text, STR("\\n\\")))
        text.size -= 3;
    return text;
}

/* Text copied from a terminal is padded with spaces. The one after an event's name is the kernel's own. */
static ALWAYS_INLINE struct str line_without_padding(struct str text)
{
    while (unlikely(text.size > 1 && text.data[text.size - 1] == ' ') && text.data[text.size - 2] != ':')
        text.size--;
    return text;
}

/* False at the end of the input. */
static ALWAYS_INLINE bool line_reader_next(struct line_reader *reader, struct line *line)
{
    if (unlikely(reader->next_newline == reader->newlines.count))
        return line_reader_refill(reader, line);
    size_t begin = reader->next_byte, end = reader->newlines.items[reader->next_newline++];
    reader->next_byte = end + 1;
    line->offset = reader->window_offset + begin;
    line->state = likely(end - begin <= LINE_MAX_BYTES) ? LINE_WHOLE : LINE_TOO_LONG;
    line->text = line_without_padding(
        line_without_ending((struct str){reader->window.data + begin, line->state ? 0 : end - begin}));
    return true;
}

/* The line that holds the byte at `offset`, counted from 1. */
uint64_t line_number_at(struct input *input, uint64_t offset);
