/* The fields of Android's FrameTimelineEvent. A display frame is the compositor's, and a surface frame an app's. */
#pragma once

#include "import/perfetto/fields.h"

enum frame_kind { EXPECTED_DISPLAY = 1, ACTUAL_DISPLAY, EXPECTED_SURFACE, ACTUAL_SURFACE, FRAME_END };

enum { FRAME_COOKIE = 1, FRAME_TOKEN };
enum { DISPLAY_PID = 3 };
enum { SURFACE_DISPLAY_TOKEN = 3, SURFACE_PID, SURFACE_LAYER };

static inline bool is_surface_frame(unsigned kind)
{
    return kind == EXPECTED_SURFACE || kind == ACTUAL_SURFACE;
}

/* The reference's detail is the frame's kind. */
packet_args_reader read_frame_args;
