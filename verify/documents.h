/* Writing the JSON documents of an image folder. These are pure: the same input, the same bytes. */
#pragma once

#include "base/json_writer.h"
#include "verify/signature.h"

#define EMPTY_CONFIG "{}"
#define OCI_LAYOUT_MARKER "{\"imageLayoutVersion\":\"1.0.0\"}\n"

struct descriptor descriptor_of(const struct blob_kind *kind, struct bytes content);

/* Writes an OCI descriptor, and leaves its object open for annotations. */
void document_begin_descriptor(struct json_writer *json, const char *key, struct descriptor blob);

struct bytes document_image_manifest(struct arena *arena,
                                     const struct descriptor blobs[BLOB_COUNT]);

/* The three blobs of one signature. */
struct signature_documents {
    struct bytes layers[LAYER_COUNT];
    struct bytes manifest;
};

struct signature_documents document_signature(struct arena *arena, struct bytes image_manifest,
                                              const struct digest *source,
                                              const struct secret_key *key,
                                              const struct statement *said);

/*
 * The entries of OLD_INDEX and then those for ADDED, of which only the text is used. In a new
 * index, for NULL, the first is the image, tagged "latest". All others are signatures.
 */
struct bytes document_index(struct arena *arena, const cJSON *old_index,
                            const struct manifests *added);
