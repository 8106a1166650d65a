/* Signatures on an image: DSSE envelopes over an in-toto statement with SLSA provenance. */
#pragma once

#include "verify/key.h"
#include "verify/layout.h"

#define SIGNATURE_PAYLOAD_TYPE "application/vnd.in-toto+json"
#define SIGNATURE_STATEMENT_TYPE "https://in-toto.io/Statement/v1"
#define SIGNATURE_PREDICATE_TYPE "https://slsa.dev/provenance/v1"
#define SIGNATURE_BUILD_TYPE "urn:hutch:build:v1"
/* The annotation of a signature's manifest that holds the signer's public key. */
#define SIGNATURE_KEY_ANNOTATION "hutch.key"

enum claim { CLAIM_BUILT, CLAIM_REBUILT };

/* "built" or "rebuilt". */
const char *claim_name(enum claim claim);

/* What a statement names the image by whose kernel was taken, among its resolvedDependencies. */
#define SIGNATURE_DONOR_NAME "kernel-donor"

/* What a key says about an image. */
struct statement {
    enum claim claim;
    bool has_donor;
    struct digest donor;
};

enum signature_layer { LAYER_ENVELOPE, LAYER_MINISIG, LAYER_COUNT };
extern const struct blob_kind signature_layer_kinds[LAYER_COUNT];

struct signature {
    const char
        *fault; /* why it is void; NULL if `key` really made the statement about this image */
    struct public_key key;
    struct statement statement;
    struct descriptor layers[LAYER_COUNT];
};

struct signatures LIST_OF(struct signature);

/*
 * Reads and checks each signature, whoever made it. A changed or absent blob is an error. A
 * signature that is whole but forged, malformed or about another image is listed with its fault,
 * so that nobody can block an image by attaching one.
 */
MUST_USE bool signatures_read(struct arena *arena, const struct layout *layout,
                              struct signatures *signatures_out, struct error *err);

/* Checks that KEY signed the statement in ENVELOPE, and that it is about IMAGE. */
MUST_USE bool signature_check_envelope(struct bytes envelope, const struct public_key *key,
                                       const struct digest *image, struct statement *statement_out,
                                       struct error *err);

/* Appends what a DSSE signature covers. */
void signature_append_message(struct buffer *out, struct bytes statement);
