/* Finding, reading, checking and saving a spec. */
#pragma once

#include "spec/fields/document.h"

/*
 * Reads a spec's file, or the hutch.yaml, hutch.yml or hutch.json in a folder. If the spec has
 * errors, they are all printed to stderr with their places, and ERR sums them up. Local files and
 * the lock are not looked at.
 */
MUST_USE bool spec_load(struct arena *arena, const char *path_or_folder, struct spec *spec_out,
                        struct error *err);

/*
 * Fails in the same way if SPEC's file would give a credential away. That stops a new image, while
 * one that exists can still be read and compared.
 */
MUST_USE bool spec_refuse_leaks(const struct spec *spec, struct error *err);

/* The file that spec_load() would read. */
MUST_USE bool spec_locate(struct arena *arena, const char *path_or_folder, const char **path_out,
                          struct error *err);

/* Reads the canonical form back, under all the rules of spec_load(), and prints nothing. */
MUST_USE bool spec_from_canonical(struct arena *arena, struct bytes text, struct spec *spec_out,
                                  struct error *err);

/* Never fails: all that is wrong is a finding. PATH need not exist. */
struct document *document_read(struct arena *arena, const char *path, struct bytes file,
                               enum scrutiny scrutiny);

/* The same for the file that spec_locate() finds. It fails only if that can't be read. */
MUST_USE bool document_load(struct arena *arena, const char *path_or_folder, enum scrutiny scrutiny,
                            struct document **document_out, struct error *err);

/* Replaces the file, through a symbolic link if it is one, and keeps its mode. */
MUST_USE bool document_save(const struct document *document, struct bytes file, struct error *err);
