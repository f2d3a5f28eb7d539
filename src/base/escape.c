#include "base/escape.h"

#include <wchar.h>

enum { REPLACEMENT = 0xfffd };

uint32_t utf8_take(struct str *text)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text->data;
    size_t size = bytes[0] < 0x80 ? 1 : bytes[0] < 0xc0 ? 0 : bytes[0] < 0xe0 ? 2 : bytes[0] < 0xf0 ? 3 : 4;
    uint32_t character = size == 1 ? bytes[0] : bytes[0] & (0xffU >> size);
    size_t taken = 1;
    for (; taken < size && taken < text->size && (bytes[taken] & 0xc0) == 0x80; taken++)
        character = character << 6 | (bytes[taken] & 0x3f);
    *text = str_skip(*text, taken);
    bool surrogate = character >= 0xd800 && character < 0xe000;
    return taken != size || character < least[size] || character > 0x10ffff || surrogate ? REPLACEMENT : character;
}

void utf8_put(FILE *out, uint32_t character)
{
    int more = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
    putc_unlocked((int)((more ? 0xff80U >> more : 0) | character >> 6 * more) & 0xff, out);
    while (more-- > 0)
        putc_unlocked((int)(0x80 | (character >> 6 * more & 0x3f)), out);
}

/* Besides C0 and C1, those that reorder the text around them. */
static bool is_control(uint32_t character)
{
    return character < 0x20 || (character >= 0x7f && character < 0xa0) ||
           (character >= 0x2028 && character <= 0x202e) || (character >= 0x2066 && character <= 0x2069);
}

static const char *short_escape(uint32_t character)
{
    return character == '\n' ? "\\n" : character == '\t' ? "\\t" : character == '\r' ? "\\r" : NULL;
}

void escape_json(FILE *out, struct str text)
{
    putc_unlocked('"', out);
    while (text.size) {
        uint32_t character = utf8_take(&text);
        if (character == '"' || character == '\\')
            fprintf(out, "\\%c", (char)character);
        else if (short_escape(character))
            fputs(short_escape(character), out);
        else if (is_control(character))
            fprintf(out, "\\u%04x", character);
        else
            utf8_put(out, character);
    }
    putc_unlocked('"', out);
}

static size_t show_character(FILE *out, uint32_t character)
{
    if (!is_control(character)) {
        if (out)
            utf8_put(out, character);
        int columns = character < 0x80 ? 1 : wcwidth((wchar_t)character);
        return columns < 0 ? 1 : (size_t)columns;
    }
    char spelled[12];
    if (short_escape(character))
        snprintf(spelled, sizeof(spelled), "%s", short_escape(character));
    else
        snprintf(spelled, sizeof(spelled), character < 0x100 ? "\\x%02x" : "\\u%04x", character);
    if (out)
        fputs(spelled, out);
    return strlen(spelled);
}

/* Shows as much of `text` as fits, and leaves the rest in it. */
static size_t show_up_to(FILE *out, struct str *text, size_t max_columns)
{
    size_t columns = 0;
    while (text->size) {
        struct str rest = *text;
        uint32_t character = utf8_take(&rest);
        if (show_character(NULL, character) > max_columns - columns)
            break;
        columns += show_character(out, character);
        *text = rest;
    }
    return columns;
}

size_t escape_terminal(FILE *out, struct str text, size_t max_columns)
{
    struct str overflow = text;
    show_up_to(NULL, &overflow, max_columns);
    if (overflow.size == 0 || max_columns == 0)
        return show_up_to(out, &text, max_columns);
    size_t columns = show_up_to(out, &text, max_columns - 1);
    return columns + show_character(out, 0x2026);
}
