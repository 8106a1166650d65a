/* The host's share of the trusted computing base: the files of hutch's programs and the monitor. */
#pragma once

#include "base/arena.h"
#include "base/digest.h"
#include "base/error.h"
#include "base/json_writer.h"
#include "base/units.h"

#define HOST_CACHE_FORMAT 1

/* After another boot the processor may be another. */
#define HOST_BOOT_ID "/proc/sys/kernel/random/boot_id"

/* A list of a few dozen files. */
#define HOST_LISTING_MAX MIB

/* A file that the monitor needs. A program brings the libraries that the loader picks for it. */
struct host_need {
    const char *role, *path;
    bool is_program;
};

/* The first is the monitor itself. */
struct host_needs LIST_OF(struct host_need);

struct host_file {
    const char *role; /* monitor, module, firmware, launcher, worker, gate or library */
    const char *path; /* absolute, and the same inside the jail */
    struct digest digest;
    bool is_jailed; /* the monitor needs it */
    int fd;         /* the file that has this digest, whatever an upgrade has put at its path */
};

/* Starts as {0}. */
struct host {
    struct LIST_OF(struct host_file) files;
    uint64_t counter_khz; /* the rate of the time stamp counter, for emulated guests */
};

/* Opens and hashes each of these files, and hutch's own. */
MUST_USE bool host_read(struct arena *arena, const struct host_needs *needs, struct host *host,
                        struct error *err);

/* The same, with hashes that are remembered for as long as no file changes. */
MUST_USE bool host_load(struct arena *arena, const struct host_needs *needs, struct host *host,
                        struct error *err);

void host_close(struct host *host);
#define AUTO_HOST CLEANUP(host_close)

/* The first file with that role, or NULL. */
const struct host_file *host_find(const struct host *host, const char *role);

/* One digest of all the files; or of only the monitor's program and its firmware. */
struct digest host_digest_all(const struct host *host);
struct digest host_digest_monitor(const struct host *host);

/* Writes the object KEY: hutch's version, the kernel's release, and each file with its digest. */
void host_put(struct json_writer *json, const char *key, const struct host *host);
void host_put_files(struct json_writer *json, const struct host *host);

/* The package that holds each file with its version, in their order; "" if unknown. */
struct strings host_packages(struct arena *arena, const struct host *host);
