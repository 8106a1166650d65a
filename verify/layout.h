/*
 * An image folder, in OCI image layout. docs/image.md describes the format.
 *
 * A blob that is absent, or is not what its descriptor says, is ERROR_UNTRUSTED. A path that holds
 * no image at all is ERROR_MISSING or ERROR_INVALID.
 */
#pragma once

#include "base/json.h"
#include "base/units.h"

#define MEDIA_INDEX "application/vnd.oci.image.index.v1+json"
#define MEDIA_MANIFEST "application/vnd.oci.image.manifest.v1+json"
#define MEDIA_EMPTY "application/vnd.oci.empty.v1+json"
#define MEDIA_ENVELOPE "application/vnd.dsse.envelope.v1+json"
#define MEDIA_MINISIG "application/vnd.hutch.minisig.v1"
#define ARTIFACT_IMAGE "application/vnd.hutch.image.v1"
#define ARTIFACT_SIGNATURE "application/vnd.hutch.signature.v1"

#define LAYOUT_HELP "`hutch build` makes an image, named NAME.hutch, beside its spec"

/* For the index, manifests and envelopes. hutch's own are about 1 KiB. */
#define LAYOUT_DOCUMENT_MAX (256 * KIB)
/* The image and its signatures. Each costs a launch one signature check. */
#define LAYOUT_MANIFESTS_MAX 256

/* In the order of the manifest's layers. */
enum blob_role { BLOB_PLAN, BLOB_KERNEL, BLOB_ROOT, BLOB_INVENTORY, BLOB_SOURCE, BLOB_COUNT };

struct blob_kind {
    const char *role; /* "kernel" */
    const char *media_type;
    uint64_t size_max;
};

extern const struct blob_kind blob_kinds[BLOB_COUNT], manifest_kind, config_kind;

struct descriptor {
    const char *role; /* what messages call it */
    const char *media_type;
    struct digest digest;
    uint64_t size;
};

struct manifest {
    struct descriptor descriptor;
    struct bytes text;
    const cJSON *json;
};

struct manifests LIST_OF(struct manifest);

struct held_blob {
    struct digest digest;
    int fd;
};

struct layout {
    const char *path;
    const cJSON *index;
    struct manifest manifest; /* its digest is the image's */
    struct descriptor blobs[BLOB_COUNT];
    struct manifests signatures;
    struct LIST_OF(struct held_blob) held; /* see verify/hold.h */
};

/* Reads the index and every manifest, and no layer. Other tools' artifacts are passed over. */
MUST_USE bool layout_open(struct arena *arena, const char *path, struct layout *layout_out,
                          struct error *err);

/* The name of a blob in FOLDER; and the path by which to open one of LAYOUT's, held or not. */
const char *layout_blob_path(struct arena *arena, const char *folder, const struct digest *digest);
const char *layout_blob_file(struct arena *arena, const struct layout *layout,
                             const struct digest *digest);

/* Opens a blob and checks its size. Its content is NOT checked: see layout_check_content(). */
MUST_USE bool layout_open_blob(const struct layout *layout, const struct descriptor *want,
                               int *fd_out, struct error *err);

/* Hashes what FD holds, and compares. */
MUST_USE bool layout_check_content(int fd, const struct descriptor *want, struct error *err);
MUST_USE bool layout_check_digest(const struct digest *found, const struct descriptor *want,
                                  struct error *err);

/* Both of those. */
MUST_USE bool layout_check_blob(const struct layout *layout, const struct descriptor *want,
                                struct error *err);

/* Reads a whole blob into memory and checks that copy. A NUL byte follows the content. */
MUST_USE bool layout_read_blob(struct arena *arena, const struct layout *layout,
                               const struct descriptor *want, struct bytes *content_out,
                               struct error *err);

/* Reads an OCI descriptor, which must have KIND's media type and fit its size. */
MUST_USE bool descriptor_parse(const cJSON *json, const struct blob_kind *kind,
                               struct descriptor *descriptor_out, struct error *err);

/* Reads the layers of a manifest that must have exactly these KINDS, and checks its config. */
MUST_USE bool layout_parse_layers(const struct layout *layout, const struct manifest *manifest,
                                  const struct blob_kind *kinds, size_t count,
                                  struct descriptor *layers_out, struct error *err);
