/* Both sides of a span join, each read once and dealt out to its partitions, with only the columns that are used. */
#pragma once

#include "base/map.h"
#include "sql/operators/span_definition.h"

/* A value of any of SQLite's types. The cell is an integer, a real's bits, or the id of a text's or blob's bytes. */
struct span_value {
    int type;
    int64_t cell;
};

struct span {
    int64_t ts, dur;
    int64_t cells[]; /* one for each used column, and then a byte for the type of each */
};

static inline bool span_is_instant(const struct span *span)
{
    return span->dur <= 0;
}

static inline int64_t span_end(const struct span *span)
{
    return span->ts + max_i64(span->dur, 0);
}

/* Spans of one size, end to end. Once read, they are in order, instants first, and do not overlap. */
typedef VECTOR(int64_t) span_list;

struct span_partition {
    struct span_value value;
    struct str text; /* if the value is text */
    span_list spans[SIDES];
};

struct span_input {
    const struct span_definition *join;
    struct sql_session *session;
    struct string_cache *strings;
    VECTOR(struct span_partition) partitions; /* in order; a single one if neither side is partitioned */
    struct map partition_of;                  /* while reading */
    VECTOR(unsigned) cell_of;                 /* by the join's column */
    struct span_layout {
        unsigned cell_count;
        size_t words;  /* of one span */
        span_list all; /* of a side with no partition */
    } sides[SIDES];
};

/*
 * `input` starts zeroed but for `join` and `session`. `used` is SQLite's mask of columns, and each of `conditions` is
 * SQL that starts with " AND", or is empty. Fails if spans overlap. May raise.
 */
bool span_input_read(struct span_input *input, uint64_t used, const char *const conditions[SIDES], struct error *error);
void span_input_free(struct span_input *input);

/* A part of span_input_read(). It leaves the spans in the order that they came. */
bool span_input_read_side(struct span_input *input, int side, uint64_t used, const char *conditions,
                          struct error *error);

static inline span_list *span_input_list(struct span_input *input, struct span_partition *partition, int side)
{
    return input->join->sides[side].partition ? &partition->spans[side] : &input->sides[side].all;
}

static inline struct span_value span_cell(const struct span_layout *layout, const struct span *span, unsigned cell)
{
    return (struct span_value){((const uint8_t *)(span->cells + layout->cell_count))[cell], span->cells[cell]};
}

/* The bytes of a text or a blob, followed by NUL. */
static inline struct str span_input_bytes(const struct span_input *input, struct span_value value)
{
    return string_pool_get(input->strings->pool, (string_id)value.cell);
}

static inline double span_value_real(struct span_value value)
{
    double real;
    memcpy(&real, &value.cell, sizeof(real));
    return real;
}
