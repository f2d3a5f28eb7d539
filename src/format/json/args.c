#include "format/json/args.h"

#include "format/json/json.h"

enum { FIRST_READ_BYTES = 1024 };

struct cursor {
    const struct json_reader *reader;
    bool use_avx2;
    byte_buffer key, text, large;
    struct arg_visitor visitor;
    const char *needed_until; /* no member of "args" that begins later is needed */
    struct input_cache cache;
};

void *json_args_new(void *reader)
{
    const struct json_reader *json = reader;
    struct cursor *cursor = NEW(struct cursor);
    cursor->reader = json;
    cursor->use_avx2 = json->use_avx2;
    cursor->cache.input = json->file->input;
    return cursor;
}

void json_args_free(void *context)
{
    struct cursor *cursor = context;
    vector_free(&cursor->key);
    vector_free(&cursor->text);
    vector_free(&cursor->large);
    input_cache_free(&cursor->cache);
    free(cursor);
}

/* How the name of the member of "args" that leads to this key begins. Empty if that is not known. */
static struct str member_start(struct str key)
{
    key = str_skip(key, strlen("args."));
    size_t size = 0, most = min_u64(key.size, JSON_MAX_SOUGHT);
    while (size < most && key.data[size] != '.' && key.data[size] != '[')
        size++;
    return (struct str){key.data, size};
}

static bool region_may_have(const struct json_reader *reader, uint64_t offset, struct str sought)
{
    uint64_t region = offset / JSON_FILTER_REGION_BYTES;
    return region >= reader->key_filters.count || json_key_filter_may_have(&reader->key_filters.items[region], sought);
}

/* Empty if no object begins there, or if it has no key that begins with `sought`. */
static struct str load_object(struct cursor *cursor, uint64_t offset, struct str sought)
{
    if (!region_may_have(cursor->reader, offset, sought))
        return STR("");
    struct str text = input_cache_read(&cursor->cache, offset, 1);
    while (text.size && text.data[0] == '{') {
        struct json_scan scan = {text.data + text.size, cursor->use_avx2, .sought = sought};
        const char *after = json_skip_container(&scan, text.data, NULL);
        cursor->needed_until = sought.size ? scan.sought_until : after;
        if (after)
            return cursor->needed_until ? str_between(text.data, after) : STR("");
        size_t had = text.size;
        if (scan.fault != JSON_CUT || had >= JSON_MAX_VALUE_BYTES)
            break;
        text = input_load(cursor->cache.input, offset, 2 * had + FIRST_READ_BYTES, &cursor->large);
        if (text.size == had)
            break;
    }
    return STR("");
}

static void append(byte_buffer *key, struct str text)
{
    vector_reserve(key, text.size);
    memcpy(key->items + key->count, text.data, text.size);
    key->count += text.size;
}

static void append_index(byte_buffer *key, size_t index)
{
    char text[24], *end = text + sizeof(text), *at = end;
    *--at = ']';
    do
        *--at = (char)('0' + index % 10);
    while (index /= 10);
    *--at = '[';
    append(key, str_between(at, end));
}

static void append_member(byte_buffer *key, struct str name)
{
    vector_push(key, '.');
    if (memchr(name.data, '\\', name.size))
        json_unescape(name, key);
    else
        append(key, name);
}

/* Whether the key so far is the one that the visitor needs, or leads to it. */
static bool may_be_needed(const struct cursor *cursor)
{
    struct str needed = cursor->visitor.needed_key;
    return needed.size == 0 || str_starts_with(needed, (struct str){cursor->key.items, cursor->key.count});
}

/* A first look, which spares building most keys. */
static bool begins_wrong(const struct cursor *cursor, size_t stem, struct str name)
{
    struct str needed = cursor->visitor.needed_key;
    return needed.size > stem + 1 && name.size && name.data[0] != '\\' && name.data[0] != needed.data[stem + 1];
}

/* Nulls are left out, and take no index, as in Perfetto. The depth was checked when the object was loaded. */
static bool visit_container(struct cursor *cursor, struct str container)
{
    size_t stem = cursor->key.count, index = 0;
    for (struct json_walk walk = json_walk_using(container, cursor->use_avx2); json_next(&walk);) {
        if (stem == strlen("args") && walk.key.data > cursor->needed_until)
            break;
        if (begins_wrong(cursor, stem, walk.key) || str_equal(walk.value, STR("null")))
            continue;
        cursor->key.count = stem;
        if (walk.is_object)
            append_member(&cursor->key, walk.key);
        else
            append_index(&cursor->key, index++);
        if (!may_be_needed(cursor))
            continue;
        if (walk.value.data[0] == '{' || walk.value.data[0] == '[') {
            if (!visit_container(cursor, walk.value))
                return false;
            continue;
        }
        struct arg arg = json_to_arg(walk.value, &cursor->text);
        arg.key = (struct str){cursor->key.items, cursor->key.count};
        if (!cursor->visitor.visit(cursor->visitor.context, &arg))
            return false;
    }
    return true;
}

static void visit_name_and_category(struct cursor *cursor, struct str event)
{
    for (struct json_walk walk = json_walk_using(event, cursor->use_avx2); json_next(&walk);) {
        struct str key = json_key_is(walk.key, STR("name")) ? STR("name") : STR("cat");
        if (json_key_is(walk.key, key) &&
            !arg_visit_text(cursor->visitor, key, json_to_text(walk.value, &cursor->text)))
            return;
    }
}

void json_args_read(void *context, uint64_t ref, struct arg_visitor visitor)
{
    struct cursor *cursor = context;
    if (!(ref & 1) && visitor.needed_key.size && !str_starts_with(visitor.needed_key, STR("args.")))
        return;
    struct str object = load_object(cursor, ref >> 1, ref & 1 ? STR("") : member_start(visitor.needed_key));
    if (object.size == 0)
        return;
    cursor->visitor = visitor;
    if (ref & 1) {
        visit_name_and_category(cursor, object);
        return;
    }
    cursor->key.count = 0;
    append(&cursor->key, STR("args"));
    visit_container(cursor, object);
}
