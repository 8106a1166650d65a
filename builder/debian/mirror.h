/*
 * Where Debian's files come from. No address is in the source: docs/lock.md gives the order of
 * choice.
 */
#pragma once

#include "builder/debian/snapshots.h"
#include "spec/lock.h"

/* Starts as {.apt.arena = arena}. Each place is looked up when it is first needed. */
struct mirrors {
    struct apt apt;
    struct http_request archives[2]; /* Debian's archive, and its security archive */
    bool was_sought[2];
    struct snapshot_service snapshots;
};

/* The request for PATH in the archive that holds SUITE. */
MUST_USE bool mirror_request(struct mirrors *mirrors, const char *suite, const char *path,
                             struct http_request *request_out, struct error *err);

/* Each gives DOWNLOAD every place that may have the file: the mirrors', then the snapshots'. */
MUST_USE bool mirror_place_release(struct mirrors *mirrors, const struct lock_suite *suite,
                                   struct download *download, struct error *err);
MUST_USE bool mirror_place_listed(struct mirrors *mirrors, const struct lock_suite *suite,
                                  const char *path, struct download *download, struct error *err);
MUST_USE bool mirror_place_package(struct mirrors *mirrors, const struct lock_suite *suite,
                                   const char *path, struct download *download, struct error *err);

/* The path of SUITE's release in its archive. */
const char *mirror_release_path(struct arena *arena, const char *suite);

/* Adds to ERR what to do about a file that a mirror did not give. It is always false. */
bool mirror_advise(struct mirrors *mirrors, struct error *err);

/* Adds what to do about a mirror that did not give today's release of SUITE. */
void mirror_advise_on_release(struct mirrors *mirrors, const char *suite, struct error *err);
