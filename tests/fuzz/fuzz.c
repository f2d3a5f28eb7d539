#include "fuzz.h"

#include <sqlite3.h>
#include <stdatomic.h>
#include <stdlib.h>

enum { STEPS_PER_CHECK = 100, CHECKS_PER_INPUT = 300, MAX_VALUE_BYTES = 100000 };

static ssize_t discard(void *context, const char *bytes, size_t size)
{
    (void)context, (void)bytes;
    return (ssize_t)size;
}

FILE *fuzz_sink(void)
{
    static FILE *sink;
    if (!sink)
        sink = fopencookie(NULL, "w", (cookie_io_functions_t){.write = discard});
    return sink;
}

void fuzz_require(bool holds, const char *message)
{
    if (holds)
        return;
    fprintf(stderr, "fuzz: %s\n", message);
    abort();
}

uint64_t fuzz_hash(const uint8_t *data, size_t size)
{
    uint64_t hash = size;
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ data[i]) * 0x100000001b3;
    return hash >> 24;
}

struct fenceline_trace *fuzz_sample_trace(void)
{
    static struct fenceline_trace *trace;
    if (trace)
        return trace;
    const char *folder = getenv("FENCELINE_FUZZ_TRACE");
    fuzz_require(folder, "FENCELINE_FUZZ_TRACE is not set");
    struct fenceline_open_options options = {sizeof(options), .threads = 1};
    struct fenceline_error error;
    trace = fenceline_open(&folder, 1, &options, &error);
    fuzz_require(trace, error.message);
    return trace;
}

static atomic_int checks_left;

static int is_over_budget(void *db)
{
    sqlite3_limit(db, SQLITE_LIMIT_LENGTH, MAX_VALUE_BYTES);
    return checks_left-- <= 0;
}

static int watch_connection(sqlite3 *db, const char **error, const struct sqlite3_api_routines *api)
{
    (void)error, (void)api;
    sqlite3_progress_handler(db, STEPS_PER_CHECK, is_over_budget, db);
    return SQLITE_OK;
}

void fuzz_budget_sql(void)
{
    checks_left = CHECKS_PER_INPUT;
    sqlite3_auto_extension((void (*)(void))watch_connection);
}
