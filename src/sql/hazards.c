#include "sql/hazards.h"

#include <sqlite3.h>

#include "sql/dialect/token.h"

static bool has_long_real(const char *sql)
{
    while (*(sql += strcspn(sql, "0123456789."))) {
        size_t size = strspn(sql, "0123456789.");
        if (size > SURE_DIGITS && (memchr(sql, '.', size) || (sql[size] | 0x20) == 'e'))
            return true;
        sql += size;
    }
    return false;
}

static bool begins_outer_join(struct token token)
{
    return (token_is(token, "LEFT") || token_is(token, "RIGHT") || token_is(token, "FULL")) &&
           (token_is(token_after(token), "JOIN") || token_is(token_after(token), "OUTER"));
}

static bool names_rowid(struct token token)
{
    if (token.kind == TOKEN_QUOTED)
        token.text = str_between(token.text.data + 1, token_end(token) - 1);
    return token_is(token, "rowid") || token_is(token, "_rowid_") || token_is(token, "oid");
}

void hazards_note_text(struct hazards *hazards, const char *sql)
{
    unsigned *noted = &hazards->passing;
    for (struct token token = token_at(sql); token.kind != TOKEN_END; token = token_after(token)) {
        if (token_is(token, "VIEW") || token_is(token, "FUNCTION") || token_is(token, "TRIGGER"))
            noted = &hazards->lasting;
        *noted |= (begins_outer_join(token) ? HAZARD_OUTER_JOIN : 0) | (names_rowid(token) ? HAZARD_ROWID : 0);
    }
    hazards->lasting |= (strcasestr(sql, "case_sensitive_like") ? HAZARD_OWN_PATTERNS : 0) |
                        (has_long_real(sql) ? HAZARD_LONG_REALS : 0);
}

void hazards_note_statement(struct hazards *hazards, const char *sql)
{
    hazards->statement_count++;
    hazards->passing = 0;
    hazards_note_text(hazards, sql);
}

bool hazards_allow_filter(const struct hazards *hazards, int op)
{
    bool may_be_from_on = op == SQLITE_INDEX_CONSTRAINT_NE || op == SQLITE_INDEX_CONSTRAINT_ISNOT ||
                          op == SQLITE_INDEX_CONSTRAINT_ISNOTNULL || op == SQLITE_INDEX_CONSTRAINT_LIKE ||
                          op == SQLITE_INDEX_CONSTRAINT_GLOB;
    return !may_be_from_on || !hazards_include(hazards, HAZARD_OUTER_JOIN);
}
