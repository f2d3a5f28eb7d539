#include "model/kernel/binder_args.h"

#include <stdio.h>

#include "store/args.h"

enum key { ID, NODE, TO_PID, TO_TID, TO_NAME, IS_REPLY, FLAGS, CODE, FROM_TID, DATA_SIZE, OFFSETS_SIZE };

enum { RECENT_ROUTES = 4096 };

void binder_args_init(struct binder_args *args, struct store *store)
{
    static const char *const keys[BINDER_KEY_COUNT] = {
        [ID] = "transaction id",
        [NODE] = "destination node",
        [TO_PID] = "destination process",
        [TO_TID] = "destination thread",
        [TO_NAME] = "destination name",
        [IS_REPLY] = "reply transaction?",
        [FLAGS] = "flags",
        [CODE] = "code",
        [FROM_TID] = "calling tid",
        [DATA_SIZE] = "data size",
        [OFFSETS_SIZE] = "offsets size",
    };
    args->store = store;
    for (size_t key = 0; key < BINDER_KEY_COUNT; key++)
        args->keys[key] = store_intern(store, keys[key]);
}

void binder_args_free(struct binder_args *args)
{
    map_free(&args->descriptions);
    vector_free(&args->recent);
}

static string_id describe(struct binder_args *args, enum key key, uint32_t value)
{
    string_id known = map_get(&args->descriptions, key, value);
    if (known != MAP_MISSING)
        return known;
    char text[256];
    if (key == CODE)
        snprintf(text, sizeof(text), "0x%02x Java Layer Dependent", value);
    else
        snprintf(text, sizeof(text), "0x%02x %s%s%s%s%s", value, value ? "" : "No Flags Set",
                 value & BINDER_ONE_WAY ? "this is a one-way call: async, no return; " : "",
                 value & 0x04 ? "contents are the components root object; " : "",
                 value & 0x08 ? "contents are a 32-bit status code; " : "",
                 value & 0x10 ? "allow replies with file descriptors; " : "");
    known = store_intern(args->store, text);
    map_put(&args->descriptions, key, value, known);
    return known;
}

static int64_t add_route(struct binder_args *args, const struct binder_route *route)
{
    struct store *store = args->store;
    int64_t set = CELL_NULL;
    args_add(store, &set, args->keys[NODE], ARG_INT, route->node);
    args_add(store, &set, args->keys[TO_PID], ARG_INT, route->to_pid);
    args_add(store, &set, args->keys[IS_REPLY], ARG_BOOL, route->is_reply);
    args_add(store, &set, args->keys[FLAGS], ARG_STRING, describe(args, FLAGS, route->flags));
    args_add(store, &set, args->keys[CODE], ARG_STRING, describe(args, CODE, route->code));
    args_add(store, &set, args->keys[FROM_TID], ARG_UINT, route->from_tid);
    if (route->to_tid)
        args_add(store, &set, args->keys[TO_TID], ARG_INT, route->to_tid);
    if (route->to_name != STRING_NONE)
        args_add(store, &set, args->keys[TO_NAME], ARG_STRING, route->to_name);
    return set;
}

/* The slot leaves out the name's id, which depends on thread timing, as the ids of sets must not. */
static int64_t route_set(struct binder_args *args, const struct binder_route *route)
{
    uint64_t hash =
        hash_pair((uint64_t)route->from_tid << 32 | (uint32_t)route->to_tid, (uint64_t)route->node << 32 | route->code);
    struct recent_route *recent = vector_at(&args->recent, hash % RECENT_ROUTES);
    if (!recent->set || memcmp(&recent->route, route, sizeof(*route)) != 0)
        *recent = (struct recent_route){*route, add_route(args, route)};
    return recent->set;
}

int64_t binder_args_add(struct binder_args *args, const struct binder_facts *facts)
{
    int64_t route = route_set(args, &facts->route), set = CELL_NULL;
    args_add(args->store, &set, args->keys[ID], ARG_INT, facts->id);
    args_include(args->store, &set, route);
    if (facts->has_sizes) {
        args_add(args->store, &set, args->keys[DATA_SIZE], ARG_UINT, facts->data_size);
        args_add(args->store, &set, args->keys[OFFSETS_SIZE], ARG_UINT, facts->offsets_size);
    }
    return set;
}
