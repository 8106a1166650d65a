/* Sizes, durations and fractions as people write and read them. */
#include "base/units.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#define DIGITS "0123456789"

struct units_suffix {
    const char *name;
    uint64_t factor;
};

/* Each table starts with the units that are printed, largest first, and ends with NULL. */
static const struct units_suffix size_units[] = {
    {"TiB", GIB << 10}, {"GiB", GIB},    {"MiB", MIB}, {"KiB", KIB}, {"B", 1},
    {"Ti", GIB << 10},  {"Gi", GIB},     {"Mi", MIB},  {"Ki", KIB},  {"TB", 1000000000000},
    {"GB", 1000000000}, {"MB", 1000000}, {"kB", 1000}, {NULL, 0},
};
static const struct units_suffix time_units[] = {
    {"d", 86400000}, {"h", 3600000}, {"m", 60000}, {"s", 1000},
    {"ms", 1},       {"min", 60000}, {NULL, 0},
};

/* Reads a number such as 1.5, in thousandths, and any spaces behind it. */
static bool read_number(const char **text, uint64_t *thousandths_out, struct error *err)
{
    const char *at = *text;
    size_t whole = strspn(at, DIGITS);
    size_t decimals = at[whole] == '.' ? strspn(at + whole + 1, DIGITS) : 0;
    uint64_t value = 0;

    if (whole + decimals == 0)
        return error_set(err, ERROR_INVALID, "is not a positive number");
    if (at[whole] == ',')
        return error_set(err, ERROR_INVALID, "has a comma; decimals follow a point");
    if (whole > 16)
        return error_set(err, ERROR_INVALID, "is too large");
    if (decimals > 3)
        return error_set(err, ERROR_INVALID, "has more than three decimals");
    for (size_t i = 0; i < whole; i++)
        value = 10 * value + (uint64_t)(at[i] - '0');
    for (size_t i = 0; i < 3; i++)
        value = 10 * value + (uint64_t)(i < decimals ? at[whole + 1 + i] - '0' : 0);
    at += whole + (decimals ? 1 + decimals : 0);
    *text = at + strspn(at, " ");
    *thousandths_out = value;
    return true;
}

/* Reads a number with its unit, and adds it to *TOTAL. */
static bool read_quantity(const char **text, const struct units_suffix *units, uint64_t *total,
                          struct error *err)
{
    uint64_t thousandths = 0;

    if (!read_number(text, &thousandths, err))
        return false;
    size_t length = strcspn(*text, DIGITS " ");
    if (length == 0)
        return error_set(err, ERROR_INVALID, "has no unit");
    while (units->name &&
           (strlen(units->name) != length || strncasecmp(units->name, *text, length) != 0))
        units++;
    if (!units->name)
        return error_set(err, ERROR_INVALID, "has an unknown unit");

    __uint128_t sum = *total + (__uint128_t)thousandths * units->factor / 1000;
    if (sum > UNITS_MAX)
        return error_set(err, ERROR_INVALID, "is too large");
    *total = (uint64_t)sum;
    *text += length + strspn(*text + length, " ");
    return true;
}

bool units_parse_size(const char *text, uint64_t *bytes_out, struct error *err)
{
    int digits = (int)strspn(text, DIGITS ".");
    const char *unit = text + digits + strspn(text + digits, " ");
    const char *rest = text;

    *bytes_out = 0;
    if (digits > 0 && strlen(unit) == 1 && strchr("kKmMgGtT", *unit)) {
        char prefix = (char)(*unit & ~0x20);
        error_set(err, ERROR_INVALID, "could mean powers of 1024 or of 1000");
        return error_help(err, "write %.*s%ciB, or %.*s%cB for powers of 1000", digits, text,
                          prefix, digits, text, prefix);
    }
    if (read_quantity(&rest, size_units, bytes_out, err) &&
        (!*rest || error_set(err, ERROR_INVALID, "goes on after its unit")))
        return true;
    if (digits > 0 && !*unit)
        return error_help(err, "write %.*sMiB", digits, text);
    return error_help(err, "write a number with KiB, MiB or GiB, such as 256MiB");
}

bool units_parse_duration(const char *text, uint64_t *milliseconds_out, struct error *err)
{
    *milliseconds_out = 0;
    do {
        if (!read_quantity(&text, time_units, milliseconds_out, err))
            return error_help(err, "write a number with ms, s, m, h or d, such as 90s or 1h30m");
    } while (*text);
    return true;
}

bool units_parse_fraction(const char *text, uint64_t *thousandths_out, struct error *err)
{
    if (read_number(&text, thousandths_out, err) &&
        (!*text || error_set(err, ERROR_INVALID, "is not a plain number")) &&
        (*thousandths_out <= UNITS_MAX || error_set(err, ERROR_INVALID, "is too large")))
        return true;
    return error_help(err, "write a number such as 2 or 0.5");
}

struct units_text units_size(uint64_t bytes)
{
    const struct units_suffix *unit = size_units;
    struct units_text text;

    while (unit->factor > 1 && bytes < unit->factor)
        unit++;
    snprintf(text.s, sizeof text.s, "%.*f%s", bytes % unit->factor != 0,
             (double)bytes / (double)unit->factor, unit->name);
    return text;
}

struct units_text units_duration(uint64_t milliseconds)
{
    struct units_text text = {"0s"};
    size_t used = 0;

    for (const struct units_suffix *unit = time_units; milliseconds > 0; unit++) {
        if (milliseconds >= unit->factor)
            used += (size_t)snprintf(text.s + used, sizeof text.s - used, "%" PRIu64 "%s",
                                     milliseconds / unit->factor, unit->name);
        milliseconds %= unit->factor;
    }
    return text;
}

struct units_text units_fraction(uint64_t thousandths)
{
    struct units_text text;

    snprintf(text.s, sizeof text.s, "%.15g", (double)thousandths / 1000);
    return text;
}
