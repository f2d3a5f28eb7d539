/*
 * The records in which Fenceline's export keeps the GPU tables, for its writer and its reader. A packet's field
 * FIELD_OWN_GPU holds a batch of them. Users keep these files: never change what a number means.
 * docs/formats/export.md lists them.
 */
#pragma once

#include "gpu/saved.h"

enum record_value {
    AS_INT,    /* sint64 */
    AS_AMOUNT, /* sint64, from -1 to TS_MAX */
    AS_COUNT,  /* uint32 */
    AS_REAL,   /* double */
    AS_TIME,   /* sint64, from the batch's base */
    AS_DUR,    /* uint64; follows its time */

    /* The rest are uint64, and name something. */
    AS_TEXT,    /* a text record's id */
    AS_GPU,     /* its number on its machine */
    AS_ENGINE,  /* an engine record's id */
    AS_JOB,     /* a job record's id */
    AS_THREAD,  /* the tid that it is written under */
    AS_PROCESS, /* the pid that it is written under */
    AS_SLICE,   /* see exported_tracks.h */
};

struct record_field {
    uint32_t number;
    const char *name;
    enum record_value type;
    unsigned column; /* of the table in struct saved_file */
    bool is_required;
};

/* A batch's fields. The others are records. */
enum { BATCH_BASE_TS = 1, BATCH_TEXT = 2 };
enum { TEXT_ID = 1, TEXT_BYTES = 2 };

/* Each is its number in a batch. A record comes after those that it names. */
enum record_kind {
    RECORD_GPU = 3,
    RECORD_GPU_PROPERTY = 4,
    RECORD_ENGINE = 5,
    RECORD_JOB = 6,
    RECORD_RUN = 7,
    RECORD_DEP = 8,
    RECORD_HOLD = 9,
    RECORD_WAIT = 10,
    RECORD_STAGE = 11,
    RECORD_INCIDENT = 12,
    RECORD_CLOCK_FIT = 13,
    RECORD_WORK_PERIOD = 14,
    RECORD_VBLANK = 15,
    RECORD_KIND_END
};

/* Engines and jobs have an id, which is unique in the file. */
enum { RECORD_ID = 1 };

/* A property is no row of a table. It is an argument of the GPU record before it. */
enum { PROPERTY_KEY, PROPERTY_VALUE };

struct record_type {
    const char *name, *message; /* of its field in a batch, and of its type */
    enum table_id table;
    bool has_id;
    const struct record_field *fields;
    size_t field_count;
};

/* From RECORD_GPU on. */
extern const struct record_type gpu_record_types[RECORD_KIND_END];
