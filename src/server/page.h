/* The page, as bundle.sh makes it from ui/. In a build without esbuild, each of these is empty. */
#pragma once

#include "base/error.h"
#include "base/str.h"

extern const struct str page_html, page_script, page_style;

/* All three in one, with a security policy of its own. It leaves <body> open, for a trace's data to follow. */
extern const struct str page_standalone;

static inline bool page_check(struct error *error)
{
    return page_html.size || error_set(error, "this build has no timeline: install esbuild and build again");
}
