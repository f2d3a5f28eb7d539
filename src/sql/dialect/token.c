#include "sql/dialect/token.h"

#include <sqlite3.h>

const char *token_skip_space(const char *at)
{
    for (;;) {
        at += strspn(at, " \t\r\n\f");
        const char *close = at[0] == '/' && at[1] == '*' ? strstr(at + 2, "*/") : NULL;
        if (close)
            at = close + 2;
        else if (at[0] == '-' && at[1] == '-')
            at = strchrnul(at, '\n');
        else
            return at;
    }
}

static bool is_word_byte(char byte)
{
    return (byte >= '0' && byte <= '9') || ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z') || byte == '_' ||
           (unsigned char)byte >= 0x80;
}

/* NULL if it is not closed. A doubled quote stands for itself. */
static const char *skip_quoted(const char *at)
{
    char close = *at == '[' ? ']' : *at;
    do
        at = strchr(at + 1, close);
    while (at && *++at == close && close != ']');
    return at;
}

struct token token_at(const char *at)
{
    at = token_skip_space(at);
    if (!*at)
        return (struct token){TOKEN_END, {at, 0}};
    const char *end = at + 1;
    if (is_word_byte(*at) || (*at == '$' && is_word_byte(*end))) {
        while (is_word_byte(*end) || *end == '$')
            end++;
        return (struct token){*at == '$' ? TOKEN_VARIABLE : TOKEN_WORD, str_between(at, end)};
    }
    bool is_quote = strchr("'\"`[", *at);
    if (is_quote && (end = skip_quoted(at)))
        return (struct token){TOKEN_QUOTED, str_between(at, end)};
    if (is_quote || (at[0] == '/' && at[1] == '*'))
        return (struct token){TOKEN_UNCLOSED, str_from(at)};
    return (struct token){TOKEN_SYMBOL, {at, 1}};
}

bool token_is(struct token token, const char *spelling)
{
    return same_name(token.text, str_from(spelling));
}

bool same_name(struct str a, struct str b)
{
    return a.size == b.size && (a.size == 0 || sqlite3_strnicmp(a.data, b.data, (int)a.size) == 0);
}
