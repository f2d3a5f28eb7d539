#include "sql/operators/span_index.h"

#include "sql/column.h"
#include "sql/vtab.h"

/* Values have the same key if SQLite could find them equal after converting either, as it may 5, 5.0 and '5'. */
static int64_t key_from_bytes(struct str terminated)
{
    char *end;
    double real = strtod(terminated.data, &end);
    bool is_number = end > terminated.data && end[strspn(end, " \t\n\v\f\r")] == '\0';
    return is_number ? key_from_real(real) : (int64_t)hash_text(terminated);
}

static int64_t key_of_piece(const struct span_input *input, const struct piece *piece, int column)
{
    struct span_value value =
        column == NO_COLUMN ? (struct span_value){SQLITE_NULL} : piece_value(input, piece, column);
    if (value.type == SQLITE_INTEGER)
        return key_from_real((double)value.cell);
    if (value.type == SQLITE_FLOAT)
        return key_from_real(span_value_real(value));
    return value.type == SQLITE_NULL ? CELL_NULL : key_from_bytes(span_input_bytes(input, value));
}

static int compare_entries(const void *left, const void *right)
{
    const struct span_entry *a = left, *b = right;
    if (a->key != b->key)
        return COMPARE(a->key, b->key);
    return a->piece->ts != b->piece->ts ? COMPARE(a->piece->ts, b->piece->ts) : COMPARE(a->piece, b->piece);
}

void span_index_build(struct span_index *index, struct span_input *input)
{
    index->pieces.count = index->entries.count = 0;
    span_sweep_fill(&(struct span_sweep){input}, &index->pieces, SIZE_MAX);
    vector_reserve(&index->entries, index->pieces.count + 1);
    vector_each(piece, &index->pieces)
        vector_push(&index->entries, {key_of_piece(input, piece, index->column), piece});
    vector_sort(&index->entries, compare_entries);
    index->is_built = true;
}

/* How many entries come before this key and time, or if `inclusive`, not after. */
static size_t count_before(const struct span_index *index, int64_t key, int64_t ts, bool inclusive)
{
    size_t low = 0, high = index->entries.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        const struct span_entry *entry = &index->entries.items[middle];
        int order = entry->key != key ? COMPARE(entry->key, key) : COMPARE(entry->piece->ts, ts);
        if (order < 0 || (order == 0 && inclusive))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

size_t span_index_find(const struct span_index *index, sqlite3_value *value, int64_t low, int64_t high,
                       const struct span_entry **found)
{
    int64_t key = CELL_NULL;
    if (index->column != NO_COLUMN) {
        int type = sqlite3_value_type(value);
        if (type == SQLITE_NULL)
            return 0;
        if (type == SQLITE_BLOB) {
            /* Reading a blob as text would turn it into text. */
            struct str bytes = {sqlite3_value_blob(value), (size_t)sqlite3_value_bytes(value)};
            char *copy = memory_copy_text(bytes.size ? bytes : STR(""));
            key = key_from_bytes((struct str){copy, bytes.size});
            free(copy);
        } else {
            key = type == SQLITE_TEXT ? key_from_bytes(vtab_text(value)) : key_from_real(sqlite3_value_double(value));
        }
    }
    size_t first = count_before(index, key, low, false);
    *found = index->entries.items + first;
    return low > high ? 0 : count_before(index, key, high, true) - first;
}

void span_index_free(struct span_index *index)
{
    vector_free(&index->pieces);
    vector_free(&index->entries);
}
