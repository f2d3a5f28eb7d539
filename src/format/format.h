/*
 * What a reader of one file format provides. A reader cuts its file into chunks, which workers decode independently
 * into batches of events; the loader merges the batches by time. Readers know no driver and no table.
 */
#pragma once

#include "base/arg.h"
#include "base/expansion.h"
#include "base/input.h"
#include "base/workers.h"
#include "clock/file_clock.h"
#include "event/batch.h"

/* How a file is cut must not depend on the number of threads. A few hundred kilobytes stay in a core's cache. */
struct chunk {
    /* Chunks are handed out in the order of this: the first event's time, or a little less. A wrong guess is slow. */
    int64_t first_ts;
    /* Unique in the file. Of two events at one time, that of the lower rank comes first. */
    uint64_t rank;
    uint64_t size;           /* bytes of the file, for progress */
    uint64_t offset, stream; /* for the reader's own use */
    unsigned side_clock;     /* from file_clock_add_side(), if its times are not on the file's clock */
};

/* A row for `metadata`. Perfetto's names apply: system_name, system_release, system_version, system_machine. */
struct file_fact {
    string_id name, text;
    int64_t integer; /* if there is no text */
};

/* What another machine recorded into a file, as a trace of the same format. */
struct guest_trace {
    uint32_t id; /* never 0 */
    struct input *input;
    bool is_only_machine; /* the file holds nothing else */
};

/* Lives as long as the reader. Only the loader's own thread may use `workers`, or change what follows them. */
struct trace_file {
    struct input *input;
    const struct event_catalog *catalog;
    struct string_pool *strings;
    struct workers *workers;
    struct expansion *expansion; /* for a format that has compression of its own */
    struct str descriptors;      /* the user's FileDescriptorSet, padded; or empty */
    uint32_t guest_id;           /* if it is a guest_trace: from there, like the next */
    bool is_only_machine;
    bool is_member;             /* of a folder or archive: if it is no trace, open() must say so */
    size_t file_count;          /* of the load, as far as that was known when this one was opened */
    const void *earlier_reader; /* of the same format, whose constant parts it may use until close(); or NULL */

    struct problems problems;
    struct file_clock clock; /* A reader gives the file's own times. An importer applies the shift itself */
    VECTOR(struct file_fact) facts;
    VECTOR(struct input *)
    embedded; /* traces that lay inside it, as parts or sealed spills; the loader takes them over */
    VECTOR(struct guest_trace) guests; /* the loader takes their inputs over */
    bool holds_only_guests;
    uint32_t cpu_count;  /* 0 if the file does not say */
    bool has_own_bounds; /* its importer has put its times in trace_file */
};

/* Every file may have chunks open at one time, and all of those should fit in the cache. So many files get small ones.
 */
static inline uint64_t trace_file_chunk_bytes(const struct trace_file *file, uint64_t usual)
{
    enum { FEW_FILES = 8, MAX_DIVISOR = 4 };
    uint64_t divisor = 1;
    while (divisor < MAX_DIVISOR && file->file_count > FEW_FILES * divisor)
        divisor *= 2;
    return usual / divisor;
}

static inline void trace_file_add_fact(struct trace_file *file, const char *name, struct str text)
{
    vector_push(&file->facts,
                {string_pool_intern(file->strings, str_from(name)), string_pool_intern(file->strings, text), 0});
}

/* The first of that name, or NULL. The facts host_name, rank and world_size tell which machine a file is from. */
static inline const struct file_fact *trace_file_find_fact(const struct trace_file *file, const char *name)
{
    string_id wanted = string_pool_find(file->strings, str_from(name));
    vector_each(fact, &file->facts) {
        if (fact->name == wanted)
            return fact;
    }
    return NULL;
}

/* Real files hold a few, and one of those may hold another. */
enum { MAX_EMBEDDED = 64 };

enum { FORMAT_HEAD_BYTES = 256 << 10 };

struct format {
    const char *name; /* for trace_file.trace_type */

    /* `head` is the file's first FORMAT_HEAD_BYTES, or all of it, padded. */
    bool (*detect)(struct str head);

    /* The loader allocates a zeroed reader of this size. It calls close() even if open() failed or raised. */
    size_t reader_size;
    bool (*open)(void *reader, struct trace_file *file, struct error *error);
    void (*close)(void *reader);

    /* NULL, like decode(), if the format has no kernel events. False at the end. The input may still be growing: ask
     * for its size only if you must. */
    bool (*next_chunk)(void *reader, struct chunk *chunk);

    /* One thread's buffers and caches. Decoders run beside each other and beside next_chunk(). */
    void *(*decoder_new)(void *reader);
    void (*decoder_free)(void *decoder);

    /* Adds the chunk's events and problems to an empty batch. May be called for a chunk more than once. */
    void (*decode)(void *decoder, const struct chunk *chunk, struct event_batch *batch);

    /* Shows the arguments of the event with this args_ref. `ref` may be any number that a query makes up. */
    void (*read_args)(void *decoder, uint64_t ref, struct arg_visitor visitor);

    /* Optional: the number of the line that holds a byte, for messages. */
    uint64_t (*line_at)(void *reader, uint64_t offset);

    /* Optional: makes the decoder serve another reader, with its caches, or returns false if those do not fit it. */
    bool (*decoder_move)(void *decoder, void *reader);

    /* For a file with a host_trace_id: gives all times on the host's clock. The first call precedes next_chunk(). */
    void (*use_host_clock)(void *reader);
};

extern const struct format text_format, html_format, dat_format, proto_format, json_format;
