/* The differences between two images, and how they are shown. */
#pragma once

#include "base/json_writer.h"

/* In the order in which they are shown, after whatever widens the image's reach. */
enum change_area {
    AREA_PLAN,
    AREA_SPEC,
    AREA_PACKAGE,
    AREA_INPUT,
    AREA_LOCAL,
    AREA_KERNEL,
    AREA_TOOLCHAIN,
    AREA_KIT,
    AREA_FILE,
    AREA_BLOB,
    AREA_COUNT,
};

struct change {
    enum change_area area;
    const char *name;           /* "limits.memory", "libc6", "/usr/bin/jq" */
    const char *aspect;         /* of a file or blob: "content", "mode", "owner"...; else NULL */
    const char *before, *after; /* NULL if it was added, or removed; "" if it has no value */
    bool widens;                /* whether the second image may reach or use more by it */
    bool has_offset;
    uint64_t offset; /* of the first byte that differs */
};

struct changes LIST_OF(struct change);

/* Enough to see what kind of change it is. */
#define CHANGES_SHOWN_BY_DEFAULT 40

/* Shows at most LIMIT lines of each area, and all that widens. */
void changes_write_text(const struct changes *changes, size_t limit, struct buffer *out);

void changes_write_json(const struct changes *changes, struct json_writer *json, const char *key);
