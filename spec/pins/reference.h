/* The name of an image in a registry: HOST[:PORT]/REPOSITORY[:TAG][@sha256:HEX]. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

struct reference {
    const char *host; /* with its port, if one was given */
    const char *repository;
    const char *version; /* the digest if one was given, else the tag, else "latest" */
};

/* A name without a host is an error, so that no mistyped path on a command line is taken for one.
 */
MUST_USE bool reference_parse(struct arena *arena, const char *text,
                              struct reference *reference_out, struct error *err);

/* Whether TEXT has no host, like python:3.12-slim. In a spec, that means Docker Hub. */
bool reference_is_short(const char *text);

/* The name of an image in a spec, with its host. A short one needs a tag or a digest. */
MUST_USE bool reference_qualify(struct arena *arena, const char *text, const char **name_out,
                                struct error *err);

bool reference_is_on_loopback(const struct reference *reference);
