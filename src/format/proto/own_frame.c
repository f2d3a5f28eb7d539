/* What the reader needs from the frame of Fenceline's own export: that it is one, and the facts of its recording. */
#include <inttypes.h>

#include "format/proto/index.h"
#include "format/proto/own_tags.h"

static void add_version(struct proto_index *index, uint64_t version, struct str frame)
{
    if (version > EXPORT_VERSION)
        error_raise("it is an export in format %" PRIu64 ", and this release of Fenceline reads up to format %d; "
                    "use a newer one",
                    version, EXPORT_VERSION);
    index->is_export = true;
    index->kernel_age =
        wire_get_int(frame, WIRE_INT(FRAME_STATES_BEFORE_4_14)) ? KERNEL_BEFORE_4_14 : KERNEL_SINCE_4_14;
}

static void add_fact(struct trace_file *file, struct str row)
{
    enum { FACT_NAME = WIRE_LEN(1), FACT_INTEGER = WIRE_INT(2), FACT_TEXT = WIRE_LEN(3) };
    struct wire_field text;
    vector_push(&file->facts,
                {string_pool_intern(file->strings, wire_get_bytes(row, FACT_NAME)),
                 wire_find(row, FACT_TEXT, &text) ? string_pool_intern(file->strings, wire_bytes(&text)) : STRING_NONE,
                 (int64_t)wire_get_int(row, FACT_INTEGER)});
}

void index_add_own_frame(struct proto_index *index, struct str frame)
{
    struct wire wire = wire_of(frame);
    for (struct wire_field field; wire_next(&wire, &field);) {
        if (field.tag == WIRE_INT(FRAME_VERSION))
            add_version(index, field.value, frame);
        else if (field.tag == WIRE_LEN(FRAME_FACT))
            add_fact(index->file, wire_bytes(&field));
    }
}
