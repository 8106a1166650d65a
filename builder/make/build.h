/* The order of a build: from a spec, its lock and its local files to the five blobs of an image. */
#pragma once

#include "builder/hermetic/context.h"
#include "builder/tree/tree.h"
#include "verify/image_writer.h"

/* A build from a checkout, with all that `build` points to. It must not be moved once open. */
struct checkout {
    struct build build;
    struct spec spec;
    struct lock lock;
    struct kit kit;
    struct store store;
    struct tree *local;
};

struct checkout_options {
    const char *output;  /* the image's path, which is never swept into `files` */
    const char *sources; /* a bundle or a repository that is asked first for what the lock pins */
    bool is_locked;      /* the lock must exist and fit, and is not written */
    bool is_offline;
    struct strings variables; /* see struct store */
    struct step_settings steps;
};

/* The path of a spec's image when none is given: NAME.hutch beside the spec. */
const char *build_default_output(struct arena *arena, const struct spec *spec);

/* Takes SPEC's local files and its lock, which is made or extended if need be. */
MUST_USE bool checkout_open(struct arena *arena, const struct spec *spec,
                            const struct checkout_options *options, struct checkout *checkout,
                            struct error *err);

/* Fails if KEY's file is among the local files, all of which an image discloses. */
MUST_USE bool checkout_check_key(const struct checkout *checkout, const struct secret_key *key,
                                 struct error *err);

/*
 * Makes the image's blobs, in the cache; image_write() then makes a folder of them. LOCAL is as
 * local_scan() gives it. With CHECKS_STEPS, each build step runs twice and must give one result.
 */
MUST_USE bool build_image(struct build *build, const struct tree *local, bool checks_steps,
                          struct new_image *image_out, struct error *err);

/*
 * Opens and builds a SPEC that is hutch's own, and whose steps may therefore run on the host. Only
 * if it has no lock, or the cache no longer has all that this pins, is it locked and a mirror
 * needed.
 */
MUST_USE bool checkout_build_own(struct arena *arena, const struct spec *spec,
                                 struct checkout *checkout, struct new_image *image_out,
                                 struct error *err);
