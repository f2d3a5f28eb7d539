#include "format/proto/guests.h"

enum { WRITE_BYTES = 1 << 20 };

void guests_add(struct guests *guests, struct guest_piece piece)
{
    map_put(&guests->ids, piece.guest_id, 0, 0);
    if (guests->ids.count > MAX_GUESTS)
        error_raise("it holds more than %d machines", MAX_GUESTS);
    guests->bytes += piece.size;
    piece.number = guests->pieces.count;
    vector_push(&guests->pieces, piece);
}

static int compare_pieces(const void *left, const void *right)
{
    const struct guest_piece *a = left, *b = right;
    return a->guest_id != b->guest_id ? COMPARE(a->guest_id, b->guest_id) : COMPARE(a->number, b->number);
}

static void flush(struct guests *guests)
{
    input_append(guests->spill, guests->buffer.items, guests->buffer.count);
    guests->buffer.count = 0;
}

static size_t copy_piece(struct guests *guests, const struct guest_piece *piece)
{
    byte_buffer *buffer = &guests->buffer;
    vector_reserve(buffer, piece->size);
    size_t size = input_read(piece->input, piece->offset, buffer->items + buffer->count, piece->size);
    buffer->count += size;
    if (buffer->count >= WRITE_BYTES)
        flush(guests);
    return size;
}

void guests_finish(struct guests *guests, struct trace_file *file, uint64_t total_bytes)
{
    if (guests->pieces.count == 0)
        return;
    vector_sort(&guests->pieces, compare_pieces);
    guests->spill = input_new_spill();
    vector_reserve(&file->guests, guests->ids.count);
    file->holds_only_guests = guests->bytes == total_bytes;
    bool is_only_machine = guests->ids.count == 1 && file->holds_only_guests;
    uint64_t start = 0, end = 0;
    vector_each(piece, &guests->pieces) {
        end += copy_piece(guests, piece);
        if (piece == vector_last(&guests->pieces) || piece[1].guest_id != piece->guest_id) {
            vector_push(&file->guests,
                        {piece->guest_id, input_part(guests->spill, start, end - start), is_only_machine});
            start = end;
        }
    }
    flush(guests);
    input_seal(guests->spill, NULL);
    vector_free(&guests->buffer);
    vector_free(&guests->pieces);
}

void guests_free(struct guests *guests)
{
    vector_free(&guests->pieces);
    vector_free(&guests->buffer);
    map_free(&guests->ids);
    input_free(guests->spill);
}
