#include "server/parcels.h"

#include <inttypes.h>
#include <isa-l/igzip_lib.h>

#include "base/memory_stream.h"

enum { PARCEL_JSON_BYTES = 256 << 10 };

struct deflater {
    struct isal_zstream stream;
    uint8_t tables[ISAL_DEF_LVL3_DEFAULT];
};

FILE *parcels_add(struct parcels *parcels, const char *kind, int64_t major, int64_t minor)
{
    bool is_first = !parcels->open;
    if (is_first) {
        parcels->open = memory_stream_open(&parcels->json, &parcels->json_size);
        if (!parcels->open)
            error_raise("out of memory");
        snprintf(parcels->tag, sizeof(parcels->tag),
                 "<script type=\"text/plain\" data-kind=\"%s\" data-first=\"%" PRId64 " %" PRId64 "\">", kind, major,
                 minor);
    }
    fprintf(parcels->open, "%c\"%" PRId64 " %" PRId64 "\":", is_first ? '{' : ',', major, minor);
    return parcels->open;
}

bool parcels_is_full(const struct parcels *parcels)
{
    return parcels->open && ftell(parcels->open) >= PARCEL_JSON_BYTES;
}

static void deflate_json(struct parcels *parcels)
{
    enum { SPARE_BYTES = 1024 };
    if (!parcels->deflater)
        parcels->deflater = NEW(struct deflater);
    size_t room = parcels->json_size + parcels->json_size / 8 + SPARE_BYTES;
    if (room > UINT32_MAX)
        error_raise("the trace has too many tracks for an HTML file");
    parcels->deflated.count = 0;
    vector_reserve(&parcels->deflated, room);

    struct isal_zstream *stream = &parcels->deflater->stream;
    isal_deflate_stateless_init(stream);
    stream->level = ISAL_DEF_MAX_LEVEL;
    stream->level_buf = parcels->deflater->tables;
    stream->level_buf_size = sizeof(parcels->deflater->tables);
    stream->gzip_flag = IGZIP_GZIP;
    stream->end_of_stream = 1;
    stream->next_in = (uint8_t *)parcels->json;
    stream->avail_in = (uint32_t)parcels->json_size;
    stream->next_out = parcels->deflated.items;
    stream->avail_out = (uint32_t)room;
    if (isal_deflate_stateless(stream) != COMP_OK)
        error_raise("cannot compress the timeline");
    parcels->deflated.count = stream->total_out;
}

static void write_base64(struct output *output, const uint8_t *bytes, size_t size)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t at = 0; at < size; at += 3) {
        size_t taken = min_u64(size - at, 3);
        uint32_t bits = 0;
        char group[] = "====";
        for (size_t i = 0; i < taken; i++)
            bits |= (uint32_t)bytes[at + i] << (16 - 8 * i);
        for (size_t i = 0; i <= taken; i++)
            group[i] = digits[bits >> (18 - 6 * i) & 63];
        output_write(output, group, 4);
    }
}

bool parcels_send(struct parcels *parcels)
{
    if (!parcels->open)
        return true;
    bool is_whole = fputc('}', parcels->open) != EOF && !ferror(parcels->open);
    is_whole &= fclose(parcels->open) == 0;
    parcels->open = NULL;
    if (!is_whole)
        error_raise("out of memory");
    deflate_json(parcels);
    free(parcels->json);
    parcels->json = NULL;

    struct str opening = str_from(parcels->tag), closing = STR("</script>\n");
    uint64_t size = opening.size + (parcels->deflated.count + 2) / 3 * 4 + closing.size;
    if (parcels->written + size > parcels->limit)
        return false;
    output_text(parcels->output, opening);
    write_base64(parcels->output, parcels->deflated.items, parcels->deflated.count);
    output_text(parcels->output, closing);
    parcels->written += size;
    return true;
}

void parcels_free(struct parcels *parcels)
{
    if (parcels->open)
        fclose(parcels->open);
    free(parcels->json);
    free(parcels->deflater);
    vector_free(&parcels->deflated);
}
