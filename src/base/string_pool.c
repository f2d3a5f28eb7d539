#include "base/string_pool.h"

#include <pthread.h>

#include "base/error.h"
#include "base/memory.h"

/* Entries lie in pages that never move, so reading one takes no lock. */
enum { PAGE_BITS = 14, PAGE_ENTRIES = 1 << PAGE_BITS, MAX_PAGES = 1 << 16, FIRST_SLOTS = 1024 };

struct slot {
    uint32_t hash;
    string_id id;
};

struct string_pool {
    pthread_mutex_t lock;
    struct arena texts;
    struct slot *slots;
    size_t slot_mask, count;
    struct str *pages[MAX_PAGES];
};

struct addition {
    struct string_pool *pool;
    struct str text;
    uint32_t hash;
};

struct string_pool *string_pool_new(void)
{
    struct string_pool *pool = NEW(struct string_pool);
    pthread_mutex_init(&pool->lock, NULL);
    pool->slots = calloc(FIRST_SLOTS, sizeof(struct slot));
    pool->slot_mask = FIRST_SLOTS - 1;
    pool->pages[0] = calloc(PAGE_ENTRIES, sizeof(struct str));
    if (!pool->slots || !pool->pages[0]) {
        string_pool_free(pool);
        error_raise("out of memory");
    }
    pool->pages[0][STRING_NONE] = STR("");
    pool->count = 1;
    return pool;
}

void string_pool_free(struct string_pool *pool)
{
    if (!pool)
        return;
    for (size_t page = 0; page < MAX_PAGES && pool->pages[page]; page++)
        free(pool->pages[page]);
    free(pool->slots);
    arena_free(&pool->texts);
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}

struct str string_pool_get(const struct string_pool *pool, string_id id)
{
    return pool->pages[id >> PAGE_BITS][id % PAGE_ENTRIES];
}

static struct slot *probe(const struct string_pool *pool, struct str text, uint32_t hash)
{
    for (size_t at = hash;; at++) {
        struct slot *slot = &pool->slots[at & pool->slot_mask];
        if (slot->id == STRING_NONE || (slot->hash == hash && str_equal(string_pool_get(pool, slot->id), text)))
            return slot;
    }
}

static void grow_slots(struct string_pool *pool)
{
    size_t mask = pool->slot_mask * 2 + 1;
    struct slot *slots = NEW_ARRAY(struct slot, mask + 1);
    for (size_t i = 0; i <= pool->slot_mask; i++) {
        if (pool->slots[i].id == STRING_NONE)
            continue;
        size_t at = pool->slots[i].hash;
        while (slots[at & mask].id != STRING_NONE)
            at++;
        slots[at & mask] = pool->slots[i];
    }
    free(pool->slots);
    pool->slots = slots;
    pool->slot_mask = mask;
}

static bool add(void *context, struct error *error)
{
    const struct addition *addition = context;
    struct string_pool *pool = addition->pool;
    size_t page = pool->count >> PAGE_BITS;
    if (page == MAX_PAGES)
        return error_set(error, "more than %zu distinct strings", pool->count);
    if (!pool->pages[page])
        pool->pages[page] = NEW_ARRAY(struct str, PAGE_ENTRIES);
    if (pool->count * 2 > pool->slot_mask)
        grow_slots(pool);
    pool->pages[page][pool->count % PAGE_ENTRIES] = arena_copy(&pool->texts, addition->text);
    *probe(pool, addition->text, addition->hash) = (struct slot){addition->hash, (string_id)pool->count++};
    return true;
}

static string_id intern_hashed(struct string_pool *pool, struct str text, uint32_t hash)
{
    struct error error;
    pthread_mutex_lock(&pool->lock);
    string_id id = probe(pool, text, hash)->id;
    if (id == STRING_NONE && error_guard(add, &(struct addition){pool, text, hash}, &error))
        id = (string_id)pool->count - 1;
    pthread_mutex_unlock(&pool->lock);
    if (id == STRING_NONE)
        error_raise("%s", error.message);
    return id;
}

string_id string_pool_intern(struct string_pool *pool, struct str text)
{
    return intern_hashed(pool, text, (uint32_t)hash_text(text));
}

string_id string_pool_find(struct string_pool *pool, struct str text)
{
    pthread_mutex_lock(&pool->lock);
    string_id id = probe(pool, text, (uint32_t)hash_text(text))->id;
    pthread_mutex_unlock(&pool->lock);
    return id;
}

size_t string_pool_count(struct string_pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    size_t count = pool->count;
    pthread_mutex_unlock(&pool->lock);
    return count;
}

string_id string_cache_intern(struct string_cache *cache, struct str text)
{
    uint64_t hash = hash_text(text);
    struct long_string *slot = &cache->longs[(hash >> 32) % STRING_CACHE_SLOTS];
    if (slot->id == STRING_NONE || !str_equal((struct str){slot->data, slot->size}, text)) {
        string_id id = intern_hashed(cache->pool, text, (uint32_t)hash);
        *slot = (struct long_string){string_pool_get(cache->pool, id).data, (uint32_t)text.size, id};
    }
    return slot->id;
}
