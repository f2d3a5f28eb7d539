#include "format/dat/layout.h"

static void index_system(struct dat_format_files *files, struct dat_cursor *cursor, struct str system)
{
    for (uint64_t count = cursor_number(cursor, 4); count && !cursor->failed; count--) {
        struct str text = cursor_counted(cursor, 8), id = dat_after(text, STR("\nID: "));
        if (id.data && str_starts_with(text, STR("name: "))) {
            map_put(&files->by_id, dat_take_digits(&id, 10), 0, (uint32_t)files->all.count);
            vector_push(&files->all, {system, text});
        }
    }
}

void dat_format_files_load(struct dat_format_files *files, struct dat_container *dat)
{
    struct dat_section section = dat->sections[OPTION_FTRACE_EVENTS];
    struct dat_cursor cursor = dat_section_load(dat, section, &dat->inflater, &files->ftrace_text);
    index_system(files, &cursor, STR("ftrace"));
    if (cursor.failed && section.offset)
        dat_report_unreadable(dat, section.offset, section.size);

    section = dat->sections[OPTION_EVENT_FORMATS];
    cursor = dat_section_load(dat, section, &dat->inflater, &files->other_text);
    for (uint64_t systems = cursor_number(&cursor, 4); systems && !cursor.failed; systems--)
        index_system(files, &cursor, cursor_string(&cursor));
    if (cursor.failed && section.offset)
        dat_report_unreadable(dat, section.offset, section.size);
}

void dat_format_files_free(struct dat_format_files *files)
{
    vector_free(&files->ftrace_text);
    vector_free(&files->other_text);
    vector_free(&files->all);
    map_free(&files->by_id);
}

static bool has(struct str text, const char *part)
{
    return dat_after(text, str_from(part)).data;
}

static bool is_item_size(uint64_t size)
{
    return size == 1 || size == 2 || size == 4 || size == 8;
}

/* For arrays whose length the format does not give as a number. Those of unknown types are shown as bytes. */
static unsigned size_of_type(struct str type, unsigned long_size)
{
    static const struct {
        const char *part;
        unsigned size; /* 0 for that of a long */
    } sizes[] = {{"*", 0},  {"long long", 8}, {"long", 0},  {"size_t", 0}, {"cpumask_t", 0}, {"64", 8},   {"32", 4},
                 {"16", 2}, {"8", 1},         {"short", 2}, {"char", 1},   {"int", 4},       {"pid_t", 4}};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        if (has(type, sizes[i].part))
            return sizes[i].size ? sizes[i].size : long_size;
    }
    return 1;
}

/* Splits "unsigned long caller[8]" or "__data_loc char[] name". The length's data is NULL without brackets. */
static struct str split_declaration(struct str declaration, struct str *name, struct str *length)
{
    *length = (struct str){0};
    if (declaration.size && declaration.data[declaration.size - 1] == ']') {
        *length = declaration;
        declaration = str_split(length, '[');
        length->size -= length->size > 0;
    }
    size_t start = declaration.size;
    while (start && declaration.data[start - 1] != ' ' && declaration.data[start - 1] != '*')
        start--;
    *name = str_skip(declaration, start);
    return (struct str){declaration.data, start};
}

/* From "char comm[16];\toffset:8;\tsize:16;\tsigned:1;". */
static struct dat_field parse_field(struct str line, unsigned long_size)
{
    struct dat_field field = {0};
    struct str length, type = split_declaration(str_split(&line, ';'), &field.name, &length);
    field.offset = (uint32_t)min_u64(dat_number_after(line, STR("offset:")), INT32_MAX);
    field.size = (uint32_t)min_u64(dat_number_after(line, STR("size:")), INT32_MAX);
    field.is_signed = dat_number_after(line, STR("signed:"));
    if (has(type, "__data_loc"))
        field.place = PLACE_DATA_LOC;
    else if (has(type, "__rel_loc"))
        field.place = PLACE_REL_LOC;
    else if (field.size == 0)
        field.place = PLACE_TAIL;

    field.is_pointer = has(type, "*");
    field.is_array = length.data || field.place != PLACE_FIXED || !is_item_size(field.size);
    bool of_chars = has(type, "char") && !has(type, "unsigned");
    field.is_text = of_chars && field.is_array && !field.is_pointer;
    field.is_text_pointer = of_chars && !field.is_array && field.is_pointer;

    int64_t count = 0;
    if (!field.is_array)
        field.item_size = (uint8_t)field.size;
    else if (length.size && str_to_int(length, &count) && count > 0 && is_item_size(field.size / (uint64_t)count))
        field.item_size = (uint8_t)(field.size / (uint64_t)count);
    else
        field.item_size = (uint8_t)size_of_type(type, long_size);
    return field;
}

struct dat_field *dat_layout_find(const struct dat_layout *layout, struct str name)
{
    vector_each(field, &layout->fields) {
        if (str_equal(field->name, name))
            return field;
    }
    return NULL;
}

static void note_conversion(void *layout, struct str name, struct conversion conversion)
{
    struct dat_field *field = dat_layout_find(layout, name);
    if (!field)
        return;
    field->is_symbol |= conversion_is_symbol(conversion);
    if (conversion.letter == 's') {
        field->is_text |= field->is_array && field->item_size == 1;
        field->is_text_pointer |= !field->is_array;
    }
}

void dat_layout_parse(struct dat_layout *layout, struct dat_format_file file, unsigned long_size)
{
    struct str lines = str_skip(file.text, strlen("name: "));
    layout->name = str_split(&lines, '\n');
    while (lines.size && !str_starts_with(lines, STR("print fmt: "))) {
        struct str line = dat_after(str_split(&lines, '\n'), STR("field:"));
        if (!line.data || layout->fields.count == DAT_MAX_FIELDS)
            continue;
        struct dat_field field = parse_field(line, long_size);
        if (field.name.size && field.offset >= RECORD_COMMON_BYTES && !str_starts_with(field.name, STR("common_")))
            vector_push(&layout->fields, field);
    }
    layout->print_fmt = dat_without_newline(str_skip(lines, strlen("print fmt: ")));
    print_fmt_each_field(layout->print_fmt, note_conversion, layout);
}
