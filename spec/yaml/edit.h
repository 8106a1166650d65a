/*
 * Changing a document's text in place, so that its comments and layout stay. New text follows the
 * style around it, and JSON stays JSON.
 */
#pragma once

#include "spec/yaml/parse.h"

struct edits LIST_OF(struct edit);

/* TEXT in double quotes, as both YAML and JSON read it. */
const char *yaml_quoted(struct arena *arena, const char *text);

/* TEXT as a scalar that any YAML reader takes for that text, in brackets too: quoted if need be. */
const char *yaml_scalar(struct arena *arena, const char *text);

/* The same, but always quoted if the document is JSON; and a list of them in brackets. */
const char *edit_scalar(struct arena *arena, const struct yaml *yaml, const char *text);
const char *edit_list(struct arena *arena, const struct yaml *yaml, const struct strings *items);

/*
 * Each of these gives an edit whose text is NULL if the place can't be changed by itself, as with
 * an alias. WRITTEN is YAML on one line, such as the functions above give.
 */
struct edit edit_replace(const struct yaml *yaml, const struct element *element,
                         const char *written);
struct edit edit_set_text(struct arena *arena, const struct yaml *yaml,
                          const struct element *element, const char *text);
struct edit edit_add_member(struct arena *arena, const struct yaml *yaml, const struct element *map,
                            const char *key, const char *written);

/* Adds to the list that is the member KEY of MAP, which is made if it is absent. */
struct edit edit_extend(struct arena *arena, const struct yaml *yaml, const struct element *map,
                        const char *key, const struct strings *items);

/* Removes the item after PREVIOUS, unless a comment would go with it. */
struct edit edit_remove_next(const struct yaml *yaml, const struct element *previous);

/* Appends the edited text, and returns how many edits were made: one that overlaps is left out. */
size_t edits_apply(const struct yaml_source *source, struct edits *edits, struct buffer *out);
