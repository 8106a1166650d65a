/* One entry's `exclude` while it is applied to a folder, and the patterns that miss their aim. */
#pragma once

#include "spec/spec.h"

struct exclusions;

/* A pattern that left nothing out, though it would have if it were written as `meant`. */
struct misaimed {
    const char *written, *meant;
    const char *example; /* a path that is taken, and that `meant` matches */
    bool has_braces;     /* then `meant` is only one of the patterns that it stands for */
};

struct misaimed_list LIST_OF(struct misaimed);

/* FILE's `from` and `to` may be NULL. */
ALLOCATES struct exclusions *exclusions_new(struct arena *arena, const struct spec_file *file);

/* As glob_excludes(), in a time that does not grow with the number of patterns. */
bool exclusions_match(struct exclusions *exclusions, const char *path);

/* Says that PATH goes into the image. Call it for each, and then exclusions_misaimed(). */
void exclusions_note_taken(struct exclusions *exclusions, const char *path);
struct misaimed_list exclusions_misaimed(const struct exclusions *exclusions);

/* The words that come before `meant` in a message. */
const char *misaimed_advice(const struct misaimed *misaimed);

/* Fails, naming the right pattern, if one missed its aim. */
MUST_USE bool exclusions_check(const struct exclusions *exclusions, struct error *err);

/* The pattern for FILE's `exclude` that leaves out its PATH, which REMOVAL matches in the root. */
const char *exclusion_for_removal(struct arena *arena, const struct spec_file *file,
                                  const char *removal, const char *path);
