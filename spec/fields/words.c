/* Values that are text, names or one of several choices. */
#include <string.h>

#include "base/suggest.h"
#include "base/text.h"
#include "spec/fields/values.h"

/* Linux refuses an argument or a variable of 128 KiB. */
#define TEXT_MAX (127 * 1024)

bool reading_refuse(struct field_reading *reading, enum rule_id rule, const char *problem,
                    const char *help)
{
    reading->rule = rule;
    reading->problem = arena_text(reading->arena, problem);
    reading->help = arena_text(reading->arena, help);
    return false;
}

bool reading_propose(struct field_reading *reading, enum rule_id rule, const char *problem,
                     enum fix_safety safety, const char *fix)
{
    reading->fix = fix;
    reading->safety = safety;
    return reading_refuse(reading, rule, problem, arena_printf(reading->arena, "write %s", fix));
}

static char *translated(struct arena *arena, const char *text, const char *from, const char *to)
{
    char *copy = arena_text(arena, text);

    for (char *at = strpbrk(copy, from); at; at = strpbrk(at + 1, from))
        *at = to[strchr(from, *at) - from];
    return copy;
}

char *value_lower_case(struct arena *arena, const char *text)
{
    return translated(arena, text, UPPER_CASE, LOWER_CASE);
}

char *value_upper_case(struct arena *arena, const char *text)
{
    return translated(arena, text, LOWER_CASE, UPPER_CASE);
}

static bool read_choice(struct field_reading *reading)
{
    struct suggestion suggestion = {.typed = reading->text};
    struct strings names = {0};

    for (const struct field_choice *choice = reading->type->choices; choice->name; choice++)
        if (text_equal(choice->name, reading->text))
            return true;
    for (const struct field_choice *choice = reading->type->choices; choice->name; choice++) {
        suggestion_consider(&suggestion, choice->name);
        *list_push(reading->arena, &names) = choice->name;
    }
    reading->fix = suggestion.best;
    reading->safety = FIX_GUESS;
    return reading_refuse(reading, RULE_UNKNOWN_CHOICE,
                          arena_printf(reading->arena, "is not %s", reading->type->noun),
                          suggestion.best
                              ? arena_printf(reading->arena, "did you mean %s?", suggestion.best)
                              : arena_printf(reading->arena, "choose from %s",
                                             strings_join(reading->arena, &names, ", ")));
}

static bool read_text(struct field_reading *reading)
{
    return strlen(reading->text) <= TEXT_MAX ||
           reading_refuse(reading, RULE_TOO_LARGE, "is longer than Linux passes to a program",
                          "put it in a file; the limit is 127KiB");
}

const struct value_type type_text = {.noun = "text", .read = read_text};

static bool read_line(struct field_reading *reading)
{
    if (!*reading->text)
        return reading_refuse(reading, RULE_BAD_VALUE, "is empty", "give it a value, or remove it");
    for (const char *at = reading->text; *at; at++)
        if ((uint8_t)*at < ' ')
            return reading_refuse(reading, RULE_BAD_VALUE, "holds a control character",
                                  "keep it on one line; within double quotes, \\ begins an escape");
    return read_text(reading);
}

const struct value_type type_line = {
    .noun = "a line of text", .read = read_line, .pattern = "^[^\\x00-\\x1f]+$"};

static bool read_script(struct field_reading *reading)
{
    return reading->text[strspn(reading->text, " \t\n")]
               ? read_text(reading)
               : reading_refuse(reading, RULE_BAD_VALUE, "is empty", "write the commands to run");
}

const struct value_type type_script = {
    .noun = "a shell script", .read = read_script, .pattern = "[^ \\t\\n]"};

static bool read_flag(struct field_reading *reading)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on"};
    const char *word = value_lower_case(reading->arena, reading->text);

    for (size_t i = 0; i < COUNT_OF(words); i++) {
        reading->number = i % 2;
        if (text_equal(word, words[i]))
            return true;
    }
    return reading_refuse(reading, RULE_WRONG_TYPE, "is neither true nor false",
                          "write true or false");
}

const struct value_type type_flag = {
    .noun = "true or false",
    .read = read_flag,
    .pattern =
        "^([Tt][Rr][Uu][Ee]|[Ff][Aa][Ll][Ss][Ee]|[Yy][Ee][Ss]|[Nn][Oo]|[Oo][Nn]|[Oo][Ff]{2})$",
    .choices = (const struct field_choice[]){{"true", ""}, {"false", ""}, {0}},
    .storage = STORE_FLAG,
};

static bool read_name(struct field_reading *reading)
{
    const struct value_type *type = reading->type;
    const char *name = reading->text;
    size_t length = strlen(name);

    if (length > type->longest)
        return reading_refuse(
            reading, RULE_BAD_NAME, "is too long",
            arena_printf(reading->arena, "use at most %zu characters", type->longest));
    return (strspn(name, type->first) > 0 && strspn(name + 1, type->later) == length - 1) ||
           reading_refuse(reading, RULE_BAD_NAME,
                          arena_printf(reading->arena, "is not %s", type->noun), type->rule);
}

/* The names in a plan, which become parts of file names and flags. */
#define PLAN_NAME \
    .read = read_name, .pattern = "^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$", \
    .first = LOWER_CASE UPPER_CASE DIGITS, .later = LOWER_CASE UPPER_CASE DIGITS "._-", \
    .rule = "use ASCII letters, digits, \".\", \"_\" and \"-\", with a letter or digit first", \
    .longest = 64

const struct value_type type_name = {.noun = "a name", PLAN_NAME};
const struct value_type type_grant_name = {.noun = "a grant's name", PLAN_NAME};

const struct value_type type_package = {
    .noun = "a Debian package's name",
    .read = read_name,
    .pattern = "^[a-z0-9][a-z0-9+.-]{0,127}$",
    .first = LOWER_CASE DIGITS,
    .later = LOWER_CASE DIGITS "+.-",
    .rule = "list each package by its name alone, in lower case; the lock pins its version",
    .longest = 128,
};

const struct value_type type_module = {
    .noun = "a Python module's name",
    .read = read_name,
    .pattern = "^[A-Za-z_][A-Za-z0-9_.]{0,127}$",
    .first = LOWER_CASE UPPER_CASE "_",
    .later = LOWER_CASE UPPER_CASE DIGITS "_.",
    .rule = "name each module as `import` does, such as sklearn for the package scikit-learn",
    .longest = 128,
};

const struct value_type type_npm_package = {
    .noun = "an npm package's name",
    .read = read_name,
    .pattern = "^[A-Za-z0-9@][A-Za-z0-9._~/-]{0,213}$",
    .first = LOWER_CASE UPPER_CASE DIGITS "@",
    .later = LOWER_CASE UPPER_CASE DIGITS "._~/-",
    .rule = "list each package by its name alone, with no version",
    .longest = 214,
};

const struct value_type type_installer = {
    .noun = "an installer",
    .read = read_choice,
    .choices =
        (const struct field_choice[]){
            {"pip", "Python, and what `pip` installed"},
            {"npm", "Node, npm, and what `npm` installed, with the development dependencies"},
            {0},
        },
};

const struct value_type type_variable = {
    .noun = "a variable's name",
    .read = read_name,
    .pattern = "^[A-Za-z_][A-Za-z0-9_]{0,255}$",
    .first = LOWER_CASE UPPER_CASE "_",
    .later = LOWER_CASE UPPER_CASE DIGITS "_",
    .rule = "use ASCII letters, digits and \"_\", with no digit first; a value follows a colon",
    .longest = 256,
};

const struct value_type type_allowance = {
    .noun = "something to allow",
    .read = read_choice,
    .choices =
        (const struct field_choice[]){
            {"shell", "sh, bash or another shell may be in the image"},
            {"package-manager", "apt, dpkg, pip, npm or the like may be in the image"},
            {"override", "a folder or a build step may replace the files of locked packages"},
            {0},
        },
};

const struct value_type type_profile = {
    .noun = "a kernel profile",
    .read = read_choice,
    .choices =
        (const struct field_choice[]){
            {"standard", "runs ordinary language runtimes"},
            {"minimal", "runs one static program"},
            {"full", "also runs PostgreSQL, browsers and programs with a sandbox of their own"},
            {0},
        },
};

static const struct field_choice features[] = {
#define KERNEL_FEATURE(name, summary, provides, signs, packages, in_standard, in_full) \
    {name, (in_standard) ? summary " (part of standard)" : (summary)},
#include "kernel-features.inc"
#undef KERNEL_FEATURE
    {0},
};

const struct value_type type_feature = {
    .noun = "a kernel feature", .read = read_choice, .choices = features};
