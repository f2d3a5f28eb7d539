/* What a worker makes of a TrackEvent, so that the importer's thread seldom needs its bytes. */
#pragma once

#include "import/perfetto/data_source.h"

enum {
    HAS_TRACK = 1 << 0,
    HAS_NAME_IID = 1 << 1,
    HAS_NAME_TEXT = 1 << 2,
    HAS_CATEGORY_IID = 1 << 3,
    HAS_CATEGORY_TEXT = 1 << 4,
    HAS_CATEGORIES = 1 << 5, /* more than one, or packed */
    HAS_VALUE = 1 << 6,
    HAS_ARGS = 1 << 7,
    HAS_FLOWS = 1 << 8,
    HAS_OLD_FLOWS = 1 << 9,
    HAS_EXTRA_VALUES = 1 << 10,
    HAS_LEGACY = 1 << 11,
    HAS_LEGACY_TIMES = 1 << 12,
    IS_DAMAGED = 1 << 13,
    HAS_STAGES = 1 << 14,
};

enum { EVENT_GPU_CORRELATION = 3000 };

/* It ends with the last member that its flags speak of. A text is its offset in the payload, above its size. */
struct event_summary {
    uint32_t flags, type;
    uint64_t track_uuid, name, category;
    double value;
};

/* A data source's prepare(). */
void event_summarize(uint32_t number, struct str payload, prepared_words *prepared);
