/*
 * Fenceline's extensions of TracePacket, which hold what an export needs and Perfetto's messages have no place for.
 * Perfetto skips them. Users keep these files: never change what a number means.
 */
#pragma once

#include "format/proto/wire.h"

/* Raised only when an older release would misread a file. New fields do not raise it. */
enum { EXPORT_VERSION = 1 };

/* Numbers, not tags, from the range that TracePacket leaves to extensions. */
enum { FIELD_OWN_FRAME = 1970, FIELD_OWN_TRACKS = 1971, FIELD_OWN_GPU = 1972 };
