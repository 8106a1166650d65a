/* Rebuilding an image from its own source, to learn whether it follows from it. */
#pragma once

#include "builder/hermetic/runner.h"
#include "verify/image.h"

/* Each member may be left out. */
struct rebuild_request {
    const char *checkout; /* --spec: the image's source must be this spec, its lock and its files */
    const char *sources;  /* --sources: the one place that inputs come from */
    const char *kit;      /* --kit: the digest of a kit to accept, though this hutch lacks it */
    struct strings variables; /* --expand */
    struct step_settings steps;
    bool is_for_signing; /* refuse unless a match would justify a `rebuilt` statement */
};

struct rebuild_result {
    bool matches;
    size_t steps_reused; /* from earlier rebuilds, never from builds; said on stderr too */

    /* After a mismatch, one of these two is set. */
    const char *rebuilt_path; /* the folder of the image that the source does give, for a diff */
    const char *altered_file; /* a local file that the root does not hold as the source says */
};

/*
 * True means that there is an answer, and that it is recorded for the launcher. A rebuild that is
 * refused (ERROR_UNTRUSTED) or can't finish is neither a match nor a mismatch, and records nothing.
 */
MUST_USE bool rebuild_image(struct arena *arena, const struct image *image,
                            const struct rebuild_request *request, struct rebuild_result *result,
                            struct error *err);

/* --spec without --rebuild: the source, the plan and the root's local files must be CHECKOUT's. */
MUST_USE bool rebuild_check_checkout(struct arena *arena, const struct image *image,
                                     const char *checkout, struct error *err);
