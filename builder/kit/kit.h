/*
 * The kit: hutch's own inputs to a build. It holds guest/, kernels/ and, from builder/kit/, the
 * scripts and package lists in steps/ and the generated files in root/. A lock pins a kit by its
 * digest, and an image stores it.
 */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/digest.h"
#include "base/error.h"
#include "base/units.h"

#define KIT_SIZE_MAX (8 * MIB) /* some fifty times a real one */

struct kit_file {
    const char *name;     /* "kernels/base.config" */
    struct bytes content; /* a NUL byte follows it */
};

struct kit_files LIST_OF(struct kit_file);

struct kit {
    struct bytes packed;    /* the whole kit as UTF-8 text, with no NUL byte */
    struct digest digest;   /* of `packed` */
    struct kit_files files; /* sorted by name */
};

/* The kit that this hutch was compiled with, which new locks pin. */
MUST_USE bool kit_current(struct arena *arena, struct kit *kit_out, struct error *err);

/* The current kit or a released one. Any other digest is ERROR_MISSING. */
MUST_USE bool kit_shipped(struct arena *arena, const struct digest *digest, struct kit *kit_out,
                          struct error *err);

/* A kit of nothing but root/, as it is for a lock of format 1, whose own kit has none. */
MUST_USE bool kit_first_root(struct arena *arena, struct kit *kit_out, struct error *err);

/* Reads a packed kit from anywhere, and copies it. That says nothing of whether to trust it. */
MUST_USE bool kit_parse(struct arena *arena, struct bytes packed, struct kit *kit_out,
                        struct error *err);

/* Makes a kit of FILES, which it sorts. */
MUST_USE bool kit_pack(struct arena *arena, struct kit_files *files, struct kit *kit_out,
                       struct error *err);

/* NULL if there is no such file. */
const struct kit_file *kit_find(const struct kit *kit, const char *name);

/* The same where absence is an error. */
MUST_USE bool kit_need(const struct kit *kit, const char *name, struct bytes *content_out,
                       struct error *err);

/* Whether its steps can do more than install wheels and tarballs; the first release's can't. */
bool kit_installs_from_sources(const struct kit *kit);

/* The lines of a file, without empty ones and those that start with '#'. */
MUST_USE bool kit_lines(struct arena *arena, const struct kit *kit, const char *name,
                        struct strings *lines_out, struct error *err);

/*
 * The files directly in FOLDER that have ENDING, without either. The toolchains are
 * kit_names(arena, kit, "steps/", ".packages").
 */
struct strings kit_names(struct arena *arena, const struct kit *kit, const char *folder,
                         const char *ending);

/* The Debian packages that a toolchain asks for, from steps/TOOLCHAIN.packages. */
MUST_USE bool kit_packages(struct arena *arena, const struct kit *kit, const char *toolchain,
                           struct strings *packages_out, struct error *err);
