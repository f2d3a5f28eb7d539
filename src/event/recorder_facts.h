/* What `fenceline record` says of its recording: keys of Perfetto's trace attributes. */
#pragma once

#define RECORDER_VERSION_KEY "fenceline.version"
#define RING_START_KEY "fenceline.ring_start_ns"

/* An attribute's name in `metadata` is this and its key. */
#define ATTRIBUTE_PREFIX "trace_attribute."
