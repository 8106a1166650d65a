/* A YAML or JSON document as a tree with places. Aliases and merge keys are already expanded. */
#pragma once

#include "spec/findings/source.h"

enum element_kind { ELEMENT_NULL, ELEMENT_TEXT, ELEMENT_LIST, ELEMENT_MAP };

struct element {
    enum element_kind kind;
    bool is_plain;  /* text with no quotes */
    bool is_flow;   /* a list or map in brackets */
    bool in_flow;   /* within such a list or map */
    bool is_copied; /* through an alias: an edit here may change another place too */
    struct range range;
    const char *text;             /* as written, whatever it looks like; "" unless ELEMENT_TEXT */
    struct element *key;          /* of a map's member */
    struct element *first, *next; /* a list's items or a map's members, in order */

    /* What the spec's reader made of it. `value` stays NULL for text that was refused. */
    const struct spec_field *field;
    const char *value;
    uint64_t number;
};

/* These three take NULL, and an element of any kind, for an empty map or list. */
#define ELEMENT_EACH(child, parent) \
    for (struct element * (child) = element_first(parent); (child); (child) = (child)->next)
struct element *element_first(const struct element *parent);
struct element *element_get(const struct element *map, const char *key);

/* The accepted value of the member KEY, or NULL. */
const char *element_value(const struct element *map, const char *key);

/*
 * Where to point when speaking of an element as a whole: its key if it has one, else its opening.
 */
struct range element_handle(const struct element *element);

/* "a list", "a map", "text" or "empty". */
const char *element_kind_name(const struct element *element);
