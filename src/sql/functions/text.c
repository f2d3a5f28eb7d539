/* Functions that take text apart, or put it together. */
#include <ctype.h>
#include <inttypes.h>

#include "base/escape.h"
#include "sql/functions/function.h"
#include "sql/vtab.h"

/* 64-bit FNV-1a, so that hashes which users saved from Perfetto still match. */
static bool hash(const struct invoked *call, struct error *error)
{
    uint64_t sum = UINT64_C(0xcbf29ce484222325);
    for (int i = 0; i < call->count; i++) {
        int type = sqlite3_value_type(call->values[i]);
        if (type != SQLITE_INTEGER && type != SQLITE_TEXT)
            return error_set(error, "argument %d is neither an integer nor text", i + 1);
        int64_t integer = type == SQLITE_INTEGER ? sqlite3_value_int64(call->values[i]) : 0;
        struct str bytes =
            type == SQLITE_TEXT ? vtab_text(call->values[i]) : (struct str){(const char *)&integer, sizeof(integer)};
        for (size_t at = 0; at < bytes.size; at++)
            sum = (sum ^ (uint8_t)bytes.data[at]) * UINT64_C(0x100000001b3);
    }
    sqlite3_result_int64(call->context, (int64_t)sum);
    return true;
}

static bool split(const struct invoked *call, struct error *error)
{
    struct str text = vtab_text(call->values[0]), separator = vtab_text(call->values[1]);
    int64_t index;
    if (separator.size == 0)
        return error_set(error, "the separator is empty");
    if (!vtab_integer(call->values[2], &index) || index < 0)
        return error_set(error, "the index must be an integer from 0 up");
    for (;; index--) {
        const char *found = memmem(text.data, text.size, separator.data, separator.size);
        struct str field = found ? str_between(text.data, found) : text;
        if (index == 0)
            function_return_text(call, field);
        if (index == 0 || !found)
            return true;
        text = str_skip(text, field.size + separator.size);
    }
}

/* By characters, so that UTF-8 stays valid. */
static bool reverse(const struct invoked *call, struct error *error)
{
    (void)error;
    struct str text = vtab_text(call->values[0]);
    char *reversed = memory_resize(NULL, text.size + 1, 1);
    for (struct str rest = text; rest.size;) {
        struct str before = rest;
        utf8_take(&rest);
        memcpy(reversed + rest.size, before.data, before.size - rest.size);
    }
    sqlite3_result_text64(call->context, reversed, text.size, free, SQLITE_UTF8);
    return true;
}

static bool to_timecode(const struct invoked *call, struct error *error)
{
    if (sqlite3_value_type(call->values[0]) != SQLITE_INTEGER)
        return error_set(error, "the argument must be a whole number of nanoseconds");
    int64_t time = sqlite3_value_int64(call->values[0]);
    uint64_t ns = time < 0 ? -(uint64_t)time : (uint64_t)time, seconds = ns / NS_PER_SECOND;
    char text[48];
    snprintf(text, sizeof(text), "%s%02" PRIu64 ":%02u:%02u %03u %03u %03u", time < 0 ? "-" : "", seconds / 3600,
             (unsigned)(seconds / 60 % 60), (unsigned)(seconds % 60), (unsigned)(ns / 1000000 % 1000),
             (unsigned)(ns / 1000 % 1000), (unsigned)(ns % 1000));
    function_return_text(call, str_from(text));
    return true;
}

/* Joins the arguments from `first` on that are not NULL. */
static bool join(const struct invoked *call, int first, struct str separator)
{
    sqlite3_str *joined = sqlite3_str_new(call->session->db);
    for (int i = first, taken = 0; i < call->count; i++) {
        const char *text = (const char *)sqlite3_value_text(call->values[i]);
        if (text && taken++)
            sqlite3_str_append(joined, separator.data, (int)separator.size);
        if (text)
            sqlite3_str_append(joined, text, sqlite3_value_bytes(call->values[i]));
    }
    function_return_built(call->context, joined);
    return true;
}

static bool concat(const struct invoked *call, struct error *error)
{
    return call->count ? join(call, 0, STR("")) : error_set(error, "it takes at least one argument");
}

static bool concat_ws(const struct invoked *call, struct error *error)
{
    if (call->count < 2)
        return error_set(error, "it takes a separator and at least one more argument");
    return sqlite3_value_type(call->values[0]) == SQLITE_NULL || join(call, 1, vtab_text(call->values[0]));
}

static bool octet_length(const struct invoked *call, struct error *error)
{
    (void)error;
    sqlite3_result_int(call->context, sqlite3_value_bytes(call->values[0]));
    return true;
}

/* Perfetto's, which hides SQLite's function of one argument. */
static bool unhex_to_integer(const struct invoked *call, struct error *error)
{
    struct str text = vtab_text(call->values[0]);
    const char *digits = text.data + strspn(text.data, " \t\r\n");
    digits += digits[0] == '0' && (digits[1] | 0x20) == 'x' ? 2 : 0;
    size_t count = strspn(digits, "0123456789abcdefABCDEF");
    if (count == 0 || count - strspn(digits, "0") > 16 || digits[count + strspn(digits + count, " \t\r\n")])
        return error_set(error, "'%.40s' is not a hexadecimal number of up to 64 bits", text.data);
    sqlite3_result_int64(call->context, (int64_t)strtoull(digits, NULL, 16));
    return true;
}

/* SQLite's. The second argument has the characters that may stand between pairs of digits; any other gives NULL. */
static bool unhex_to_blob(const struct invoked *call, struct error *error)
{
    (void)error;
    struct str text = vtab_text(call->values[0]), ignored = vtab_text(call->values[1]);
    unsigned char *bytes = memory_resize(NULL, text.size / 2 + 1, 1);
    size_t count = 0;
    while (text.size) {
        const char *at = text.data;
        if (text.size > 1 && isxdigit((unsigned char)at[0]) && isxdigit((unsigned char)at[1])) {
            bytes[count++] = (unsigned char)strtoul((char[]){at[0], at[1], '\0'}, NULL, 16);
            text = str_skip(text, 2);
            continue;
        }
        size_t before = text.size;
        utf8_take(&text);
        if (isxdigit((unsigned char)*at) || !memmem(ignored.data, ignored.size, at, before - text.size)) {
            free(bytes);
            return true;
        }
    }
    sqlite3_result_blob64(call->context, bytes, count, free);
    return true;
}

const struct function text_functions[] = {
    {"hash", hash, -1, .takes_null = true},
    {"str_split", split, 3},
    {"reverse", reverse, 1},
    {"to_timecode", to_timecode, 1},
    {"concat", concat, -1, .takes_null = true},
    {"concat_ws", concat_ws, -1, .takes_null = true},
    {"octet_length", octet_length, 1},
    {"unhex", unhex_to_integer, 1},
    {"unhex", unhex_to_blob, 2},
    {0},
};
