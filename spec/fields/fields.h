/*
 * The one table of a spec's fields. It drives reading, the canonical form, the JSON Schema, the
 * reference page, completion and hover.
 */
#pragma once

#include "spec/fields/values.h"

enum field_shape {
    SHAPE_ONE,     /* a value of `type` */
    SHAPE_LIST,    /* such values, in order */
    SHAPE_SET,     /* such values, whose order means nothing */
    SHAPE_RECORD,  /* a map with the keys of `record` */
    SHAPE_RECORDS, /* a list of those */
    SHAPE_NAMED,   /* a map from names of `type` to what `entry` describes */
};

#define KIND(kind) (1U << (kind))
#define NO_KIND (-1)

struct spec_field {
    const char *name; /* NULL ends a table */
    enum field_shape shape;
    const struct value_type *type;
    const struct record *record;
    const struct spec_field *entry;

    /* Where the value goes in its C structure, and the size of a list's items there. A named item
     * begins with its name. */
    size_t offset, item_size;

    const char *fallback; /* the default, as an author would write it */
    uint64_t least, most; /* of a number, or of a list's length; 0 for no bound */
    uint16_t kinds;       /* the kinds of record that have this field; 0 for all */
    bool is_required;
    bool least_boots; /* `least` is what the guest needs to start */
    bool first_is_default;
    bool may_be_absent;  /* a record whose structure begins with a bool that says if it is there */
    bool has_short_form; /* a value of the record's first field may stand for the whole map */

    const char *help;    /* sentences in Markdown */
    const char *example; /* a value, on one line */
};

struct record {
    const char *noun; /* "a grant" */
    const struct spec_field *fields;

    /* A record of kind N has the key kind_keys[N]. NULL ends the list; most records have none. */
    const char *const *kind_keys;
    size_t kind_offset;
};

/* The spec itself, as a field of the shape SHAPE_RECORD. */
extern const struct spec_field field_spec;

#define FIELD_EACH(row, record) \
    for (const struct spec_field *(row) = (record)->fields; (row)->name; (row)++)

/* With NO_KIND, these take a field of any kind. */
bool field_belongs(const struct spec_field *field, int kind);
const struct spec_field *field_find(const struct record *record, const char *name, int kind);

/* The kind of a record that was of KIND so far, once KEY is seen in it. */
int record_kind_with(const struct record *record, int kind, const char *key);

/* What the field holds: "a list of patterns" is "a list, each a pattern". */
const char *field_noun(struct arena *arena, const struct spec_field *field);

/* "32MiB to 1TiB", "at most 64", or NULL if it has no bounds. */
const char *field_bounds(struct arena *arena, const struct spec_field *field);

/* What a key from Docker, Compose or Kubernetes should become, or NULL if it is no such key. */
const char *habit_advice(const char *key);
