/* Formats trace_printk()'s messages from the arguments that the kernel's vbin_printf() packed. */
#include <stdio.h>

#include "format/dat/reader.h"

struct message {
    struct dat_reader *reader;
    byte_buffer *text;
    const char *packed_start;
    struct dat_cursor packed;
};

static void append(struct message *message, struct str text)
{
    vector_reserve(message->text, text.size + 1);
    memcpy(message->text->items + message->text->count, text.data, text.size);
    message->text->count += text.size;
}

/* Numbers are aligned to their size, but to no more than 4. */
static uint64_t take_number(struct message *message, unsigned size)
{
    size_t offset = (size_t)(message->packed.rest.data - message->packed_start);
    cursor_bytes(&message->packed, -offset % min_u64(size, 4));
    return cursor_number(&message->packed, size);
}

static int take_width(struct message *message)
{
    int64_t width = dat_extend_sign(take_number(message, 4), 4);
    return (int)max_i64(min_i64(width, CONVERSION_MAX_WIDTH), -CONVERSION_MAX_WIDTH);
}

static bool has_flag(struct conversion conversion, char flag)
{
    return memchr(conversion.flags.data, flag, conversion.flags.size);
}

static void append_padded(struct message *message, struct conversion conversion, struct str text)
{
    bool left = has_flag(conversion, '-') || conversion.width < 0;
    if (conversion.precision >= 0)
        text.size = min_u64(text.size, (size_t)conversion.precision);
    if (left)
        append(message, text);
    for (size_t size = text.size; size < (size_t)abs(conversion.width); size++)
        append(message, STR(" "));
    if (!left)
        append(message, text);
}

static void append_integer(struct message *message, struct conversion conversion, uint64_t number)
{
    char format[16] = "%", text[2 * CONVERSION_MAX_WIDTH];
    size_t size = 1;
    for (const char *flag = "-+ #0"; *flag; flag++) {
        if (has_flag(conversion, *flag))
            format[size++] = *flag;
    }
    snprintf(format + size, sizeof(format) - size, "*.*ll%c", conversion.letter);
    snprintf(text, sizeof(text), format, conversion.width, conversion.precision, (unsigned long long)number);
    append(message, str_from(text));
}

static void format_integer(struct message *message, struct conversion conversion)
{
    static const unsigned char sizes[128] = {[0] = 4, ['H'] = 1, ['h'] = 2, ['L'] = 8};
    unsigned size = conversion.length == 'l' ? message->reader->dat.long_size : sizes[(int)conversion.length];
    uint64_t number = take_number(message, size);
    bool is_signed = conversion.letter == 'd' || conversion.letter == 'i';
    append_integer(message, conversion, is_signed ? (uint64_t)dat_extend_sign(number, size) : number);
}

static void format_pointer(struct message *message, struct conversion conversion)
{
    /* Since Linux 4.16, whatever has to be read through the pointer is printed at once, and packed as a string. */
    const struct dat_container *dat = &message->reader->dat;
    bool is_old = dat->kernel_version < 4016;
    if (conversion.pointer_kind && !strchr("sSfFxKe", conversion.pointer_kind) && !is_old) {
        append(message, cursor_string(&message->packed));
        return;
    }
    uint64_t address = take_number(message, dat->long_size);
    struct str name = {0};
    if (conversion_is_symbol(conversion))
        name = dat_symbols_find(&message->reader->functions, address);
    if (name.data) {
        append_padded(message, conversion, name);
        return;
    }
    append_integer(message, (struct conversion){.flags = STR("#"), .precision = CONVERSION_UNSET, .letter = 'x'},
                   address);
}

/* Returns false at a conversion that the kernel does not know, where it stops too. */
static bool format_conversion(struct message *message, struct conversion conversion)
{
    if (conversion.width == CONVERSION_FROM_ARGUMENT)
        conversion.width = take_width(message);
    if (conversion.precision == CONVERSION_FROM_ARGUMENT)
        conversion.precision = (int)max_i64(dat_extend_sign(take_number(message, 4), 4), 0);
    if (conversion.letter == 's') {
        append_padded(message, conversion, cursor_string(&message->packed));
        return true;
    }
    conversion.precision = (int)min_i64(conversion.precision, CONVERSION_MAX_WIDTH);
    if (conversion.letter == '%')
        append(message, STR("%"));
    else if (conversion.letter == 'c')
        append_padded(message, conversion, cursor_bytes(&message->packed, 1));
    else if (conversion.letter == 'p')
        format_pointer(message, conversion);
    else if (conversion.letter && strchr("diuxXo", conversion.letter))
        format_integer(message, conversion);
    else
        return false;
    return true;
}

struct str dat_format_bprint(struct dat_decoder *decoder, struct str format, struct str packed)
{
    struct message message = {
        decoder->reader, &decoder->message, packed.data, {packed, decoder->reader->dat.big_endian}};
    message.text->count = 0;
    for (;;) {
        struct conversion conversion = conversion_take(&format);
        append(&message, conversion.before);
        size_t size = message.text->count;
        /* A value that the record lacks is left out, with all that follows. */
        if (!format_conversion(&message, conversion) || message.packed.failed)
            return (struct str){message.text->items, size};
    }
}
