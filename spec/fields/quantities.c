/* Values that are numbers, most of them with a unit. */
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "spec/fields/values.h"
#include "spec/spec.h"

#define NUMBER_PATTERN "([0-9]+(\\.[0-9]{1,3})?|\\.[0-9]{1,3}) *"
#define SIZE_PATTERN NUMBER_PATTERN "([KkMmGgTt]([Ii][Bb]?|[Bb])|[Bb]) *"
#define DURATION_PATTERN "(" NUMBER_PATTERN "([DdHhSs]|[Mm]([Ss]|[Ii][Nn])?) *)+"

static const char *write_integer(struct arena *arena, uint64_t number)
{
    return arena_printf(arena, "%" PRIu64, number);
}

static bool read_integer(struct field_reading *reading)
{
    const char *text = reading->text;

    /* YAML 1.1 reads 080 as text and 0100 as 64. */
    return (text_to_number(text, &reading->number) && (text[0] != '0' || !text[1])) ||
           reading_refuse(reading, RULE_BAD_VALUE,
                          arena_printf(reading->arena, "is not %s", reading->type->noun),
                          "write one whole number, with no leading zero");
}

const struct value_type type_count = {
    .noun = "a number",
    .read = read_integer,
    .pattern = "^[1-9][0-9]*$",
    .storage = STORE_NUMBER,
    .exact = write_integer,
    .show = write_integer,
};

const struct value_type type_port = {
    .noun = "a port",
    .read = read_integer,
    .pattern = "^[1-9][0-9]*$",
    .storage = STORE_NUMBER,
    .exact = write_integer,
    .show = write_integer,
};

static bool read_format(struct field_reading *reading)
{
    if (read_integer(reading) && reading->number > SPEC_FORMAT)
        return reading_refuse(reading, RULE_BAD_VALUE, "is a later format than this hutch reads",
                              "install a newer hutch");
    return reading->number == SPEC_FORMAT && !reading->problem
               ? true
               : reading_propose(reading, RULE_BAD_VALUE, "is not a format's number", FIX_GUESS,
                                 "1");
}

const struct value_type type_format = {
    .noun = "a format's number",
    .read = read_format,
    .pattern = "^1$",
    .choices = (const struct field_choice[]){{"1", "the current format"}, {0}},
    .storage = STORE_NUMBER,
    .exact = write_integer,
    .show = write_integer,
};

static bool read_cpus(struct field_reading *reading)
{
    char *digits = arena_copy(reading->arena, reading->text, strspn(reading->text, DIGITS));
    struct error err;

    if (units_parse_fraction(reading->text, &reading->number, &err))
        return true;
    if (text_equal(reading->text + strlen(digits), "m") && text_to_number(digits, &reading->number))
        return reading_propose(reading, RULE_BAD_VALUE, "counts thousandths, as Kubernetes does",
                               FIX_SAFE,
                               arena_text(reading->arena, units_fraction(reading->number).s));
    return reading_refuse(reading, RULE_BAD_VALUE, err.message, err.help);
}

static const char *write_cpus(struct arena *arena, uint64_t thousandths)
{
    if (thousandths % 1000 == 0)
        return write_integer(arena, thousandths / 1000);
    char *text =
        arena_printf(arena, "%" PRIu64 ".%03" PRIu64, thousandths / 1000, thousandths % 1000);
    while (text_ends_with(text, "0"))
        text[strlen(text) - 1] = '\0';
    return text;
}

const struct value_type type_cpus = {
    .noun = "a number",
    .read = read_cpus,
    .pattern = "^" NUMBER_PATTERN "$",
    .storage = STORE_NUMBER,
    .exact = write_cpus,
    .show = write_cpus,
};

/* TEXT is the size within the value, and SUFFIX what follows it. */
static bool read_size_within(struct field_reading *reading, const char *text, const char *suffix)
{
    int digits = (int)strspn(text, DIGITS ".");
    const char *unit = value_upper_case(reading->arena, text + digits + strspn(text + digits, " "));
    struct error err;

    if (units_parse_size(text, &reading->number, &err))
        return true;
    if (digits > 0 && strlen(unit) <= 1 && strchr("KMGT", *unit)) {
        reading->fix =
            arena_printf(reading->arena, "%.*s%siB%s", digits, text, *unit ? unit : "M", suffix);
        reading->safety = FIX_GUESS;
    }
    return reading_refuse(
        reading, text_equal(err.message, "is too large") ? RULE_OUT_OF_RANGE : RULE_SIZE_UNIT,
        err.message, *suffix ? "write a size for each second, such as 50MiB/s" : err.help);
}

static bool read_size(struct field_reading *reading)
{
    return read_size_within(reading, reading->text, "");
}

static const char *exact_size(struct arena *arena, uint64_t bytes)
{
    return arena_printf(arena, "\"%" PRIu64 "B\"", bytes);
}

static const char *show_size(struct arena *arena, uint64_t bytes)
{
    return arena_text(arena, units_size(bytes).s);
}

const struct value_type type_size = {
    .noun = "a size",
    .read = read_size,
    .pattern = "^" SIZE_PATTERN "$",
    .storage = STORE_NUMBER,
    .exact = exact_size,
    .show = show_size,
};

static bool read_speed(struct field_reading *reading)
{
    const char *text = reading->text;

    if (text_ends_with(text, "/s"))
        return read_size_within(reading, arena_copy(reading->arena, text, strlen(text) - 2), "/s");
    return read_size_within(reading, text, "/s") &&
           reading_propose(reading, RULE_SIZE_UNIT, "is a size and not a speed", FIX_SAFE,
                           arena_printf(reading->arena, "%s/s", text));
}

static const char *exact_speed(struct arena *arena, uint64_t bytes)
{
    return arena_printf(arena, "\"%" PRIu64 "B/s\"", bytes);
}

static const char *show_speed(struct arena *arena, uint64_t bytes)
{
    return arena_printf(arena, "%s/s", units_size(bytes).s);
}

const struct value_type type_speed = {
    .noun = "a size a second",
    .read = read_speed,
    .pattern = "^" SIZE_PATTERN "/s$",
    .storage = STORE_NUMBER,
    .exact = exact_speed,
    .show = show_speed,
};

static bool read_duration(struct field_reading *reading)
{
    struct error err;

    if (units_parse_duration(reading->text, &reading->number, &err))
        return reading->number > 0 ||
               reading_refuse(reading, RULE_OUT_OF_RANGE, "is no time at all",
                              reading->type->choices ? "for no limit, write none"
                                                     : "write 5m or so");
    if (text_to_number(reading->text, &reading->number) && reading->number > 0) {
        reading->fix = arena_printf(reading->arena, "%ss", reading->text);
        reading->safety = FIX_GUESS;
    }
    return reading_refuse(
        reading, text_equal(err.message, "is too large") ? RULE_OUT_OF_RANGE : RULE_DURATION_UNIT,
        err.message, err.help);
}

static const char *exact_duration(struct arena *arena, uint64_t milliseconds)
{
    return milliseconds ? arena_printf(arena, "\"%" PRIu64 "ms\"", milliseconds) : "\"none\"";
}

static const char *show_duration(struct arena *arena, uint64_t milliseconds)
{
    return milliseconds ? arena_text(arena, units_duration(milliseconds).s) : "none";
}

const struct value_type type_duration = {
    .noun = "a duration",
    .read = read_duration,
    .pattern = "^" DURATION_PATTERN "$",
    .storage = STORE_NUMBER,
    .exact = exact_duration,
    .show = show_duration,
};

static bool read_time_limit(struct field_reading *reading)
{
    return text_equal(reading->text, "none") || read_duration(reading);
}

const struct value_type type_time_limit = {
    .noun = "a duration, or none",
    .read = read_time_limit,
    .pattern = "^(none|" DURATION_PATTERN ")$",
    .choices =
        (const struct field_choice[]){{"none", "no limit, if the host's policy permits"}, {0}},
    .storage = STORE_NUMBER,
    .exact = exact_duration,
    .show = show_duration,
};

static const struct period {
    const char *suffix;
    uint64_t in_an_hour;
} periods[] = {{"/s", 3600}, {"/m", 60}, {"/min", 60}, {"/h", 1}};

static bool read_rate(struct field_reading *reading)
{
    size_t digits = strspn(reading->text, DIGITS);
    uint64_t count = 0;

    for (const struct period *period = periods; period < periods + COUNT_OF(periods); period++) {
        if (text_equal(reading->text + digits, period->suffix) &&
            text_to_number(arena_copy(reading->arena, reading->text, digits), &count)) {
            reading->number = SMALLER(count, UINT64_MAX / 3600) * period->in_an_hour;
            return true;
        }
    }
    return reading_refuse(
        reading, RULE_BAD_VALUE, "is not a rate",
        "write a whole number for each second, minute or hour: 10/s, 30/m, 500/h");
}

static const char *exact_rate(struct arena *arena, uint64_t in_an_hour)
{
    return arena_printf(arena, "\"%" PRIu64 "/h\"", in_an_hour);
}

static const char *show_rate(struct arena *arena, uint64_t in_an_hour)
{
    const struct period *period = periods;

    while (in_an_hour % period->in_an_hour != 0)
        period++;
    return arena_printf(arena, "%" PRIu64 "%s", in_an_hour / period->in_an_hour, period->suffix);
}

const struct value_type type_rate = {
    .noun = "a rate",
    .read = read_rate,
    .pattern = "^[0-9]+/(s|m|min|h)$",
    .storage = STORE_NUMBER,
    .exact = exact_rate,
    .show = show_rate,
};
