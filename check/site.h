/* Where a check works: a temporary folder with a key, a policy and a state of its own. */
#pragma once

#include "base/process.h"
#include "check/check.h"

#define SITE_KEY "config/hutch/keys/images.key"
#define SITE_STATE "state/hutch"

/*
 * Takes from the host's own policy what binds a check too: its fallbacks, and whether a probe may
 * boot at all. Sets `obstacle` if none may. Call it before site_visit(), which hides that policy.
 */
MUST_USE bool site_consult_host(struct check *check, const char *monitor_flag, struct error *err);

/*
 * Makes the site, and calls WORK in a child process that lives there; its result is *STATUS_OUT.
 * However that ends, its processes, cgroups and files are gone afterwards. A signal such as Ctrl-C
 * ends this process too, once they are.
 */
typedef bool site_work(struct check *check, void *context, int *status_out, struct error *err);
MUST_USE bool site_visit(struct check *check, site_work *work, void *context, int *status_out,
                         struct error *err);

/* Writes the check's policy. MEMBERS, unless NULL, is more of it: `"emulation": false`. */
MUST_USE bool site_set_policy(const struct check *check, const char *members, struct error *err);

/* The arguments for the hutch program PROGRAM, which is beside this one. No word holds a space. */
MUST_USE bool site_command(struct arena *arena, const char *program, const char *words,
                           struct strings *arguments_out, struct error *err);

/* Runs `hutch WORDS`, whatever comes of it; or demands that it succeeds. OUTPUT_OUT may be NULL. */
MUST_USE bool site_try(struct check *check, const char *words, struct process_output *output_out,
                       struct error *err);
MUST_USE bool site_run(struct check *check, const char *words, struct process_output *output_out,
                       struct error *err);
