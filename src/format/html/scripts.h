/* Finds a page's scripts as a browser does, so that tags which the viewer's own code mentions are passed over. */
#pragma once

#include "base/input.h"

enum script_kind {
    SCRIPT_CODE,
    SCRIPT_TRACE_DATA,  /* plain text */
    SCRIPT_VIEWER_DATA, /* base64 */
    SCRIPT_PERF_DATA,   /* a JavaScript string, with `\n\` at the end of each line */
};

struct script {
    enum script_kind kind;
    uint64_t begin, end; /* of its data */
    bool cut_off;
};

/* Replaces `script`, which starts as all zeros, with the next. False if there is none. */
bool script_next(struct input_cache *page, struct script *script);
