/* A root while it is being put together, and the stages that root.c takes it through. */
#pragma once

#include "builder/dpkg/packages.h"
#include "builder/hermetic/context.h"
#include "builder/hermetic/step.h"
#include "builder/root/root.h"

/* The lock's set with mkfs.erofs, and with the files that a root may borrow. */
#define TOOLS_SET "tools"

/* Init and the other guest programs live here, and nothing else may. */
#define GUEST_FOLDER "/.hutch"

#define ZONES_FOLDER "/usr/share/zoneinfo"

/* How every source is laid into the root. */
#define LAY_RULES (TREE_RANKED | TREE_FOLLOW)

struct assembly {
    struct build *build;
    const struct root_sources *sources;
    struct root *root;
    struct package_files packages; /* of the root */
    const struct tree *from_pip;   /* for the steps that use it */

    /* Short for build->arena, build->spec and root->tree. */
    struct arena *arena;
    const struct spec *spec;
    struct tree *tree;
};

/*
 * ERR says that the root is probably not as its spec means it. This is false if that stops the
 * build; under a lock that must keep its digest, it prints ERR as a warning.
 */
MUST_USE bool assembly_tolerates(const struct assembly *assembly, const struct error *err);

/* sources.c: the base, packages, pip, npm and `files`. Also settles command, env and workdir. */
MUST_USE bool sources_lay(struct assembly *assembly, struct error *err);

/* sources.c: that settling alone. */
struct image_defaults;
void sources_settle_launch(struct assembly *assembly, const struct image_defaults *defaults);

/* sources.c: lays entries of `files`, the spec's or a step's, into TREE. */
MUST_USE bool sources_lay_files(const struct assembly *assembly, const struct spec_files *files,
                                struct tree *tree, struct error *err);

/* sources.c: the value of NAME in the root's environment, or NULL. */
const char *sources_variable(const struct root *root, const char *name);

/* sources.c: whether the root's locked packages include NAME. */
bool sources_have_package(const struct assembly *assembly, const char *name);

/* sources.c: fails if the root has an npm package's command that is only a stub. */
MUST_USE bool sources_check_stubs(const struct assembly *assembly, struct error *err);

/* installation.c: removes the links that maintainer scripts make only in other circumstances. */
MUST_USE bool installation_drop_strays(struct assembly *assembly, struct error *err);

/* installation.c: /etc/os-release, and the folders that packages expect in /run. */
MUST_USE bool installation_complete(struct assembly *assembly, struct error *err);

/* environment.c: compiles the locales that `env` names, and fails if one or its zone is absent. */
MUST_USE bool environment_provide(struct assembly *assembly, struct error *err);

/* indexers.c: runs the few programs by which packages index what they ship. */
MUST_USE bool indexers_run(struct assembly *assembly, struct error *err);

/* steps.c: runs the spec's build steps and lays what each leaves in /out over the root. */
MUST_USE bool steps_lay(struct assembly *assembly, struct error *err);

/* overrides.c: fails if `files` or a step takes a locked package's place, unseen in the spec. */
MUST_USE bool overrides_check(struct assembly *assembly, struct error *err);

/* system_files.c: accounts, host names, locale, time zones and trusted certificates. */
MUST_USE bool system_files_add(struct assembly *assembly, struct error *err);

/* mounts.c: the guest programs, and a folder wherever init mounts something. */
MUST_USE bool mounts_add(struct assembly *assembly, struct error *err);

/* A root has no owners, so what `writable` names is opened to all users, once modes are settled. */
void mounts_open_writable(struct assembly *assembly);

/* Only the folders that init itself mounts on, for a root that no spec describes. */
MUST_USE bool mounts_add_bare(struct tree *tree, struct error *err);

/* mounts.c: whether what is at PATH is only known when the guest runs. */
bool mounts_cover(const struct spec *spec, const char *path);

/* remove.c: the manuals and the like that packages ship. */
void remove_documentation(struct assembly *assembly);

/* remove.c: what `remove` names. USED gets the patterns that matched something. */
MUST_USE bool remove_named(struct assembly *assembly, struct map *used, struct error *err);

/* remove.c: reports the patterns that are not in USED. */
MUST_USE bool remove_check_unused(struct assembly *assembly, const struct map *used,
                                  struct error *err);

/*
 * bytecode.c: compiles the tree's Python sources, and later adds the results of those that remain.
 */
struct bytecode LIST_OF(struct tree *);
MUST_USE bool bytecode_compile(struct assembly *assembly, struct bytecode *compiled,
                               struct error *err);
MUST_USE bool bytecode_lay(struct assembly *assembly, const struct bytecode *compiled,
                           struct error *err);

/* allow.c: finds shells, package managers and interpreters, and enforces `allow`. */
MUST_USE bool allow_enforce(struct assembly *assembly, struct error *err);

/* census.c: the packages' licences, read before anything is removed. */
MUST_USE bool census_read_licences(struct assembly *assembly, struct error *err);

/* census.c: settles every mode, and lists programs, libraries and dropped setuid bits. */
MUST_USE bool census_take(struct assembly *assembly, struct error *err);

/* command_check.c: the command, its interpreter and the libraries that it links must exist. */
MUST_USE bool command_confirm(struct assembly *assembly, struct error *err);

/* command_check.c: the file that the command would run, or NULL. */
const struct node *command_resolve(const struct assembly *assembly);

/* disk.c: TREE as a tar on a step's stdin. */
struct step_feed disk_feed(const struct tree *tree);
