/*
 * A manifest for registries that accept only the media types on a list of their own. It names
 * nothing but common types, and its layers are the manifest that it stands for, and that one's
 * config and layers. So the wrapped manifest keeps its bytes, and an image its digest.
 */
#pragma once

#include "builder/registry/registry.h"
#include "verify/layout.h"

#define WRAPPER_FORMAT 1
#define WRAPPER_ANNOTATION "hutch.wrapper"
#define WRAPPER_CONFIG \
    "{\"architecture\":\"unknown\",\"os\":\"unknown\",\"rootfs\":{\"type\":\"layers\",\"diff_" \
    "ids\":[]}}"
#define MEDIA_BYTES "application/octet-stream"

/* INNER needs its text and its JSON. */
MUST_USE bool wrapper_write(struct arena *arena, const struct manifest *inner,
                            struct bytes *wrapper_out, struct error *err);

bool wrapper_is(const cJSON *manifest);

/* The descriptor of the manifest that WRAPPER stands for. */
MUST_USE bool wrapper_read(const cJSON *wrapper, struct descriptor *inner_out, struct error *err);

/* The tag of the wrapper of the image with that digest. */
const char *wrapper_tag(struct arena *arena, const struct digest *image);

/* The manifest at VERSION, with its text, JSON and digest; of a wrapper, the one that it holds. */
MUST_USE bool wrapper_fetch(struct registry *registry, const char *version,
                            struct manifest *manifest_out, bool *was_wrapped_out,
                            struct error *err);
