/* Text by kernel address: the names of functions, and constant strings. Neither is read until something needs it. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "format/dat/container.h"

/* Shared by all decoders. */
struct dat_symbols {
    const struct dat_container *dat;
    enum dat_option section; /* OPTION_KALLSYMS or OPTION_PRINTK */
    pthread_mutex_t lock;
    atomic_bool loaded;
    struct dat_inflater inflater;
    byte_buffer text;
    VECTOR(struct dat_symbol) all;
};

void dat_symbols_init(struct dat_symbols *symbols, const struct dat_container *dat, enum dat_option section);
void dat_symbols_free(struct dat_symbols *symbols);

/* For symbols that come from no file. `lines` lie in `symbols->text`. */
void dat_symbols_parse(struct dat_symbols *symbols, struct str lines);

/* The function that holds the address, or the string that starts at it. The data is NULL if there is none. */
struct str dat_symbols_find(struct dat_symbols *symbols, uint64_t address);
