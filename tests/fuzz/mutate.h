/*
 * Mutations that keep an input well formed, so that odd values get past its parser. Each changes `data` in place, and
 * returns its new size. libFuzzer's own mutations, which damage the form, take turns with them.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);

/* Replaces a number, or copies or drops a line or what lies between two commas. */
size_t mutate_text(uint8_t *data, size_t size, size_t max_size, unsigned seed);

/* Changes, copies or drops one field at any depth, and mends the lengths around it. */
size_t mutate_proto(uint8_t *data, size_t size, size_t max_size, unsigned seed);

/* Overwrites a few bytes that are not padding, so that every offset in the file stays true. */
size_t mutate_in_place(uint8_t *data, size_t size, size_t max_size, unsigned seed);
