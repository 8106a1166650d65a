/*
 * hutch.lock: every outside input of a spec, by SHA-256. A lock names content, never a mirror, an
 * index or a credential. docs/lock.md describes the file.
 */
#pragma once

#include <stdint.h>

#include "base/arena.h"
#include "base/buffer.h"
#include "base/digest.h"
#include "base/error.h"
#include "base/units.h"
#include "spec/lock_rules.h"

struct spec;

/* The format of new locks. Rules in C that shape an image's bytes are tied to it: lock_rules(). */
#define LOCK_FORMAT 2

/* Debian's name for the one architecture that hutch builds for. */
#define LOCK_ARCHITECTURE "amd64"

/* A package takes about 300 bytes, so all of Debian would fit. */
#define LOCK_SIZE_MAX (32 * MIB)

/* The packages of the image itself. Other sets are toolchains: the kit's, and lock_step_set(). */
#define LOCK_SET_ROOT "root"

/* A file in the store. */
struct lock_file {
    const char *name; /* for people; in an input, see enum lock_input_kind */
    struct digest digest;
    uint64_t size;
};

struct lock_files LIST_OF(struct lock_file);

/* A Debian suite as it was when it was locked. */
struct lock_suite {
    const char *name;         /* "trixie-security" */
    uint64_t date;            /* the release's own, in seconds since 1970 */
    struct lock_file release; /* InRelease */
    const char *release_sha1; /* its address in a snapshot archive; never a check */
    struct lock_file index;   /* Packages.xz */
};

struct lock_package {
    const char *name, *version;
    const char *source, *source_version; /* the source package; never NULL */
    const char *suite;                   /* the name of one of the lock's suites */
    const char *path;                    /* "pool/main/j/jq/jq_1.7.1-6_amd64.deb" */
    struct digest digest;
    uint64_t size;
};

struct lock_member {
    const struct lock_package *package;
    const char *needed_by; /* the package that pulled it in, or NULL if it was asked for */
};

/* Packages that are unpacked together: what was asked for, and all that it needs. */
struct lock_set {
    const char *name;
    struct strings wanted;                      /* sorted */
    struct LIST_OF(struct lock_member) members; /* sorted by name */
};

enum lock_input_kind {
    LOCK_INPUT_GIT,   /* one file: the commit's tree as a tar */
    LOCK_INPUT_URL,   /* one file */
    LOCK_INPUT_IMAGE, /* the configuration, then the layers from the lowest up */
    LOCK_INPUT_PIP,   /* wheels and source archives, by file name */
    LOCK_INPUT_NPM,   /* tarballs, as "node_modules/FOLDER NAME@VERSION" */
    LOCK_INPUT_KINDS
};

/* The `ref` of an npm input that pins the development dependencies too. */
#define LOCK_REF_DEV "dev"

struct lock_input {
    enum lock_input_kind kind;
    const char *source; /* as the spec has it: an address, an image or the path of a file */
    const char *ref;    /* git's, as the spec has it; LOCK_REF_DEV; or "" */

    /* What that meant: a commit, a manifest's digest, a digest of the file's pins; or "". */
    const char *revision;
    struct lock_files files;
};

struct lock_inputs LIST_OF(struct lock_input);

struct lock {
    uint64_t format;
    const char *architecture;
    struct digest kit;
    uint64_t timestamp; /* of Debian's point release, in seconds since 1970 */
    struct LIST_OF(struct lock_suite) suites;
    struct LIST_OF(const struct lock_package *) packages; /* of all sets; sorted by name */
    struct LIST_OF(struct lock_set) sets;                 /* sorted by name */
    struct lock_inputs inputs;                            /* sorted by kind, source and ref */
};

MUST_USE bool lock_parse(struct arena *arena, struct bytes text, struct lock *lock_out,
                         struct error *err);

/* The same for a file; errors name it. An absent file is ERROR_MISSING. */
MUST_USE bool lock_load(struct arena *arena, const char *path, struct lock *lock_out,
                        struct error *err);

/* Appends the one canonical form, whatever the layout of the file that was parsed. */
void lock_write(const struct lock *lock, struct buffer *out);

/*
 * Fails, naming the difference, unless LOCK pins just the packages and inputs that SPEC asks for.
 * It reads no file, so it does not notice a change within a requirements file.
 */
MUST_USE bool lock_check_fit(const struct lock *lock, const struct spec *spec, struct error *err);

/* The inputs that SPEC asks for, sorted, once each, with no revision and no files. */
struct lock_inputs lock_wanted_inputs(struct arena *arena, const struct spec *spec);

/* Puts every list in its order, and makes `packages` the union of the sets' members. */
void lock_sort(struct arena *arena, struct lock *lock);

/* The name of the set of the spec's build step at INDEX, from 0: "step-1" is the first. */
const char *lock_step_set(struct arena *arena, size_t index);

MUST_USE bool lock_need_set(const struct lock *lock, const char *name,
                            const struct lock_set **set_out, struct error *err);

/* Each of these gives NULL if there is none. A NULL ref stands for "". */
const struct lock_set *lock_find_set(const struct lock *lock, const char *name);
const struct lock_package *lock_find_package(const struct lock_set *set, const char *name);
const struct lock_suite *lock_find_suite(const struct lock *lock, const char *name);
const struct lock_input *lock_find_input(const struct lock *lock, enum lock_input_kind kind,
                                         const char *source, const char *ref);

/* The spec's word for a kind: "git". */
const char *lock_input_kind_name(enum lock_input_kind kind);

/* Every file that LOCK names (releases, indexes, packages, inputs), once each, by digest. */
struct lock_files lock_all_files(struct arena *arena, const struct lock *lock);

/* A package's name, version or path as Debian writes them: safe in an address and in a path. */
bool lock_is_plain_text(const char *text);
