/* The kernel's `format` files: which fields an event's record has, and where. */
#pragma once

#include "format/dat/container.h"
#include "format/dat/print_fmt.h"

/* Every record starts with its format's number (2 bytes), flags, preemption count and thread (4 bytes). */
enum { RECORD_FLAGS = 2, RECORD_TID = 4, RECORD_COMMON_BYTES = 8 };

struct dat_format_file {
    struct str system, text;
};

/* A file has thousands, of which few occur. They are only indexed here; a decoder parses those that it meets. */
struct dat_format_files {
    byte_buffer ftrace_text, other_text;
    VECTOR(struct dat_format_file) all;
    struct map by_id;
};

void dat_format_files_load(struct dat_format_files *files, struct dat_container *dat);
void dat_format_files_free(struct dat_format_files *files);

enum field_place {
    PLACE_FIXED,
    PLACE_TAIL,     /* from its offset to the record's end */
    PLACE_DATA_LOC, /* wherever a word at its offset says */
    PLACE_REL_LOC,  /* the same, counting from the end of that word */
};

struct dat_field {
    struct str name;
    uint32_t offset, size;
    enum field_place place;
    uint8_t item_size; /* 1, 2, 4 or 8 */
    bool is_signed, is_array, is_text, is_pointer;
    bool is_text_pointer; /* to a constant string, which the printk formats may hold */
    bool is_symbol;
};

enum { DAT_MAX_FIELDS = 512 };

struct dat_layout {
    struct str name, print_fmt;
    VECTOR(struct dat_field) fields; /* without the common ones */
};

/* The layout borrows from the file's text. Lines that make no sense are left out. */
void dat_layout_parse(struct dat_layout *layout, struct dat_format_file file, unsigned long_size);
struct dat_field *dat_layout_find(const struct dat_layout *layout, struct str name);

/* As much of the field as lies inside the record. */
static inline struct str dat_field_bytes(const struct dat_field *field, struct str record, bool big_endian)
{
    struct str bytes = str_skip(record, field->offset);
    size_t size = field->place == PLACE_TAIL ? bytes.size : field->size;
    if (field->place >= PLACE_DATA_LOC) {
        uint64_t word = bytes.size >= 4 ? dat_number(bytes.data, 4, big_endian) : 0;
        bytes = str_skip(record, (word & 0xffff) + (field->place == PLACE_REL_LOC ? field->offset + 4 : 0));
        size = word >> 16;
    }
    return (struct str){bytes.data, min_u64(bytes.size, size)};
}
