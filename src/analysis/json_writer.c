#include "analysis/json_writer.h"

#include <assert.h>
#include <inttypes.h>

#include "base/escape.h"

static void new_line(const struct json_writer *json)
{
    fprintf(json->out, "\n%*s", 2 * (int)json->depth, "");
}

static void begin_value(struct json_writer *json, const char *key)
{
    struct json_level *level = &json->levels[json->depth];
    if (level->has_items)
        fputs(level->one_line ? ", " : ",", json->out);
    if (json->depth && !level->one_line)
        new_line(json);
    level->has_items = true;
    if (key) {
        escape_json(json->out, str_from(key));
        fputs(": ", json->out);
    }
}

static void begin_level(struct json_writer *json, const char *key, const char brackets[2], bool one_line)
{
    assert(json->depth + 1 < JSON_MAX_DEPTH);
    begin_value(json, key);
    fputc(brackets[0], json->out);
    one_line |= json->levels[json->depth].one_line;
    json->levels[++json->depth] = (struct json_level){brackets[1], one_line};
}

void json_object(struct json_writer *json, const char *key)
{
    begin_level(json, key, "{}", false);
}

void json_record(struct json_writer *json, const char *key)
{
    begin_level(json, key, "{}", true);
}

void json_array(struct json_writer *json, const char *key)
{
    begin_level(json, key, "[]", false);
}

void json_end(struct json_writer *json)
{
    struct json_level level = json->levels[json->depth--];
    if (level.has_items && !level.one_line)
        new_line(json);
    fputc(level.closer, json->out);
    if (json->depth == 0)
        fputc('\n', json->out);
}

void json_figure(struct json_writer *json, const char *key, int64_t figure)
{
    begin_value(json, key);
    if (figure == UNKNOWN)
        fputs("null", json->out);
    else
        fprintf(json->out, "%" PRId64, figure);
}

void json_real(struct json_writer *json, const char *key, double value)
{
    begin_value(json, key);
    if (isfinite(value))
        fprintf(json->out, "%.17g", value);
    else
        fputs("null", json->out);
}

void json_text(struct json_writer *json, const char *key, const char *text)
{
    begin_value(json, key);
    if (text)
        escape_json(json->out, str_from(text));
    else
        fputs("null", json->out);
}

void json_bool(struct json_writer *json, const char *key, bool value)
{
    begin_value(json, key);
    fputs(value ? "true" : "false", json->out);
}

void json_distribution(struct json_writer *json, const char *key, const struct distribution *distribution)
{
    bool known = distribution->count > 0;
    json_record(json, key);
    json_figure(json, "mean", known ? distribution->mean : UNKNOWN);
    json_figure(json, "p50", known ? distribution->p50 : UNKNOWN);
    json_figure(json, "p95", known ? distribution->p95 : UNKNOWN);
    json_figure(json, "p99", known ? distribution->p99 : UNKNOWN);
    json_figure(json, "max", known ? distribution->max : UNKNOWN);
    json_end(json);
}
