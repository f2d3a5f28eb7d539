/* Loads a list of files into one store: open, unwrap, decode, merge, model, finish. */
#pragma once

#include "base/error.h"
#include "store/store.h"

/* What the user said about one path. */
struct path_settings {
    const char *machine_name; /* or NULL */
    int64_t offset_ns;
    bool has_offset;
    struct str bytes; /* to read in place of the file, unless their address is NULL */
    bool has_fd;
    int fd; /* likewise */
};

struct load_request {
    const char *const *paths;
    size_t path_count;
    unsigned threads;
    bool (*progress)(void *context, uint64_t bytes_done, uint64_t bytes_total); /* optional; false cancels */
    void *progress_context;
    bool allow_empty;               /* One empty file gives a store with no files. */
    const char *descriptors_path;   /* or NULL */
    struct path_settings *settings; /* one for each path */
};

struct loader;

/* NULL on failure. */
struct loader *loader_load(const struct load_request *request, struct error *error);

/* Lives as long as the loader, whose files its arguments are read from. */
struct store *loader_store(const struct loader *loader);

/* NULL, unless an empty file was allowed and met: then the error that it would have been. */
const char *loader_why_empty(const struct loader *loader);
void loader_free(struct loader *loader);
