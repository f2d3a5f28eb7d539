/* The fields of GpuRenderStageEvent. */
#pragma once

#include "import/perfetto/fields.h"

enum render_stage_field {
    RENDER_EVENT_ID = 1,
    RENDER_DURATION = 2,
    RENDER_QUEUE_ID = 3,
    RENDER_STAGE_ID = 4,
    RENDER_CONTEXT = 5,
    RENDER_EXTRA_DATA = 6,
    RENDER_SPECIFICATIONS = 7,
    RENDER_TARGET = 8,
    RENDER_PASS = 9,
    RENDER_SUBMISSION_ID = 10,
    RENDER_GPU_ID = 11,
    RENDER_COMMAND_BUFFER = 12,
    RENDER_QUEUE_IID = 13,
    RENDER_STAGE_IID = 14,
    RENDER_SUBPASS_MASK = 15,
    RENDER_PASS_INSTANCE = 16,
    RENDER_NAME = 17,
    RENDER_WAIT_IDS = 18,
    RENDER_KERNEL_IID = 19,
    RENDER_NAME_IID = 20,
    RENDER_LAUNCH = 21,
};

/* Shows the arguments that have no column in _gpu_stage. */
packet_args_reader read_render_stage_args;
