/* Values that are paths, or patterns for paths. */
#include <limits.h>
#include <string.h>

#include "base/text.h"
#include "spec/fields/values.h"

/* Rewrites the path without empty or "." parts and without a slash at either end. */
static bool read_parts(struct field_reading *reading, bool may_climb)
{
    if (!type_line.read(reading))
        return false;
    if (strlen(reading->text) >= PATH_MAX - 1)
        return reading_refuse(reading, RULE_TOO_LARGE, "is longer than a path can be",
                              "shorten it");

    char *clean = arena_text(reading->arena, reading->text), *end = clean;
    for (const char *part = reading->text; *(part += strspn(part, "/"));) {
        size_t length = strcspn(part, "/");
        bool climbs = length == 2 && text_starts_with(part, "..");

        if (length > NAME_MAX)
            return reading_refuse(reading, RULE_TOO_LARGE, "has a name of more than 255 bytes",
                                  "shorten it");
        if (climbs && !may_climb)
            return reading_refuse(reading, RULE_BAD_PATH, "goes through \"..\"",
                                  "write the path that it leads to");
        if (length > 1 || *part != '.') {
            may_climb = climbs;
            if (end > clean)
                *end++ = '/';
            end = mempcpy(end, part, length);
        }
        part += length;
    }
    *end = '\0';
    reading->text = clean;
    return true;
}

static bool read_inner_path(struct field_reading *reading)
{
    if (!read_parts(reading, false))
        return false;
    reading->text = arena_printf(reading->arena, "/%s", reading->text);
    return true;
}

const struct value_type type_inner_path = {
    .noun = "a path within the source", .read = read_inner_path, .pattern = "^[^\\x00-\\x1f]+$"};

static bool read_bound_path(struct field_reading *reading)
{
    if (reading->text[0] == '/')
        return reading_refuse(reading, RULE_BAD_PATH, "is absolute",
                              "write it relative to the folder that is bound");
    if (!read_parts(reading, false))
        return false;
    if (!*reading->text)
        reading->text = ".";
    return true;
}

const struct value_type type_bound_path = {
    .noun = "a path within the bound folder",
    .read = read_bound_path,
    .pattern = "^[^/\\x00-\\x1f][^\\x00-\\x1f]*$",
};

static bool read_guest_path(struct field_reading *reading)
{
    bool is_absolute = reading->text[0] == '/';

    return read_inner_path(reading) &&
           (is_absolute ||
            reading_propose(reading, RULE_BAD_PATH, "is not absolute", FIX_GUESS, reading->text));
}

const struct value_type type_guest_path = {
    .noun = "an absolute path", .read = read_guest_path, .pattern = "^/[^\\x00-\\x1f]*$"};

static bool read_host_path(struct field_reading *reading)
{
    if (reading->text[0] == '/' || text_starts_with(reading->text, "~/"))
        return reading_refuse(reading, RULE_BAD_PATH, "would be found on this machine only",
                              "write it relative to the spec's folder");
    if (!read_parts(reading, true))
        return false;
    if (!*reading->text)
        reading->text = ".";
    return !text_starts_with(reading->text, "~/") ||
           reading_refuse(reading, RULE_BAD_PATH, "passes for a home folder", "rename the folder");
}

const struct value_type type_host_path = {
    .noun = "a path from the spec's folder",
    .read = read_host_path,
    .pattern = "^[^/\\x00-\\x1f][^\\x00-\\x1f]*$",
};

static bool read_exclude(struct field_reading *reading)
{
    const char *written = reading->text;

    if (written[0] == '!')
        return reading_refuse(reading, RULE_BAD_VALUE, "would take files back in",
                              "add an entry to files for them; for a name with !, write \\!");
    if (!read_parts(reading, false))
        return false;
    if (!*reading->text)
        return reading_refuse(reading, RULE_BAD_PATH, "leaves out everything", "remove the entry");
    if (written[0] == '/' || text_starts_with(written, "./") || strchr(reading->text, '/'))
        reading->text = arena_printf(reading->arena, "/%s", reading->text);
    return true;
}

const struct value_type type_exclude = {
    .noun = "a pattern", .read = read_exclude, .pattern = "^[^!\\x00-\\x1f][^\\x00-\\x1f]*$"};

static bool read_remove(struct field_reading *reading)
{
    return read_guest_path(reading) &&
           (reading->text[strspn(reading->text, "/*")] || strlen(reading->text) > strlen("/**") ||
            reading_refuse(reading, RULE_BAD_PATH, "removes everything", "name what is to go"));
}

const struct value_type type_remove = {
    .noun = "an absolute pattern", .read = read_remove, .pattern = "^/[^\\x00-\\x1f]+$"};
