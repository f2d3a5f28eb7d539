/* Writes text from a trace so that it stays text. Bytes that are not UTF-8 become U+FFFD. */
#pragma once

#include <stdio.h>

#include "base/str.h"

/* With the quotes. */
void escape_json(FILE *out, struct str text);

/*
 * Spells out control characters, as in "\n" and "\x1b", and ends with "…" if the text is wider than `max_columns`.
 * Returns the columns taken. With a NULL `out` it only measures.
 */
size_t escape_terminal(FILE *out, struct str text, size_t max_columns);

/* Takes one character from the front of `text`, which is not empty. */
uint32_t utf8_take(struct str *text);
void utf8_put(FILE *out, uint32_t character);
