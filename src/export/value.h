/* A result's values as text, the same in every format. */
#pragma once

#include <sqlite3.h>
#include <stdio.h>

#include "base/vector.h"

struct value {
    int type;        /* SQLITE_INTEGER and so on */
    struct str text; /* empty for NULL, and hexadecimal for a blob */
};

/* Holds the text of the last value read. All zeros is ready for use. */
struct value_buffer {
    char number[40];
    VECTOR(char) hex;
};

/* Reals are the shortest text that reads back the same, and never look like integers. May raise. */
struct value value_read(sqlite3_stmt *statement, int column, struct value_buffer *buffer);

/* The same for a real that is not NaN. The buffer need not be cleared. */
struct str value_of_real(double real, struct value_buffer *buffer);

/* Those of a text or a blob. May raise. */
struct str value_bytes(sqlite3_value *value);

/* Takes the UTF-8 at the front of `text`, which is not empty. If none is there, takes a bad sequence and gives U+FFFD.
 */
struct str value_take_utf8(struct str *text);

/* A column's name, as a text value. May raise. */
struct value value_of_name(sqlite3_stmt *statement, int column);

static inline bool value_is_number(struct value value)
{
    return value.type == SQLITE_INTEGER || value.type == SQLITE_FLOAT;
}

/* Whether it is all printable ASCII, without the two given characters. */
bool value_is_plain(struct value value, char special, char other_special);

static inline void value_put(FILE *out, struct str text)
{
    fwrite_unlocked(text.data, 1, text.size, out);
}
