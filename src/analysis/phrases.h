/* What the texts of the report, `why` and `diff` say alike. */
#pragma once

#include "analysis/page.h"

static inline const char *or_unnamed(const char *name)
{
    return name && *name ? name : "(unnamed)";
}

static inline const char *plural(int64_t count)
{
    return count == 1 ? "" : "s";
}

/* Every trace has slivers of unknown time at its start. */
static inline bool is_worth_saying(int64_t unknown_ns, int64_t whole)
{
    return unknown_ns > whole / 20;
}

const char *without_folders(const char *path);

/* A line such as "and 3 more", if any of `count` items are not shown. */
void write_more(struct page *page, size_t count, size_t shown);
