/*
 * Signatures in a registry, as referrers of their image.
 *
 * A registry without the referrers API keeps the list in an index under the tag sha256-HEX, which
 * clients read, change and write back; of two that do so at once, one entry is lost. So there each
 * signature also gets a tag of its own, sha256-HEX.PREFIX, from which the list can be mended.
 * A wrapper can't be a referrer, so the signatures of a wrapped image have only those tags.
 */
#pragma once

#include "builder/ship/upload.h"

struct referrers_subject {
    struct digest image;
    bool is_wrapped;
};

/* The manifests of all of the image's signatures. Each has its text, digest and JSON. */
MUST_USE bool referrers_fetch(struct registry *registry, const struct referrers_subject *subject,
                              struct manifests *signatures_out, struct error *err);

/* Uploads a signature's manifest, whose blobs are there already, and gets it listed. */
MUST_USE bool referrers_add(struct upload *upload, const struct referrers_subject *subject,
                            const struct manifest *signature, struct error *err);
