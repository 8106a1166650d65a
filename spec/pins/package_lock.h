/* What a package-lock.json installs on x86-64 Linux. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/error.h"

struct npm_package {
    const char *folder; /* "node_modules/a/node_modules/@scope/b", or "libs/a/node_modules/b" */
    const char *name, *version;
    const char *integrity; /* the strongest that the file has, as in "sha512-BASE64"; or `commit` */
    const char *resolved;  /* NULL if the file omits it; with `commit`, an address for git */
    const char *commit;    /* of a git dependency, or NULL */
    struct strings bins;   /* the files of its commands, from its folder */
    bool has_install_script;
    bool is_bundled;          /* by the project's own bundleDependencies */
    bool may_need_other_libc; /* optional, for some platforms only, and the file names no `libc` */
};

struct npm_packages LIST_OF(struct npm_package);

/* To a workspace or another folder, or to one of its commands. Both paths are from the project's
 * folder. */
struct npm_link {
    const char *folder, *target;
};

struct package_lock {
    struct npm_packages packages; /* sorted by folder */
    struct LIST_OF(struct npm_link) links;
};

struct npm_choice {
    bool has_dev;
    bool is_musl;

    /*
     * As a lock of format 1 has it: without what the project itself bundles, and with no regard
     * for an `os`, `cpu` or `libc` that is not a list.
     */
    bool is_format_1;
};

MUST_USE bool package_lock_parse(struct arena *arena, struct bytes text, struct npm_choice choice,
                                 struct package_lock *lock_out, struct error *err);

/* Fails if NAME is that of another tool's lock, and says how to convert it. */
MUST_USE bool package_lock_check_name(const char *name, struct error *err);

/* Whether a package's own package.json allows that libc. One that can't be understood does. */
bool package_manifest_allows_libc(struct bytes text, bool is_musl);

/* A digest of the packages' folders, names, versions and hashes. */
const char *package_lock_revision(struct arena *arena, const struct npm_packages *packages);

/* How a lock names the package's tarball: "FOLDER [git:COMMIT] NAME@VERSION"; and the way back. */
const char *npm_package_label(struct arena *arena, const struct npm_package *package);
MUST_USE bool npm_package_from_label(struct arena *arena, const char *label,
                                     struct npm_package *package_out, struct error *err);
