/* Lists the writes to trace_marker that are not atrace's, so that no analysis has to read them all again. */
#pragma once

#include "model/machine.h"

/* Takes the line's end off a marker's text, and returns whether the rest is not in Android's convention. */
static inline bool trim_is_plain_marker(struct str *text)
{
    while (text->size && (text->data[text->size - 1] == '\n' || text->data[text->size - 1] == '\0'))
        text->size--;
    return !(text->size > 1 ? text->data[1] == '|' : str_equal(*text, STR("E")));
}

/* `event` is the one being handled. */
void plain_markers_add(struct machine *machine, const struct kernel_event *event, struct str text);

/* To those of an export, which make no slices as it has them already. */
void plain_markers_subscribe(struct machine *machine);
