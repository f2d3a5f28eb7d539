/*
 * Regular expressions, on the C library's POSIX engine. Patterns are written in Perl's manner, as for Perfetto, and
 * are translated. What POSIX cannot do is refused, never read as something else.
 */
#include <ctype.h>
#include <regex.h>
#include <stdio.h>

#include "sql/functions/function.h"
#include "sql/vtab.h"

/* The engine recurses over a pattern, and copies what a {count} repeats. */
enum { MAX_PATTERN_BYTES = 1000, MAX_UNROLLED_BYTES = 5000, MAX_GROUPS = 100, LONGEST_TRANSLATION = 8 };

struct pattern {
    regex_t compiled;
    int flags;
    size_t group, group_count; /* the last that captures, by POSIX's count, and how many do */
};

struct translation {
    const char *from;
    char *to;
    struct pattern *pattern;
    size_t groups, depth;
    size_t unrolled, last_atom, group_starts[MAX_GROUPS];
};

static const char *class_of(char letter)
{
    return letter == 'd' ? "0-9" : letter == 's' ? "[:space:]" : letter == 'w' ? "0-9A-Z_a-z" : NULL;
}

/* What a backslash and this byte stand for, or 0 if that is no one character. */
static char unescape(char byte)
{
    static const char letters[] = "tnrfv", controls[] = "\t\n\r\f\v";
    if (!byte || !isalnum((unsigned char)byte))
        return byte;
    return strchr(letters, byte) ? controls[strchr(letters, byte) - letters] : '\0';
}

/* POSIX has no escapes in brackets: ']' must come first, '-' last, and '^' anywhere but first. Symbols spare that. */
static bool translate_brackets(struct translation *at)
{
    at->to = stpcpy(at->to, *at->from == '^' ? (at->from++, "[^") : "[");
    for (const char *first = at->from; *at->from && (*at->from != ']' || at->from == first);) {
        const char *named_end = at->from[0] == '[' && at->from[1] == ':' ? strstr(at->from, ":]") : NULL;
        char byte = *at->from++;
        if (named_end) {
            at->to = mempcpy(at->to, at->from - 1, (size_t)(named_end + 3 - at->from));
            at->from = named_end + 2;
        } else if (byte == '\\' && class_of(*at->from)) {
            at->to = stpcpy(at->to, class_of(*at->from++));
        } else if (byte == '\\' && !unescape(*at->from)) {
            return false;
        } else {
            bool is_literal = byte == '\\' || byte == '[' || at->from[-1] == ']' ||
                              (byte == '-' && at->from - first > 2 && at->from[-3] == '\\' && class_of(at->from[-2]));
            byte = byte == '\\' ? unescape(*at->from++) : byte;
            at->to += sprintf(at->to, is_literal && strchr("[]^-", byte) ? "[.%c.]" : "%c", byte);
        }
    }
    if (*at->from)
        *at->to++ = *at->from++;
    return true;
}

static bool translate_escape(struct translation *at)
{
    char byte = *at->from, plain = unescape(byte);
    const char *class = class_of((char)tolower((unsigned char)byte));
    if (class)
        at->to += sprintf(at->to, "[%s%s]", isupper((unsigned char)byte) ? "^" : "", class);
    else if (byte == 'b' || byte == 'B' || (plain && strchr("\\^$.|?*+()[]{}", plain)))
        at->to += sprintf(at->to, "\\%c", byte);
    else if (plain)
        *at->to++ = plain;
    else
        return false;
    at->from++;
    return true;
}

static bool open_group(struct translation *at)
{
    bool captures = strncmp(at->from, "?:", 2) != 0;
    if (at->groups == MAX_GROUPS || (captures && *at->from == '?'))
        return false;
    at->from += captures ? 0 : 2;
    at->group_starts[at->depth++] = at->unrolled;
    at->groups++;
    at->pattern->group = captures ? at->groups : at->pattern->group;
    at->pattern->group_count += captures;
    return true;
}

static void count_repeats(struct translation *at)
{
    char *end;
    uint64_t times = strtoul(at->from, &end, 10);
    times = *end == ',' ? max_u64(times, strtoul(end + 1, NULL, 10)) : times;
    at->unrolled += at->last_atom * min_u64(times, MAX_UNROLLED_BYTES);
}

static bool translate_one(struct translation *at)
{
    char byte = *at->from++;
    bool repeats = strchr("*+?}", byte);
    /* Lazy and possessive repeats. */
    if ((repeats && *at->from && strchr("*+?{", *at->from)) || (byte == '(' && !open_group(at)))
        return false;
    if (byte == '{')
        count_repeats(at);
    at->unrolled += byte == '+' ? at->last_atom : 1;
    at->last_atom = byte == ')' && at->depth ? at->unrolled - at->group_starts[--at->depth] : 1;
    if (byte == '[' || byte == '\\')
        return byte == '[' ? translate_brackets(at) : translate_escape(at);
    *at->to++ = byte;
    return true;
}

static bool compile(struct pattern *pattern, struct str text, int flags, struct error *error)
{
    char translated[MAX_PATTERN_BYTES * LONGEST_TRANSLATION];
    *pattern = (struct pattern){.flags = flags};
    if (str_starts_with(text, STR("(?i)"))) {
        text = str_skip(text, 4);
        flags |= REG_ICASE;
    }
    struct translation at = {text.data, translated, pattern};
    while (*at.from) {
        const char *piece = at.from;
        if (text.size <= MAX_PATTERN_BYTES && !translate_one(&at))
            return error_set(error, "the pattern is not supported at '%.12s'", piece);
        if (text.size > MAX_PATTERN_BYTES || at.unrolled > MAX_UNROLLED_BYTES)
            return error_set(error, "the pattern is longer than %d bytes, or than %d with its repeats written out",
                             MAX_PATTERN_BYTES, MAX_UNROLLED_BYTES);
    }
    *at.to = '\0';
    int status = regcomp(&pattern->compiled, translated, REG_EXTENDED | flags);
    if (status)
        regerror(status, &pattern->compiled, error->message, sizeof(error->message));
    return status == 0;
}

static void free_pattern(void *pattern)
{
    regfree(&((struct pattern *)pattern)->compiled);
    free(pattern);
}

/* SQLite keeps it while the argument stays the same. NULL on failure. */
static const struct pattern *pattern_of(const struct invoked *call, int argument, int flags, struct error *error)
{
    struct pattern *pattern = sqlite3_get_auxdata(call->context, argument);
    if (pattern && pattern->flags == flags)
        return pattern;
    struct str text = vtab_text(call->values[argument]);
    pattern = NEW(struct pattern);
    if (!compile(pattern, text, flags, error)) {
        free(pattern);
        return NULL;
    }
    sqlite3_set_auxdata(call->context, argument, pattern, free_pattern);
    pattern = sqlite3_get_auxdata(call->context, argument);
    if (!pattern)
        error_raise("out of memory");
    return pattern;
}

/* Searches from `start` on. `found` has room for the groups up to `last`. */
static bool search(const struct pattern *pattern, struct str text, size_t start, regmatch_t *found, size_t last)
{
    found[0] = (regmatch_t){(regoff_t)start, (regoff_t)text.size};
    return regexec(&pattern->compiled, text.data, last + 1, found, REG_STARTEND) == 0;
}

static bool matches(const struct invoked *call, struct error *error)
{
    int flags = REG_NOSUB;
    for (const char *flag = call->count > 2 ? vtab_text(call->values[2]).data : ""; *flag; flag++) {
        if (*flag != 'i' && *flag != 'c')
            return error_set(error, "the flags are i and c");
        flags = REG_NOSUB | (*flag == 'i' ? REG_ICASE : 0);
    }
    const struct pattern *pattern = pattern_of(call, 0, flags, error);
    if (pattern)
        sqlite3_result_int(call->context, search(pattern, vtab_text(call->values[1]), 0, &(regmatch_t){0}, 0));
    return pattern;
}

static bool extract(const struct invoked *call, struct error *error)
{
    const struct pattern *pattern = pattern_of(call, 1, 0, error);
    if (!pattern || pattern->group_count > 1)
        return pattern && error_set(error, "the pattern has more than one group");
    struct str text = vtab_text(call->values[0]);
    regmatch_t found[MAX_GROUPS + 1];
    if (search(pattern, text, 0, found, pattern->group)) {
        /* As in Perfetto, a group that took nothing gives way to the whole match. */
        regmatch_t part = found[pattern->group].rm_eo > found[pattern->group].rm_so ? found[pattern->group] : found[0];
        function_return_text(call, str_between(text.data + part.rm_so, text.data + part.rm_eo));
    }
    return true;
}

static bool replace(const struct invoked *call, struct error *error)
{
    const struct pattern *pattern = pattern_of(call, 1, 0, error);
    if (!pattern)
        return false;
    struct str text = vtab_text(call->values[0]), replacement = vtab_text(call->values[2]);
    sqlite3_str *result = sqlite3_str_new(call->session->db);
    regmatch_t found;
    int copied = 0;
    for (size_t from = 0; from <= text.size && search(pattern, text, from, &found, 0);) {
        /* An empty match counts, unless it touches the match before. */
        if (found.rm_eo > copied || from == 0) {
            sqlite3_str_append(result, text.data + copied, found.rm_so - copied);
            sqlite3_str_append(result, replacement.data, (int)replacement.size);
            copied = found.rm_eo;
        }
        from = (size_t)found.rm_eo + (found.rm_so == found.rm_eo);
        while (from < text.size && (text.data[from] & 0xc0) == 0x80)
            from++;
    }
    sqlite3_str_append(result, text.data + copied, (int)text.size - copied);
    function_return_built(call->context, result);
    return true;
}

const struct function regexp_functions[] = {
    {"regexp", matches, 2},
    {"regexp", matches, 3},
    {"regexp_extract", extract, 2},
    {"regexp_replace_simple", replace, 3},
    {0},
};
