/* SQL's tokens, as far as Perfetto's additions need them told apart. The text ends in NUL. */
#pragma once

#include "base/str.h"

enum token_kind {
    TOKEN_END,
    TOKEN_WORD,     /* a keyword, a bare name or a number */
    TOKEN_QUOTED,   /* a string, or a name in quotes */
    TOKEN_VARIABLE, /* $name */
    TOKEN_SYMBOL,   /* any other one character */
    TOKEN_UNCLOSED, /* a quote or comment that runs to the end */
};

struct token {
    enum token_kind kind;
    struct str text;
};

/* Returns what follows the spaces and closed comments at the front. */
const char *token_skip_space(const char *at);

/* The first token at or after `at`. */
struct token token_at(const char *at);

static inline const char *token_end(struct token token)
{
    return token.text.data + token.text.size;
}

static inline struct token token_after(struct token token)
{
    return token_at(token_end(token));
}

/* Whether it is this word, in any case, or this symbol. */
bool token_is(struct token token, const char *spelling);

/* SQL's names are equal whatever their case. */
bool same_name(struct str a, struct str b);
