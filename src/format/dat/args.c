/* Finds an event's record again, and shows every field of it. */
#include <stdio.h>

#include "format/dat/reader.h"
#include "format/dat/ring.h"
#include "format/printk_marker.h"

enum { BLOCK_CACHE_BYTES = 32 << 20, MAX_KEY_BYTES = 128 };

/* The bytes from a place in a compressed run to the end of their block. */
static struct str inflated_from(struct dat_decoder *decoder, const struct dat_run *run, uint64_t place)
{
    const struct dat_container *dat = &decoder->reader->dat;
    const struct dat_runs *runs = &decoder->reader->runs;
    const struct dat_block *block = &runs->blocks.items[run->first_block], *last = block + run->block_count - 1;
    for (; block < last && place >= block->size; block++)
        place -= block->size & ~3U;

    size_t slots = min_u64(BLOCK_CACHE_BYTES / runs->largest_block, DAT_CACHED_BLOCKS);
    struct cached_block *cached = &decoder->block_cache[run->stream % slots];
    if (cached->block != block) {
        cached->block = NULL;
        dat_inflate(&decoder->inflater, dat->compression, dat->file->input, *block, &cached->pages);
        cached->block = block;
    }
    return str_skip((struct str){cached->pages.items, cached->pages.count}, place);
}

/* Empty if the reference leads to no event. */
static struct str find_record(struct dat_decoder *decoder, uint64_t ref)
{
    const struct dat_container *dat = &decoder->reader->dat;
    const struct dat_runs *runs = &decoder->reader->runs;
    uint64_t index = ref >> runs->place_bits, place = (ref - (index << runs->place_bits)) * 4;
    if (index >= runs->all.count)
        return STR("");
    const struct dat_run *run = &runs->all.items[index];
    struct str bytes = run->block_count ? inflated_from(decoder, run, place)
                                        : input_cache_read(&decoder->plain_cache, run->offset + place, 8);
    if (bytes.size < 8 || ring_type(bytes.data, dat->big_endian) >= RING_PADDING)
        return STR("");
    uint64_t size = ring_record_size(bytes.data, dat->big_endian);
    if (size > bytes.size && size <= run->size && !run->block_count)
        bytes = input_cache_read(&decoder->plain_cache, run->offset + place, size);
    return size <= bytes.size ? ring_payload(bytes.data, size, dat->big_endian) : STR("");
}

struct showing {
    struct dat_decoder *decoder;
    const struct dat_layout *layout;
    struct str record;
    bool big_endian;
    struct arg_visitor visitor;
};

static bool show_item(const struct showing *showing, const struct dat_field *field, struct str key, const char *from)
{
    struct dat_reader *reader = showing->decoder->reader;
    uint64_t number = dat_number(from, field->item_size, showing->big_endian);
    if (field->is_symbol || field->is_text_pointer) {
        struct str text = dat_symbols_find(field->is_symbol ? &reader->functions : &reader->constants, number);
        if (text.data)
            return arg_visit_text(showing->visitor, key, text);
    }
    if (field->is_pointer || field->is_symbol)
        return arg_visit_integer(showing->visitor, key, ARG_POINTER, (int64_t)number);
    if (field->is_signed)
        return arg_visit_integer(showing->visitor, key, ARG_INT, dat_extend_sign(number, field->item_size));
    return arg_visit_integer(showing->visitor, key, ARG_UINT, (int64_t)number);
}

static bool show_field(const struct showing *showing, const struct dat_field *field, uint64_t max_items)
{
    /* A field that is not needed may be a symbol, whose table takes megabytes. */
    if (!field->is_array && showing->visitor.needed_key.size && !str_equal(showing->visitor.needed_key, field->name))
        return true;
    struct str bytes = dat_field_bytes(field, showing->record, showing->big_endian);
    if (field->is_text)
        return arg_visit_text(showing->visitor, field->name, dat_without_newline(dat_terminated(bytes)));
    if (!field->is_array)
        return bytes.size < field->item_size || show_item(showing, field, field->name, bytes.data);
    for (size_t i = 0; i < min_u64(bytes.size / field->item_size, max_items); i++) {
        char key[MAX_KEY_BYTES + 32];
        int size =
            snprintf(key, sizeof(key), "%.*s[%zu]", (int)min_u64(field->name.size, MAX_KEY_BYTES), field->name.data, i);
        if (!show_item(showing, field, (struct str){key, (size_t)size}, bytes.data + i * field->item_size))
            return false;
    }
    return true;
}

/* 0 if the record has no such number. */
static uint64_t number_named(const struct showing *showing, struct str name)
{
    const struct dat_field *field = dat_layout_find(showing->layout, name);
    if (!field || field->is_array || field->offset + field->size > showing->record.size)
        return 0;
    return dat_number(showing->record.data + field->offset, field->size, showing->big_endian);
}

/* trace_printk() logs the address of its format. The result's data is NULL if the file lacks the text. */
static struct str printk_format(const struct showing *showing, bool has_arguments)
{
    uint64_t address = number_named(showing, has_arguments ? STR("fmt") : STR("str"));
    return dat_symbols_find(&showing->decoder->reader->constants, address);
}

static struct str printk_message(const struct showing *showing, struct str format, bool has_arguments)
{
    const struct dat_field *packed = has_arguments ? dat_layout_find(showing->layout, STR("buf")) : NULL;
    return dat_without_newline(
        packed ? dat_format_bprint(showing->decoder, format, str_skip(showing->record, packed->offset)) : format);
}

static bool show_message(const struct showing *showing, bool has_arguments)
{
    struct str format = printk_format(showing, has_arguments);
    const struct dat_field *ip = dat_layout_find(showing->layout, STR("ip"));
    if (!format.data || !ip)
        return false;
    if (show_field(showing, ip, 1))
        arg_visit_text(showing->visitor, STR("buf"), printk_message(showing, format, has_arguments));
    return true;
}

struct str dat_printk_marker(struct dat_decoder *decoder, const struct dat_plan *plan, struct str record)
{
    struct showing showing = {decoder, &plan->layout, record, decoder->reader->dat.big_endian};
    struct str format = printk_format(&showing, plan->shape == SHAPE_BPRINT);
    /* Most formats cannot give a marker, and are not worth formatting. */
    if (format.size == 0 || (format.size > 2 && format.data[0] != '%' && format.data[1] != '|'))
        return STR("");
    struct str message = printk_message(&showing, format, plan->shape == SHAPE_BPRINT);
    return printk_is_marker(message) ? message : STR("");
}

void dat_read_args(void *context, uint64_t ref, struct arg_visitor visitor)
{
    struct dat_decoder *decoder = context;
    bool big_endian = decoder->reader->dat.big_endian;
    struct str record = find_record(decoder, ref);
    if (record.size < RECORD_COMMON_BYTES)
        return;
    const struct dat_plan *plan = dat_decoder_plan(decoder, (unsigned)dat_number(record.data, 2, big_endian));
    if (!plan)
        return;
    struct showing showing = {decoder, &plan->layout, record, big_endian, visitor};
    if ((plan->shape == SHAPE_BPRINT || plan->shape == SHAPE_BPUTS) &&
        show_message(&showing, plan->shape == SHAPE_BPRINT))
        return;
    uint64_t depth = plan->shape == SHAPE_KERNEL_STACK ? number_named(&showing, STR("size")) : 0;
    vector_each(field, &plan->layout.fields) {
        if (!show_field(&showing, field, depth ? depth : UINT64_MAX))
            return;
    }
}
