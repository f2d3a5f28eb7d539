/* The part of fenceline.h that writes several traces' results as one. */
#include "export/parts.h"

#include "api/query.h"
#include "api/trace.h"

struct reading {
    struct rows *rows;
    const char *label;
    struct fenceline_part *part;
};

static bool read_part(void *context, struct error *error)
{
    struct reading *reading = context;
    reading->part = NEW(struct fenceline_part);
    return part_read(reading->part, reading->label, reading->rows, error);
}

struct fenceline_part *fenceline_cursor_read_part(struct fenceline_cursor *cursor, const char *label,
                                                  struct fenceline_error *error)
{
    struct reading reading = {&cursor->rows, label};
    if (api_call(read_part, &reading, error))
        return reading.part;
    fenceline_part_free(reading.part);
    return NULL;
}

void fenceline_part_free(struct fenceline_part *part)
{
    if (part)
        part_free(part);
    free(part);
}

struct joining {
    struct parts parts;
    struct fenceline_cursor cursor;
};

static bool open_parts(void *context, struct error *error)
{
    struct joining *joining = context;
    return parts_open(&joining->parts, &joining->cursor.rows, error);
}

bool fenceline_write_parts(const char *label_name, const struct fenceline_part *(*next)(void *context), void *context,
                           FILE *out, const struct fenceline_rows_options *options, struct fenceline_error *error)
{
    struct joining joining = {{label_name, next, context}};
    bool written = api_call(open_parts, &joining, error) &&
                   (!joining.parts.statement || fenceline_cursor_write(&joining.cursor, out, options, error));
    parts_close(&joining.parts);
    return written;
}
