/*
 * The rows that Fenceline's own export carries in FIELD_OWN_FRAME. A column's field number is its place in its list,
 * from 1, and a NULL is left out. Users keep these files, so add to a list only at its end.
 */
#pragma once

#include "format/proto/own_tags.h"
#include "store/schema.h"

struct exported_column {
    unsigned column;
    enum { EXPORTED_INT, EXPORTED_TIME, EXPORTED_TEXT } kind;
};

struct exported_table {
    enum table_id id;
    uint32_t field; /* in FIELD_OWN_FRAME */
    const struct exported_column *columns;
    size_t column_count;
};

/* Fields of a row that are no columns. */
enum {
    ROW_ID = 29,  /* of a file, its id; of a task, the number that it is written under */
    ROW_ARG = 30, /* repeated: a task's arguments */
};
enum { ROW_ARG_KEY = 1, ROW_ARG_INT, ROW_ARG_UINT, ROW_ARG_BOOL, ROW_ARG_REAL, ROW_ARG_TEXT };

#define EXPORTED_TABLE(name, id, field, ...)                                                                           \
    static const struct exported_column name##_columns[] = {__VA_ARGS__};                                              \
    __attribute__((unused)) static const struct exported_table name = {id, field, name##_columns,                      \
                                                                       COUNT_OF(name##_columns)}

EXPORTED_TABLE(exported_processes, TABLE_PROCESS, FRAME_PROCESS, {PROCESS_PID}, {PROCESS_NAME, EXPORTED_TEXT},
               {PROCESS_CMDLINE, EXPORTED_TEXT}, {PROCESS_START_TS, EXPORTED_TIME}, {PROCESS_END_TS, EXPORTED_TIME});

/* Only whether it has a process is read from THREAD_IS_MAIN_THREAD: the process tree says which. */
EXPORTED_TABLE(exported_threads, TABLE_THREAD, FRAME_THREAD, {THREAD_TID}, {THREAD_NAME, EXPORTED_TEXT},
               {THREAD_START_TS, EXPORTED_TIME}, {THREAD_END_TS, EXPORTED_TIME}, {THREAD_IS_MAIN_THREAD});

EXPORTED_TABLE(exported_files, TABLE_TRACE_FILE, FRAME_FILE, {FILE_NAME, EXPORTED_TEXT},
               {FILE_TRACE_TYPE, EXPORTED_TEXT}, {FILE_START_TS, EXPORTED_TIME}, {FILE_END_TS, EXPORTED_TIME},
               {FILE_COMPLETE_TS, EXPORTED_TIME}, {FILE_KERNEL_START_TS, EXPORTED_TIME},
               {FILE_KERNEL_END_TS, EXPORTED_TIME}, {FILE_PROFILED_START_TS, EXPORTED_TIME},
               {FILE_PROFILED_END_TS, EXPORTED_TIME}, {FILE_SCHED_END_TS, EXPORTED_TIME}, {FILE_HAS_JOB_EVENTS});

EXPORTED_TABLE(exported_facts, TABLE_METADATA, FRAME_FACT, {METADATA_NAME, EXPORTED_TEXT}, {METADATA_INT_VALUE},
               {METADATA_STR_VALUE, EXPORTED_TEXT});

EXPORTED_TABLE(exported_stats, TABLE_STATS, FRAME_STAT, {STATS_NAME, EXPORTED_TEXT}, {STATS_SEVERITY, EXPORTED_TEXT},
               {STATS_SOURCE, EXPORTED_TEXT}, {STATS_VALUE}, {STATS_DESCRIPTION, EXPORTED_TEXT},
               {STATS_MESSAGE, EXPORTED_TEXT}, {STATS_ADVICE, EXPORTED_TEXT});

EXPORTED_TABLE(exported_lost_spans, TABLE_LOST_SPAN, FRAME_LOST_SPAN, {LOST_TS, EXPORTED_TIME}, {LOST_DUR}, {LOST_CPU},
               {LOST_COUNT});

EXPORTED_TABLE(exported_gpu_contexts, TABLE_GPU_CONTEXT, FRAME_GPU_CONTEXT, {CONTEXT_CONTEXT_ID}, {CONTEXT_PID},
               {CONTEXT_API, EXPORTED_TEXT});
