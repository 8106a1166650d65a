/* A suite's InRelease file: the signed list of its indexes. */
#pragma once

#include "spec/lock.h"

#define RELEASE_KEYRING "/usr/share/keyrings/debian-archive-keyring.gpg"
#define RELEASE_SIZE_MAX (8 * MIB) /* Debian's have about 150 KiB */
#define RELEASE_INDEX_PATH "main/binary-" LOCK_ARCHITECTURE "/Packages.xz"

struct release {
    const char *codename;
    uint64_t date, valid_until; /* in seconds since 1970; valid_until is 0 if there is none */
    struct lock_files files;
};

/* Parses what a signature covers. */
MUST_USE bool release_parse(struct arena *arena, struct bytes text, struct release *release_out,
                            struct error *err);

/* Judges gpgv's status lines: a good signature by a key in force, no bad one, and one message. */
MUST_USE bool release_judge_signatures(const char *status_lines, struct error *err);

/* Parses INRELEASE if Debian's key signed it, and signed it as SUITE; else ERROR_UNTRUSTED. */
MUST_USE bool release_verify(struct arena *arena, struct bytes inrelease, const char *suite,
                             struct release *release_out, struct error *err);

MUST_USE bool release_find(const struct release *release, const char *path,
                           struct lock_file *file_out, struct error *err);

/* "2026-11-21" */
struct units_text release_day(uint64_t seconds);
