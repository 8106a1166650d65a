/* What a package-lock.json installs in production, on x86-64 Linux with glibc. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/error.h"

struct npm_package {
    const char *folder; /* "node_modules/a/node_modules/@scope/b" */
    const char *name, *version;
    const char *integrity; /* the strongest that the file has, as in "sha512-BASE64" */
    const char *resolved;  /* NULL if the file omits it */
    bool has_install_script;
    bool is_bundled;          /* by the project's own bundleDependencies */
    bool may_need_other_libc; /* optional, for some platforms only, and the file names no `libc` */
};

struct npm_packages LIST_OF(struct npm_package);

/* Sorted by folder. Links, workspaces and git dependencies are errors. */
MUST_USE bool package_lock_parse(struct arena *arena, struct bytes text,
                                 struct npm_packages *packages_out, struct error *err);

/*
 * The same as a lock of format 1 has it: without what the project itself bundles, and with no
 * regard for an `os`, `cpu` or `libc` that is not a list.
 */
MUST_USE bool package_lock_parse_format_1(struct arena *arena, struct bytes text,
                                          struct npm_packages *packages_out, struct error *err);

/* Whether a package's own package.json allows glibc. One that can't be understood does. */
bool package_manifest_allows_glibc(struct bytes text);

/* A digest of the packages' folders, names, versions and hashes. */
const char *package_lock_revision(struct arena *arena, const struct npm_packages *packages);

/* How a lock names the package's tarball: "FOLDER NAME@VERSION"; and the way back. */
const char *npm_package_label(struct arena *arena, const struct npm_package *package);
MUST_USE bool npm_package_from_label(struct arena *arena, const char *label,
                                     struct npm_package *package_out, struct error *err);
