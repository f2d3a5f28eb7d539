#include "analysis/units.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/str.h"

PRINTF_LIKE(1) static struct shown show(const char *format, ...)
{
    struct shown shown;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(shown.text, sizeof(shown.text), format, arguments);
    va_end(arguments);
    return shown;
}

/* Three significant digits, in the largest of four units, each 1000 times the last. */
static struct shown show_scaled(int64_t figure, const char *const units[4])
{
    if (figure == UNKNOWN)
        return show("-");
    double value = (double)figure;
    unsigned unit = 0;
    for (; unit < 3 && fabs(value) >= 999.5; unit++)
        value /= 1000;
    int decimals = unit == 0 || fabs(value) >= 99.95 ? 0 : fabs(value) >= 9.995 ? 1 : 2;
    return show("%.*f%s", decimals, value, figure ? units[unit] : "");
}

struct shown show_duration(int64_t ns)
{
    return show_scaled(ns, (const char *const[]){" ns", " µs", " ms", " s"});
}

struct shown show_large(int64_t count)
{
    return show_scaled(count, (const char *const[]){"", " k", " M", " G"});
}

struct shown show_real(double value)
{
    if (!isfinite(value))
        return show("-");
    if (fabs(value) >= 999.5 && fabs(value) < 1e13)
        return show_large(llround(value));
    return show("%.3g", value);
}

static bool has_prefix(const char *unit)
{
    static const char *const bases[] = {"Hz", "B", "b", "s", "W"};
    if (!unit || !*unit || !strchr("numkKMGTP", *unit))
        return false;
    struct str base = {unit + 1, strcspn(unit + 1, "/")};
    for (size_t i = 0; i < COUNT_OF(bases); i++) {
        if (str_equal(base, str_from(bases[i])))
            return true;
    }
    return false;
}

struct shown show_in_unit(double value, const char *unit)
{
    return value >= 999.5 && value < 1e9 && has_prefix(unit) ? show_count(llround(value)) : show_real(value);
}

struct shown show_timestamp(int64_t ts)
{
    uint64_t size = ts < 0 ? -(uint64_t)ts : (uint64_t)ts, fraction = size % NS_PER_SECOND;
    int digits = 9;
    for (; digits > 1 && fraction % 10 == 0; digits--)
        fraction /= 10;
    return show("@%s%" PRIu64 ".%0*" PRIu64 "s", ts < 0 ? "-" : "", size / NS_PER_SECOND, digits, fraction);
}

struct shown show_moment(int64_t ts)
{
    return show_timestamp(ts == UNKNOWN ? ts : ts - ts % 1000);
}

struct shown show_count(int64_t count)
{
    if (count == UNKNOWN)
        return show("-");
    return count < 1000 ? show("%" PRId64, count) : show("%s,%03d", show_count(count / 1000).text, (int)(count % 1000));
}

struct shown show_frequency(int64_t khz)
{
    if (khz == UNKNOWN)
        return show("-");
    return khz < 10000 ? show("%.3g MHz", (double)khz / 1000) : show("%" PRId64 " MHz", (khz + 500) / 1000);
}

struct shown show_share(int64_t part, int64_t whole)
{
    if (part == UNKNOWN || whole <= 0)
        return show("-");
    double percent = 100.0 * (double)part / (double)whole;
    if (part == 0 || part == whole)
        return show("%.0f%%", percent);
    if (percent < 0.05)
        return show("<0.1%%");
    return show("%.1f%%", part < whole ? fmin(percent, 99.9) : percent);
}

static int64_t unit_ns(const char *name)
{
    static const struct {
        const char *name;
        int64_t ns;
    } units[] = {{"ns", 1}, {"us", 1000}, {"µs", 1000}, {"ms", 1000000}, {"s", NS_PER_SECOND}};
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (strcmp(name, units[i].name) == 0)
            return units[i].ns;
    }
    return 0;
}

bool parse_duration(const char *text, int64_t *ns)
{
    bool negative = *text == '-';
    text += negative;
    const char *unit = text + strspn(text, "0123456789.");
    int64_t place = strcmp(text, "0") == 0 ? 1 : unit_ns(unit);
    if (place == 0 || !isdigit((unsigned char)text[*text == '.']))
        return false;

    wide_sum total = 0;
    for (; isdigit((unsigned char)*text) && total <= INT64_MAX; text++)
        total = total * 10 + (wide_sum)(*text - '0') * place;
    for (text += *text == '.'; text < unit && total <= INT64_MAX; text++) {
        place /= 10;
        if (*text == '.' || (place == 0 && *text != '0'))
            return false;
        total += (wide_sum)(*text - '0') * place;
    }
    *ns = figure_from(negative ? -total : total);
    return total <= INT64_MAX;
}
