/* A result as a stream of Arrow's C data interface. */
#pragma once

#include "export/columns.h"

/* `self` starts zeroed. If this raises after setting its `release`, the caller must call that. */
void arrow_stream_start(struct ArrowArrayStream *self, struct fenceline_columns *result,
                        const struct fenceline_arrow_options *options);
