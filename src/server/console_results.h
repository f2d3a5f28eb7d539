/* What becomes of a query from the page: rows to show, or a track. */
#pragma once

#include "server/console.h"
#include "timeline/timeline.h"

enum { MAX_SHOWN_ROWS = 10000, MAX_SHOWN_BYTES = 16 << 20, MAX_TRACK_ROWS = 5000000 };

bool console_answer_rows(struct console *console, const struct http_request *request, struct http_reply *reply,
                         struct error *error);
bool console_answer_track(struct console *console, struct timeline *timeline, const struct http_request *request,
                          struct http_reply *reply, struct error *error);
