#include "sql/dialect/sql_text.h"

struct sql_source *sql_source_new(const char *name, size_t first_line, struct str text)
{
    struct sql_source *source = NEW(struct sql_source);
    *source = (struct sql_source){name ? memory_format("%s", name) : NULL, memory_copy_text(text), first_line, 1};
    return source;
}

void sql_source_release(struct sql_source *source)
{
    if (--source->users)
        return;
    free(source->name);
    free(source->text);
    free(source);
}

void sql_text_append(struct sql_text *text, struct str bytes, struct place origin, struct place call)
{
    vector_push(&text->pieces, {text->bytes.count, origin, call});
    vector_reserve(&text->bytes, bytes.size + 1);
    *(char *)mempcpy(text->bytes.items + text->bytes.count, bytes.data, bytes.size) = '\0';
    text->bytes.count += bytes.size;
}

static size_t find_piece(const struct sql_text *text, size_t offset)
{
    size_t low = 0, high = text->pieces.count;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        if (text->pieces.items[middle].start <= offset)
            low = middle;
        else
            high = middle;
    }
    return low;
}

struct piece sql_text_locate(const struct sql_text *text, size_t offset)
{
    struct piece piece = text->pieces.items[find_piece(text, offset)];
    piece.origin.at += strnlen(piece.origin.at, offset - piece.start);
    piece.start = offset;
    return piece;
}

void sql_text_append_part(struct sql_text *text, const struct sql_text *from, struct str part)
{
    size_t offset = (size_t)(part.data - from->bytes.items), end = offset + part.size;
    for (size_t next = find_piece(from, offset) + 1; offset < end; next++) {
        const struct piece *piece = &from->pieces.items[next - 1];
        size_t stop = next < from->pieces.count ? min_u64(end, piece[1].start) : end;
        sql_text_append(text, (struct str){from->bytes.items + offset, stop - offset},
                        (struct place){piece->origin.source, piece->origin.at + (offset - piece->start)}, piece->call);
        offset = stop;
    }
}

void sql_text_free(struct sql_text *text)
{
    vector_free(&text->bytes);
    vector_free(&text->pieces);
}
