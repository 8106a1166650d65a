/* Shows the differences between two images. */
#include "builder/report/changes.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"

/* Enough of a digest to tell two apart by eye. JSON has all of it. */
#define DIGEST_SHOWN 19

static const struct {
    const char *key, *title;
} areas[AREA_COUNT] = {
    [AREA_PLAN] = {"plan", "Plan"},
    [AREA_SPEC] = {"spec", "Spec"},
    [AREA_PACKAGE] = {"package", "Packages"},
    [AREA_INPUT] = {"input", "Other inputs"},
    [AREA_LOCAL] = {"local", "Local files"},
    [AREA_KERNEL] = {"kernel", "Kernel, as the inventories describe it"},
    [AREA_TOOLCHAIN] = {"toolchain", "Toolchains"},
    [AREA_KIT] = {"kit", "Kit"},
    [AREA_FILE] = {"file", "Files in the root"},
    [AREA_BLOB] = {"blob", "Blobs"},
};

/* Never cut short: the end of a long value may be all that differs. */
static void append_value(struct buffer *out, const char *lead, const char *value)
{
    struct digest digest;

    buffer_append_text(out, lead);
    text_append_printable(out, value, digest_parse(value, &digest) ? DIGEST_SHOWN : strlen(value));
}

static void write_line(const struct change *change, struct buffer *out)
{
    const char *only = change->before ? change->before : change->after;

    buffer_append_text(out, !change->before ? "+ " : !change->after ? "- " : "~ ");
    text_append_printable(out, change->name, strlen(change->name));
    if (change->before && change->after) {
        buffer_printf(out, ":%s%s", change->aspect ? " " : "",
                      change->aspect ? change->aspect : "");
        append_value(out, " ", *change->before ? change->before : "\"\"");
        append_value(out, " -> ", *change->after ? change->after : "\"\"");
    } else if (only && *only) {
        append_value(out, ": ", only);
    }
    if (change->has_offset)
        buffer_printf(out, ", first at offset %" PRIu64, change->offset);
    buffer_append_text(out, "\n");
}

/* A cut list keeps what was changed in place, which a new package's files would else bury. */
static size_t count_altered(const struct changes *changes, enum change_area area)
{
    size_t count = 0;

    LIST_EACH (change, changes)
        count += change->area == area && !change->widens && change->before && change->after;
    return count;
}

/* AREA_COUNT stands for the changes that widen. */
static void write_section(const struct changes *changes, enum change_area area, size_t limit,
                          struct buffer *out)
{
    size_t altered = SMALLER(count_altered(changes, area), limit);
    size_t others = limit - altered;
    size_t count = 0;

    LIST_EACH (change, changes) {
        size_t *room = !change->widens && change->before && change->after ? &altered : &others;

        if ((change->widens ? AREA_COUNT : change->area) != area)
            continue;
        if (count == 0)
            buffer_printf(out, "%s%s:\n", out->size ? "\n" : "",
                          area == AREA_COUNT ? "Widens what the image may reach or use"
                                             : areas[area].title);
        count++;
        if (*room > 0) {
            --*room;
            write_line(change, out);
        }
    }
    if (count > limit)
        buffer_printf(out, "  and %zu more, which `hutch diff --all` shows\n", count - limit);
}

void changes_write_text(const struct changes *changes, size_t limit, struct buffer *out)
{
    write_section(changes, AREA_COUNT, SIZE_MAX, out);
    for (enum change_area area = 0; area < AREA_COUNT; area++)
        write_section(changes, area, limit, out);
}

static void write_object(const struct change *change, struct json_writer *json)
{
    json_begin_object(json, NULL);
    json_put_text(json, "area", areas[change->area].key);
    json_put_text(json, "name", change->name);
    json_put_text(json, "change",
                  !change->before  ? "added"
                  : !change->after ? "removed"
                                   : "changed");
    json_put_text(json, "aspect", change->aspect);
    json_put_text(json, "before", change->before);
    json_put_text(json, "after", change->after);
    json_put_bool(json, "widens", change->widens);
    if (change->has_offset)
        json_put_number(json, "offset", change->offset);
    json_end_object(json);
}

void changes_write_json(const struct changes *changes, struct json_writer *json, const char *key)
{
    json_begin_array(json, key);
    LIST_EACH (change, changes)
        if (change->widens)
            write_object(change, json);
    LIST_EACH (change, changes)
        if (!change->widens)
            write_object(change, json);
    json_end_array(json);
}
