/* What `hutch inspect` finds, and the forms in which it is shown. */
#pragma once

#include "builder/report/contents.h"

/* A file or link of the real root, with what the inventory says about it. */
struct inspected_file {
    const struct node *node;
    const struct inventory_part *part; /* NULL if the inventory does not list it */
    unsigned roles;
};

struct part_total {
    uint64_t files, size;
};

struct image_inspection {
    const struct contents *contents;
    struct policy policy;
    const char *rule;    /* the rule of trust that it meets on this host; or NULL, and */
    const char *refusal; /* why it would not boot here */

    struct LIST_OF(struct inspected_file) files;
    struct part_total *totals;    /* for each of the inventory's parts */
    struct strings discrepancies; /* between the inventory and the image itself */
};

MUST_USE bool inspection_make(struct arena *arena, const struct contents *contents,
                              struct image_inspection *inspection_out, struct error *err);

void inspection_write_text(const struct image_inspection *inspection, struct buffer *out);
void inspection_write_json(const struct image_inspection *inspection, struct buffer *out);

/* One HTML page that loads nothing. */
void inspection_write_page(const struct image_inspection *inspection, struct buffer *out);
