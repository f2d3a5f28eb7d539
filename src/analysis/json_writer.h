/* Writes indented JSON. Every `key` is NULL in an array and at the top. */
#pragma once

#include <stdio.h>

#include "analysis/distribution.h"

enum { JSON_MAX_DEPTH = 16 };

/* Start with {.out = out}. */
struct json_writer {
    FILE *out;
    unsigned depth;
    struct json_level {
        char closer;
        bool one_line, has_items;
    } levels[JSON_MAX_DEPTH];
};

/* Each is ended by json_end(). A record is an object on one line, with all that it holds. */
void json_object(struct json_writer *json, const char *key);
void json_record(struct json_writer *json, const char *key);
void json_array(struct json_writer *json, const char *key);
void json_end(struct json_writer *json);

/* UNKNOWN and NULL are written as null. */
void json_figure(struct json_writer *json, const char *key, int64_t figure);
void json_real(struct json_writer *json, const char *key, double value); /* null unless finite */
void json_text(struct json_writer *json, const char *key, const char *text);
void json_bool(struct json_writer *json, const char *key, bool value);

/* A record, whose figures are null if there were no values. */
void json_distribution(struct json_writer *json, const char *key, const struct distribution *distribution);
