/* JSON's numbers and strings, written straight into an output's buffer. */
#pragma once

#include "base/output.h"

#define PUT(output, literal) output_text(output, STR(literal))

void put_unsigned(struct output *output, uint64_t number);
void put_integer(struct output *output, int64_t number);

/* `number` divided by 10 to the `decimals`, with all those decimals. */
void put_fixed(struct output *output, int64_t number, int decimals);
void put_real(struct output *output, double real);

/* Without the quotes. Bytes that are not UTF-8 become U+FFFD. */
void put_escaped(struct output *output, struct str text);

static inline void put_string(struct output *output, struct str text)
{
    PUT(output, "\"");
    put_escaped(output, text);
    PUT(output, "\"");
}

static inline void put_microseconds(struct output *output, int64_t ns)
{
    ns % 1000 ? put_fixed(output, ns, 3) : put_integer(output, ns / 1000);
}
