/* The arguments of binder's slices. Their keys and texts are Perfetto's, which queries compare. */
#pragma once

#include "base/map.h"
#include "store/store.h"

enum { BINDER_ONE_WAY = 1 };

/* What many transactions have in common. It has no padding, and is compared as bytes. */
struct binder_route {
    int32_t node, to_pid, from_tid;
    int32_t to_tid; /* 0 until it is known */
    string_id to_name;
    uint32_t flags, code, is_reply;
};

struct binder_facts {
    struct binder_route route;
    int32_t id;
    bool has_sizes;
    int64_t data_size, offsets_size;
};

enum { BINDER_KEY_COUNT = 11 };

struct recent_route {
    struct binder_route route;
    int64_t set;
};

struct binder_args {
    struct store *store;
    string_id keys[BINDER_KEY_COUNT];
    struct map descriptions;
    VECTOR(struct recent_route) recent;
};

/* `args` starts as all zeros. */
void binder_args_init(struct binder_args *args, struct store *store);
void binder_args_free(struct binder_args *args);

/* Returns the new set. */
int64_t binder_args_add(struct binder_args *args, const struct binder_facts *facts);
