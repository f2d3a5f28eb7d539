/*
 * Puts data in an HTML file, within a size. A parcel is a JSON object, deflated and in base64, so that no text from a
 * trace meets the HTML parser, and so that the page unpacks only what it shows. ui/src/parcels.ts reads them.
 */
#pragma once

#include <stdio.h>

#include "base/output.h"
#include "base/vector.h"

/* Start with {.output = output}. */
struct parcels {
    struct output *output;
    uint64_t written, limit; /* in bytes of the file */

    FILE *open; /* the parcel that is being filled, or NULL */
    char *json, tag[160];
    size_t json_size;
    VECTOR(uint8_t) deflated;
    struct deflater *deflater;
};

/*
 * Begins a record, and returns where to write its JSON. A parcel's records are of one kind and ascend by key, and
 * parcels of a kind do not overlap, so that the page can find a record by their first keys.
 */
FILE *parcels_add(struct parcels *parcels, const char *kind, int64_t major, int64_t minor);

/* Whether the open parcel is large enough to send. */
bool parcels_is_full(const struct parcels *parcels);

/* Writes the open parcel, if any. Drops it and returns false if it would pass the limit. */
bool parcels_send(struct parcels *parcels);

void parcels_free(struct parcels *parcels);
