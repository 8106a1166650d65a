/* The inventory: the image's trusted computing base, stored as CycloneDX 1.6. */
#pragma once

#include "builder/inputs/purl.h"
#include "builder/tree/tree.h"
#include "verify/layout.h"

/* The newest. A lock's format says which one its image has. */
#define INVENTORY_FORMAT 2

/* The kind of a part that is a package of the base image. Its files are in the base's own part. */
#define INVENTORY_BASE_PACKAGE "base-package"

#define INVENTORY_SOURCE_NAME "aquasecurity:trivy:SrcName"
#define INVENTORY_SOURCE_VERSION "aquasecurity:trivy:SrcVersion"

/* What a file is for, as bits. */
enum {
    FILE_EXECUTABLE = 1 << 0,
    FILE_LIBRARY = 1 << 1,
    FILE_INTERPRETER = 1 << 2,
    FILE_SHELL = 1 << 3,
    FILE_PACKAGE_MANAGER = 1 << 4,
    FILE_SETUID_REMOVED = 1 << 5,
};
#define FILE_ROLE_COUNT 6

/* The word for bit N: "executable", "package-manager". */
extern const char *const file_role_names[FILE_ROLE_COUNT];

/* A file or a link in the root. */
struct inventory_file {
    const char *path;
    const char *target; /* NULL unless it is a link, which has none of what follows */
    uint64_t size;
    uint32_t mode;
    unsigned roles;
    struct digest digest;
};

/* The source package, by which a distribution's advisories know a package. Both may be NULL. */
struct inventory_source {
    const char *name, *version;
};

/* Where files came from: a Debian package, an entry of `files`, init, a wheel, hutch itself. */
struct inventory_part {
    const char *kind; /* origin_kind_name(), INVENTORY_BASE_PACKAGE or "toolchain" */
    const char *name;
    const char *version, *purl; /* each may be NULL */
    struct inventory_source source;
    bool has_digest;
    struct digest digest;    /* of the package or download */
    struct strings licences; /* as the package names them */
    const char *needed_by;   /* the package that pulled it in; NULL if the spec asked for it */
    struct strings steps;    /* of a toolchain's package: the lock's sets that hold it */
    struct LIST_OF(struct inventory_file) files;
};

struct inventory_parts LIST_OF(struct inventory_part);

struct inventory_kernel {
    const char *release, *purl, *profile;
    struct inventory_source source;
    struct digest digest;
    struct strings features, patches;
    struct strings options; /* "CONFIG_NAME=value", sorted */
    uint64_t options_on, source_files, source_lines;
};

struct inventory_device {
    const char *name, *purpose;
};

struct inventory {
    uint64_t format;
    const char *name;
    struct distro distro;       /* that of the base's packages, or else the lock's */
    struct distro other_distro; /* the lock's, if that is another one; else its name is NULL */
    struct inventory_kernel kernel;
    struct inventory_parts parts;     /* each file and link of the root is in one of these */
    struct inventory_parts toolchain; /* used to build the image, and not in it */
    struct LIST_OF(struct inventory_device) devices;
};

/* A kernel without a release is left out. */
MUST_USE bool inventory_write(const struct inventory *inventory, int fd, struct error *err);

MUST_USE bool inventory_parse(struct arena *arena, struct bytes text,
                              struct inventory *inventory_out, struct error *err);

/* Checks the blob against the manifest, and parses it. */
MUST_USE bool inventory_read(struct arena *arena, const struct layout *layout,
                             struct inventory *inventory_out, struct error *err);
