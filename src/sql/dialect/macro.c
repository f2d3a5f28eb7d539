#include "sql/dialect/macro.h"

#include <stdio.h>

#include "sql/dialect/intersect_macro.h"
#include "sql/dialect/module.h"
#include "sql/dialect/parse.h"
#include "sql/operators/interval_overlaps.h"

/* A few lines of macros can ask for any amount of text, or never end. */
enum { MAX_DEPTH = 128, MAX_MEGABYTES = 64 };

struct macro {
    struct str name, body; /* the body is in `source` */
    struct str *parameters;
    size_t parameter_count;
    struct sql_source *source;
};

static const struct macro *find_macro(const struct dialect *dialect, struct str name)
{
    for (size_t i = dialect->macros.count; i-- > 0;) {
        if (same_name(dialect->macros.items[i]->name, name))
            return dialect->macros.items[i];
    }
    return NULL;
}

bool create_macro(struct statement *statement, bool replace)
{
    struct dialect *dialect = statement->session->dialect;
    struct name name, result;
    struct fields parameters;
    if (!parse_name(statement, "a name", &name) || !parse_fields(statement, true, &parameters) ||
        !parse_expect(statement, "RETURNS") || !parse_name(statement, "a type, such as Expr", &result) ||
        !parse_expect(statement, "AS"))
        return false;
    if (!replace && find_macro(dialect, str_from(name.text)))
        return statement_fail(statement, name.at, "the macro %s already exists", name.text);
    const char *start = statement->next.text.data, *end = start;
    for (struct token token = statement->next; token.kind != TOKEN_END; token = token_after(token)) {
        if (token.kind == TOKEN_UNCLOSED)
            return statement_fail(statement, token.text.data, "this quote or comment is never closed");
        end = token_end(token);
    }

    struct place body = sql_text_locate(&statement->text, (size_t)(start - statement->text.bytes.items)).origin;
    struct macro *macro = arena_alloc(&dialect->names, sizeof(*macro));
    *macro = (struct macro){arena_copy(&dialect->names, str_from(name.text)),
                            {body.at, (size_t)(end - start)},
                            arena_alloc(&dialect->names, parameters.count * sizeof(struct str)),
                            parameters.count,
                            body.source};
    for (size_t i = 0; i < parameters.count; i++)
        macro->parameters[i] = arena_copy(&dialect->names, str_from(parameters.items[i].name.text));
    vector_push(&dialect->macros, macro);
    body.source->users++;
    return true;
}

void macros_free(struct dialect *dialect)
{
    vector_each(macro, &dialect->macros)
        sql_source_release((*macro)->source);
    vector_free(&dialect->macros);
}

/* One call being expanded. */
struct level {
    struct sql_text body; /* with the arguments put in */
    VECTOR(struct str) arguments;
};

struct expansion {
    struct statement *statement;
    struct sql_text result;
    size_t bytes_made;
    struct level levels[MAX_DEPTH];
};

/* Text that was apart must not join into one token, as "-" and "-1" would into a comment. */
static void keep_apart(struct sql_text *text, struct str next)
{
    static const char safe[] = " \t\r\n(),.!";
    if (text->bytes.count && next.size && !strchr(safe, *vector_last(&text->bytes)) && !strchr(safe, *next.data)) {
        struct piece last = sql_text_locate(text, text->bytes.count - 1);
        sql_text_append(text, STR(" "), last.origin, last.call);
    }
}

static void copy_part(struct sql_text *text, const struct sql_text *from, struct str part)
{
    keep_apart(text, part);
    sql_text_append_part(text, from, part);
}

static void copy_from_body(struct sql_text *text, const struct macro *macro, struct str part, struct place call)
{
    keep_apart(text, part);
    sql_text_append(text, part, (struct place){macro->source, part.data}, call);
}

/* Adds to the level's arguments. Returns the closing parenthesis, or the end if there is none. */
static struct token split_arguments(struct level *level, struct token open)
{
    struct token token = token_after(open);
    if (token_is(token, ")"))
        return token;
    const char *start = token.text.data, *end = start;
    for (size_t depth = 0; token.kind != TOKEN_END; token = token_after(token)) {
        if (depth == 0 && (token_is(token, ",") || token_is(token, ")"))) {
            vector_push(&level->arguments, str_between(start, end));
            if (token_is(token, ")"))
                break;
            start = end = token_skip_space(token_end(token));
        } else {
            depth = depth + token_is(token, "(") - token_is(token, ")");
            end = token_end(token);
        }
    }
    return token;
}

/* False once too much has been made. A variable that is no parameter may be a function's, and stays. */
static bool substitute(struct expansion *expansion, struct level *level, const struct macro *macro,
                       const struct sql_text *caller, struct place call)
{
    struct sql_text *body = &level->body;
    body->bytes.count = body->pieces.count = 0;
    size_t before = expansion->bytes_made + macro->body.size, limit = (size_t)MAX_MEGABYTES << 20;
    const char *copied = macro->body.data, *end = copied + macro->body.size;
    for (struct token token = token_at(copied);; token = token_after(token)) {
        bool ended = token.text.data >= end;
        if (ended)
            copy_from_body(body, macro, str_between(copied, end), call);
        expansion->bytes_made = before + body->bytes.count + body->pieces.count * sizeof(struct piece);
        if (ended || expansion->bytes_made > limit)
            return expansion->bytes_made <= limit;
        for (size_t i = 0; token.kind == TOKEN_VARIABLE && i < macro->parameter_count; i++) {
            if (same_name(str_skip(token.text, 1), macro->parameters[i])) {
                copy_from_body(body, macro, str_between(copied, token.text.data), call);
                copy_part(body, caller, level->arguments.items[i]);
                copied = token_end(token);
            }
        }
    }
}

/* Replaces the two lists by their items, and `*macro` by the one that takes so many. */
static bool spread_lists(const struct statement *caller, struct level *level, const struct macro **macro)
{
    struct str lists[] = {level->arguments.items[0], level->arguments.items[1]};
    size_t counts[COUNT_OF(lists)];
    level->arguments.count = 0;
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        struct token open = token_at(lists[i].data);
        if (!token_is(open, "(") || token_end(split_arguments(level, open)) != lists[i].data + lists[i].size)
            return statement_fail(caller, lists[i].data, "expected a list in parentheses");
        counts[i] = level->arguments.count - (i ? counts[0] : 0);
    }
    if (counts[0] == 0 || counts[0] > MAX_INTERSECTED_TABLES)
        return statement_fail(caller, lists[0].data, "expected 1 to %d tables", MAX_INTERSECTED_TABLES);
    char name[64];
    snprintf(name, sizeof(name), INTERSECT_MACRO "_%zu_%zu", counts[0], counts[1]);
    if (!find_macro(caller->session->dialect, str_from(name)) &&
        !intersect_macro_define(caller->session, name, (int)counts[0], (int)counts[1], caller->error))
        return false;
    *macro = find_macro(caller->session->dialect, str_from(name));
    return (*macro)->parameter_count == level->arguments.count ||
           statement_fail(caller, lists[0].data, "the macro %s has been replaced", name);
}

static bool takes_lists(const struct macro *macro)
{
    return macro->body.size == 0 && macro->parameter_count == 2 && same_name(macro->name, STR(INTERSECT_MACRO));
}

static bool expand(struct expansion *expansion, const struct sql_text *text, size_t depth);

/* `*token` is the macro's name, and becomes the call's last token. */
static bool expand_call(struct expansion *expansion, const struct sql_text *text, struct token *token, size_t depth)
{
    struct statement caller = {expansion->statement->session, expansion->statement->error, *text};
    struct str name = token->text;
    const struct macro *macro = find_macro(caller.session->dialect, name);
    const char *module = macro ? NULL : modules_find_definition(caller.session->dialect, name);
    if (module)
        return statement_fail(&caller, name.data, "no such macro: %.*s (it needs INCLUDE PERFETTO MODULE %s)",
                              STR_ARG(name), module);
    if (!macro)
        return statement_fail(&caller, name.data, "no such macro: %.*s", STR_ARG(name));
    if (depth == MAX_DEPTH)
        return statement_fail(&caller, name.data, "macros are nested more than %d deep", MAX_DEPTH);
    struct level *level = &expansion->levels[depth];
    level->arguments.count = 0;
    *token = split_arguments(level, token_after(token_after(*token)));
    if (token->kind == TOKEN_END)
        return statement_fail(&caller, name.data, "the call of %.*s! has no closing parenthesis", STR_ARG(name));
    if (level->arguments.count != macro->parameter_count)
        return statement_fail(&caller, name.data, "%.*s! takes %zu argument%s, not %zu", STR_ARG(name),
                              macro->parameter_count, macro->parameter_count == 1 ? "" : "s", level->arguments.count);
    if (takes_lists(macro) && !spread_lists(&caller, level, &macro))
        return false;
    struct piece piece = sql_text_locate(text, (size_t)(name.data - text->bytes.items));
    if (!substitute(expansion, level, macro, text, piece.call.source ? piece.call : piece.origin))
        return statement_fail(&caller, name.data, "macros expand to more than %d MB", MAX_MEGABYTES);
    return expand(expansion, &level->body, depth + 1);
}

static bool starts_call(struct token token)
{
    if (token.kind != TOKEN_WORD)
        return false;
    struct token mark = token_after(token);
    return token_is(mark, "!") && token_is(token_after(mark), "(");
}

static bool expand(struct expansion *expansion, const struct sql_text *text, size_t depth)
{
    const char *copied = text->bytes.items;
    for (struct token token = token_at(copied); token.kind != TOKEN_END; token = token_after(token)) {
        if (!starts_call(token))
            continue;
        copy_part(&expansion->result, text, str_between(copied, token.text.data));
        if (!expand_call(expansion, text, &token, depth))
            return false;
        copied = token_end(token);
    }
    copy_part(&expansion->result, text, str_from(copied));
    return true;
}

static bool expand_statement(void *context, struct error *error)
{
    (void)error;
    struct expansion *expansion = context;
    struct sql_text *text = &expansion->statement->text, written = *text;
    /* So that it has a place and an end even if it expands to nothing. */
    sql_text_append(&expansion->result, STR(""), text->pieces.items->origin, (struct place){0});
    if (!expand(expansion, text, 0))
        return false;
    *text = expansion->result;
    expansion->result = written;
    return true;
}

bool macros_expand(struct statement *statement)
{
    if (!strchr(statement->text.bytes.items, '!'))
        return true;
    struct expansion expansion = {statement};
    bool expanded = error_guard(expand_statement, &expansion, statement->error);
    sql_text_free(&expansion.result);
    for (size_t i = 0; i < MAX_DEPTH; i++) {
        sql_text_free(&expansion.levels[i].body);
        vector_free(&expansion.levels[i].arguments);
    }
    return expanded;
}
