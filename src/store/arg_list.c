#include "store/arg_list.h"

static void add_text(struct arg_list *list, struct str text)
{
    if (text.size)
        memcpy(list->texts.items + list->texts.count, text.data, text.size);
    list->texts.count += text.size;
}

static ALWAYS_INLINE void add(struct arg_list *list, struct str key, const struct arg *arg)
{
    struct str text = arg->type == ARG_STRING ? arg->text : STR("");
    vector_reserve(&list->texts, key.size + text.size + 1); /* so that even an empty text has an address */
    vector_push(&list->args, {arg->type, (uint32_t)key.size, list->texts.count,
                              arg->type == ARG_STRING ? (int64_t)text.size : arg->integer});
    add_text(list, key);
    add_text(list, text);
}

static bool add_if_asked(void *context, const struct arg *arg)
{
    const struct arg_listing *listing = context;
    const struct arg_question *question = listing->question;
    if (question->extent != ARGS_ALL && !str_equal(arg->key, question->key))
        return true;
    add(listing->list, question->extent == ARGS_ALL ? arg->key : STR(""), arg);
    return question->extent != ARGS_FIRST_WITH_KEY;
}

struct arg_visitor arg_listing_visitor(struct arg_listing *listing)
{
    return (struct arg_visitor){add_if_asked, listing, listing->question->key};
}

void arg_list_add_range(struct arg_list *list, struct arg_range range)
{
    for (size_t i = 0; i < range.count; i++) {
        struct arg arg = arg_list_get(range.list, range.first + i);
        add(list, arg.key, &arg);
    }
}

void arg_list_free(struct arg_list *list)
{
    vector_free(&list->args);
    vector_free(&list->texts);
}
