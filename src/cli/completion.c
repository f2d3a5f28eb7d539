#include "completion.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "fenceline.h"

/* A dot is part of a word only at the start of the line. */
static const char *word_start(const char *line, const char *end)
{
    while (end > line && (isalnum((unsigned char)end[-1]) || end[-1] == '_'))
        end--;
    return end == line + 1 && *line == '.' ? line : end;
}

enum name_kind completion_start(struct completion *completion, const char *line, const char *cursor)
{
    const char *word = word_start(line, cursor), *end = word;
    *completion = (struct completion){word, (size_t)(cursor - word)};
    if (word < cursor && *word == '.')
        return NAME_OF_COMMAND;
    while (end > line && isspace((unsigned char)end[-1]))
        end--;
    const char *before = word_start(line, end);
    bool after_keyword =
        end - before == 4 && (strncasecmp(before, "from", 4) == 0 || strncasecmp(before, "join", 4) == 0);
    return after_keyword || (before < end && *before == '.') ? NAME_OF_TABLE : NAME_OF_ANYTHING;
}

void completion_offer(struct completion *completion, const char *name)
{
    if (strncasecmp(name, completion->word, completion->word_size) != 0)
        return;
    size_t at = 0;
    while (at < completion->count && strcmp(completion->matches[at], name) < 0)
        at++;
    if (at < completion->count && strcmp(completion->matches[at], name) == 0)
        return;
    char **matches = reallocarray(completion->matches, completion->count + 1, sizeof(*matches));
    if (!matches)
        return;
    completion->matches = matches;
    char *copy = strdup(name);
    if (!copy)
        return;
    memmove(matches + at + 1, matches + at, (completion->count++ - at) * sizeof(*matches));
    matches[at] = copy;
}

size_t completion_shared_size(const struct completion *completion)
{
    const char *first = completion->matches[0], *last = completion->matches[completion->count - 1];
    size_t size = 0;
    while (first[size] && first[size] == last[size])
        size++;
    return size;
}

void completion_list(const struct completion *completion, FILE *out, size_t screen_width)
{
    size_t width = 2;
    for (size_t i = 0; i < completion->count; i++) {
        if (strlen(completion->matches[i]) + 2 > width)
            width = strlen(completion->matches[i]) + 2;
    }
    size_t per_line = screen_width > width ? screen_width / width : 1;
    for (size_t i = 0; i < completion->count; i++) {
        fenceline_write_text(out, completion->matches[i]);
        if ((i + 1) % per_line == 0 || i + 1 == completion->count)
            fputc('\n', out);
        else
            fprintf(out, "%*s", (int)(width - strlen(completion->matches[i])), "");
    }
}

void completion_free(struct completion *completion)
{
    for (size_t i = 0; i < completion->count; i++)
        free(completion->matches[i]);
    free(completion->matches);
}
