/* Whether a lock is current with the files of pins that a spec's `pip` and `npm` name. */
#pragma once

#include "spec/lock.h"
#include "spec/spec.h"

/* Ten times the package-lock.json of a very large project. */
#define PINS_SIZE_MAX (32 * MIB)

/* Gives the file at PATH, from the spec's folder: out of a checkout, or out of an image. */
struct pins_reader {
    bool (*read)(struct arena *arena, const void *context, const char *path, struct bytes *text_out,
                 struct error *err);
    const void *context;
};

struct pins_reader pins_in_folder(const char *folder);

/* Parses the file of INPUT, of the kind LOCK_INPUT_PIP or _NPM, and gives what a lock records. */
MUST_USE bool pins_revision(struct arena *arena, const struct pins_reader *reader,
                            const struct lock_input *input, const char **revision_out,
                            struct error *err);

/* Fails unless that file is well formed, and asks for what it did when INPUT was pinned from it. */
MUST_USE bool pins_check(const struct pins_reader *reader, const struct lock_input *input,
                         struct error *err);

/* The same in the spec's FOLDER. Inputs of other kinds pass. */
MUST_USE bool pins_check_file(const struct lock_input *input, const char *folder,
                              struct error *err);

/* RELATIVE from FOLDER, with no "." and with ".." only at its start; or "." itself. */
const char *pins_path(struct arena *arena, const char *folder, const char *relative);

/* What follows the last slash. */
const char *pins_file_name(const char *path);

/* Where `files` puts the folder of the project that `npm` names, or else a step does; or NULL. */
const char *spec_npm_place(struct arena *arena, const struct spec *spec);
