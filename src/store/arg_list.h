/* Copies of decoded arguments, which outlive the visit that showed them. */
#pragma once

#include "store/args.h"

/* Rows without arguments have one of these two. */
static inline bool args_may_exist(int64_t set)
{
    return set != 0 && set != CELL_NULL;
}

/* Which of a set's arguments are asked for. */
struct arg_question {
    enum { ARGS_ALL, ARGS_WITH_KEY, ARGS_FIRST_WITH_KEY } extent;
    struct str key;
};

struct listed_arg {
    enum arg_type type;
    uint32_t key_size; /* 0 if the question gave the key */
    size_t text_at;    /* its key, and then its text */
    int64_t value;     /* an integer, a real's bits, or a text's size */
};

/* All zeros is empty. */
struct arg_list {
    VECTOR(struct listed_arg) args;
    VECTOR(char) texts;
};

/* A part of a list. */
struct arg_range {
    const struct arg_list *list;
    uint32_t first, count;
};

/* For args_visit(): adds the answers to a list. It must outlive its visitor, which may serve for many sets. */
struct arg_listing {
    struct arg_list *list;
    const struct arg_question *question;
};

struct arg_visitor arg_listing_visitor(struct arg_listing *listing);

void arg_list_add_range(struct arg_list *list, struct arg_range range);

/* The texts are valid until the list changes. */
static inline struct arg arg_list_get(const struct arg_list *list, size_t index)
{
    const struct listed_arg *listed = &list->args.items[index];
    struct arg arg = {{list->texts.items + listed->text_at, listed->key_size}, listed->type, {listed->value}};
    if (arg.type == ARG_STRING)
        arg.text = (struct str){arg.key.data + arg.key.size, (size_t)listed->value};
    return arg;
}

static inline size_t arg_list_bytes(const struct arg_list *list)
{
    return list->args.count * sizeof(struct listed_arg) + list->texts.count;
}

static inline void arg_list_clear(struct arg_list *list)
{
    list->args.count = list->texts.count = 0;
}

void arg_list_free(struct arg_list *list);
