/* The slices in which Android's libgui and HWUI tell of a frame's way to the GPU. */
#pragma once

#include "base/str.h"

enum completion_kind {
    COMPLETION_NONE,
    COMPLETION_WAIT, /* from queueing a buffer until its fence signalled */
    COMPLETION_NOTE, /* shows only that such waits are being traced */
};

static inline enum completion_kind completion_kind_of(struct str name)
{
    if (str_starts_with(name, STR("waiting for GPU completion")) || str_equal(name, STR("GPU completion")))
        return COMPLETION_WAIT;
    bool is_note =
        str_starts_with(name, STR("GPU completion fence")) || str_starts_with(name, STR("Trace GPU completion fence"));
    return is_note ? COMPLETION_NOTE : COMPLETION_NONE;
}

/* A frame's slices end in its vsync id. */
static inline struct str last_word(struct str name)
{
    size_t at = name.size;
    while (at && name.data[at - 1] != ' ')
        at--;
    return str_skip(name, at);
}
