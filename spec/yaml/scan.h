/* Within spec/yaml/: the parts of yaml_read(). */
#pragma once

#include <yaml.h>

#include "spec/yaml/parse.h"

struct scalar_place {
    struct range range;
    bool is_plain;
};

/* The outcome of one pass of libyaml over the text. */
struct scan {
    struct element *root;
    bool is_whole;
    struct LIST_OF(struct scalar_place) scalars; /* in order */

    /* libyaml's own words, if it is what stopped; `opened` is where it began what failed. */
    const char *problem, *context;
    uint32_t stopped, opened;
};

struct scan scan_tree(struct findings *findings, const struct yaml_source *source, unsigned slack);

/* Turns a map's keys and values into members, merges `<<` and reports repeated keys. */
void scan_finish_map(struct findings *findings, struct element *map);

/* Reports the characters that may stand nowhere in a file, and tells whether there were none. */
bool scan_check_characters(struct findings *findings, const struct yaml_source *source);

/* The same for those that need quotes around them. */
bool scan_check_unquoted(struct findings *findings, const struct yaml *yaml,
                         const struct scan *scan);
