/* Figures as people read and write them. */
#pragma once

#include "analysis/figure.h"

/* Returned by value, so that `show_duration(ns).text` can stand in a call's arguments. UNKNOWN shows as "-". */
struct shown {
    char text[32];
};

struct shown show_duration(int64_t ns);  /* "5.12 ms" */
struct shown show_timestamp(int64_t ts); /* "@4394.25s", exactly */
struct shown show_count(int64_t count);  /* "12,345" */
struct shown show_large(int64_t count);  /* "1.23 G" */
struct shown show_real(double value);    /* "0.123", "45.6 M"; NaN shows as "-" */
struct shown show_frequency(int64_t khz);

/* A timestamp to the microsecond, for nanoseconds would be noise. */
struct shown show_moment(int64_t ts);

/* As show_real(), but "1,000" where the unit, which may be NULL, has a prefix of its own, as MHz does. */
struct shown show_in_unit(double value, const char *unit);

/* "48.8%". Only nothing shows as 0, and only the whole as 100. */
struct shown show_share(int64_t part, int64_t whole);

/* Reads a number and its unit, such as "1.5s" or "-200us". Fails unless it is a whole number of nanoseconds. */
bool parse_duration(const char *text, int64_t *ns);
