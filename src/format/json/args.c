#include "format/json/args.h"

#include "format/json/json.h"

enum { FIRST_READ_BYTES = 1024 };

struct cursor {
    bool use_avx2;
    byte_buffer key, text, large;
    struct arg_visitor visitor;
    struct input_cache cache;
};

void *json_args_new(void *reader)
{
    const struct json_reader *json = reader;
    struct cursor *cursor = NEW(struct cursor);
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
    if (!str_starts_with(key, STR("args.")))
        return STR("");
    key = str_skip(key, strlen("args."));
    size_t size = 0, most = min_u64(key.size, JSON_MAX_SOUGHT);
    while (size < most && key.data[size] != '.' && key.data[size] != '[')
        size++;
    return (struct str){key.data, size};
}

/* Empty if no object begins there, or if it has no key that begins with `sought`. */
static struct str load_object(struct cursor *cursor, uint64_t offset, struct str sought)
{
    struct str text = input_cache_read(&cursor->cache, offset, 1);
    while (text.size && text.data[0] == '{') {
        struct json_scan scan = {text.data + text.size, cursor->use_avx2, .sought = sought};
        const char *after = json_skip_container(&scan, text.data, NULL);
        if (after)
            return sought.size && !scan.may_have_sought ? STR("") : str_between(text.data, after);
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

/* Nulls are left out, and take no index, as in Perfetto. The depth was checked when the object was loaded. */
static bool visit_container(struct cursor *cursor, struct str container)
{
    size_t stem = cursor->key.count, index = 0;
    for (struct json_walk walk = json_walk_using(container, cursor->use_avx2); json_next(&walk);) {
        if (str_equal(walk.value, STR("null")))
            continue;
        cursor->key.count = stem;
        if (walk.is_object)
            append_member(&cursor->key, walk.key);
        else
            append_index(&cursor->key, index++);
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
        bool shown = str_equal(walk.key, STR("name")) || str_equal(walk.key, STR("cat"));
        if (shown && !arg_visit_text(cursor->visitor, walk.key, json_to_text(walk.value, &cursor->text)))
            return;
    }
}

void json_args_read(void *context, uint64_t ref, struct arg_visitor visitor)
{
    struct cursor *cursor = context;
    struct str object = load_object(cursor, ref >> 1, member_start(visitor.needed_key));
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
