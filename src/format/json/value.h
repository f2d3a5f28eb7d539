/* Reading JSON values that have been found: their members, strings and scalars. A value's text includes its quotes. */
#pragma once

#include "base/arg.h"
#include "base/input.h"
#include "format/json/scan.h"

struct json_walk {
    struct json_scan scan;
    const char *at; /* NULL at the end */
    bool is_object;
    struct str key; /* without its quotes, and still escaped; empty in an array */
    struct str value;
};

/*
 * The members of an object or the items of an array; any other value, or an empty text, has none.
 *
 *     for (struct json_walk walk = json_walk(value); json_next(&walk);)
 */
struct json_walk json_walk(struct str value);
struct json_walk json_walk_using(struct str value, bool use_avx2);
bool json_next(struct json_walk *walk);

/* Whether a key, as it is written between its quotes, means `name`. Any of its letters may be an escape. */
bool json_key_is(struct str key, struct str name);

/* False only if no string in `text` spells a small letter as an escape, which hardly any writer does. */
bool json_may_escape_letters(struct str text);

/* The first member with this key. Empty if there is none. */
struct str json_member(struct str object, const char *key);

/* False, and `*number` is left alone, unless the value is an integer. */
bool json_to_integer(struct str value, int64_t *number);

/* A string's characters, which may lie in `buffer`; none for null; or any other value as it is written. */
struct str json_to_text(struct str value, byte_buffer *buffer);

/* The key is left empty. Objects, arrays and unknown words come as text. */
struct arg json_to_arg(struct str value, byte_buffer *buffer);

/* Appends a string's content with its escapes undone. A lone surrogate becomes U+FFFD. */
void json_unescape(struct str content, byte_buffer *buffer);

/*
 * The same for a string that comes in pieces. Stops at a closing quote or, if `more_follows`, before an escape that
 * may be cut. Returns how many bytes it used.
 */
size_t json_unescape_part(struct str content, bool more_follows, byte_buffer *buffer);
