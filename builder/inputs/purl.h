/* Package URLs: the names by which scanners know packages. */
#pragma once

#include "builder/hermetic/context.h"

/* A distribution, by the ID and VERSION_ID of its os-release. VERSION may be NULL. */
struct distro {
    const char *name, *version;
};

/* "debian-13". */
const char *distro_label(struct arena *arena, const struct distro *distro);

struct distro_package {
    const char *type; /* "deb" or "apk" */
    const char *name, *version, *architecture;
    const char *source, *source_version;
};

const char *purl_of_package(struct arena *arena, const struct distro *distro,
                            const struct distro_package *package);
const char *purl_of_debian(struct arena *arena, const struct lock_package *package);

struct library {
    const char *name, *version, *purl;
    enum lock_input_kind kind;
    const struct digest *digest; /* of its wheel or tarball; NULL if it came inside another's */
};

struct library library_of_package(struct arena *arena, const char *name, const char *version);

/* From a file's name in the lock: "numpy-2.1.0-cp313-….whl", or "node_modules/a a@1.0.0". */
struct library library_of_wheel(struct arena *arena, const char *file_name);
struct library library_of_tarball(struct arena *arena, const char *file_name);
