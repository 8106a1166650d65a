/* Reads YAML, and so JSON, into a tree. libyaml parses; this bounds it and keeps the places. */
#pragma once

#include "base/units.h"
#include "spec/findings/findings.h"
#include "spec/yaml/element.h"

/* A spec's deepest value lies at level 7. */
#define YAML_DEPTH_MAX 16

/* Both count what aliases expand to. They leave room for over 20,000 entries of `files`. */
#define YAML_SIZE_MAX (4 * MIB)
#define YAML_ELEMENTS_MAX 200000

struct ranges LIST_OF(struct range);

struct yaml {
    struct yaml_source source;
    struct element *root;   /* NULL only if nothing could be read */
    bool is_whole;          /* otherwise the tree holds what came before the fault */
    uint32_t fault;         /* where the likeliest cause of a syntax error is */
    struct ranges comments; /* each from its '#' to the end of its line, in order */
};

/* SLACK multiplies the two limits on size: it is 1 for what people write. */
struct yaml yaml_read(struct findings *findings, struct bytes file, unsigned slack);
