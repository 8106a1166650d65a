/* Putting blobs and manifests into a registry. */
#pragma once

#include "builder/registry/registry.h"
#include "verify/layout.h"

/* One push. Starts as {.registry = registry}. */
struct upload {
    struct registry *registry;
    bool wraps;            /* the registry refuses hutch's media types; see wrapper.h */
    uint64_t blobs, bytes; /* that were uploaded */
};

MUST_USE bool upload_has_blob(struct upload *upload, const struct digest *digest,
                              bool *is_there_out, struct error *err);

/* Uploads what FD holds, which the caller has checked to be BLOB. */
MUST_USE bool upload_file(struct upload *upload, const struct descriptor *blob, int fd,
                          struct error *err);

/* Uploads CONTENT, unless the registry has it. */
MUST_USE bool upload_small_blob(struct upload *upload, struct bytes content, struct error *err);

/* VERSION is a tag, or NULL for the text's digest. */
MUST_USE bool upload_manifest(struct upload *upload, const char *version, const char *media_type,
                              struct bytes text, struct error *err);

/* What the registry took for one of hutch's manifests. */
struct upload_receipt {
    struct bytes text;  /* the manifest's, or its wrapper's */
    bool is_in_listing; /* the registry says that it lists it among its subject's referrers */
};

/* Uploads MANIFEST, whose blobs are there, by digest; or its wrapper, where that is refused. */
MUST_USE bool upload_artifact(struct upload *upload, const struct manifest *manifest,
                              struct upload_receipt *receipt_out, struct error *err);
