/* The names that could finish the word before the cursor. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

enum name_kind { NAME_OF_COMMAND, NAME_OF_TABLE, NAME_OF_ANYTHING };

struct completion {
    const char *word;
    size_t word_size;
    char **matches; /* sorted, each once */
    size_t count;
};

/* Starts a completion of the word that ends at `cursor`, and says what belongs there. */
enum name_kind completion_start(struct completion *completion, const char *line, const char *cursor);

/* Keeps a copy of the name if it starts with the word, in either case. */
void completion_offer(struct completion *completion, const char *name);

/* How many bytes all of the matches start with. There must be one. */
size_t completion_shared_size(const struct completion *completion);

void completion_list(const struct completion *completion, FILE *out, size_t screen_width);
void completion_free(struct completion *completion);
