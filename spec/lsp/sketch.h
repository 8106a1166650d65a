/* Reading a document that is still being written: lines that don't parse are read as blank. */
#pragma once

#include "spec/fields/document.h"

/* Its root is NULL if nothing could be read. Its offsets are the source's. */
struct document *sketch_read(struct arena *arena, const struct yaml_source *source);

/* A key or a text in a sketch. */
struct spot {
    const struct element *element; /* NULL if there is none; for a key, its member */
    const struct element *parent;
    bool is_key;
};

struct spot sketch_find(const struct document *sketch, uint32_t offset);

/* What would stand at WORD, which may be empty, if it and its line were complete. */
struct spot sketch_foresee(struct arena *arena, const struct yaml_source *source,
                           struct range word);
