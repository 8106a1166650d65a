/* The host's share of the trusted computing base: the files of the launcher and the monitor. */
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

struct host_file {
    const char *role; /* monitor, module, firmware, launcher, gate, operator or library */
    const char *path; /* absolute, and the same inside the jail */
    struct digest digest;
    bool is_jailed; /* the monitor needs it */
};

struct host {
    const char *monitor;  /* qemu-system-x86_64 */
    const char *firmware; /* for -bios */
    const char *pvh_rom;  /* pvh.bin, whose folder is for -L */
    struct LIST_OF(struct host_file) files;
    uint64_t counter_khz; /* the rate of the time stamp counter, for emulated guests */
};

/* Finds QEMU and all that it loads. Hashes are remembered for as long as no file changes. */
MUST_USE bool host_load(struct arena *arena, struct host *host, struct error *err);

/* Fills in all but the files, as QEMU finds them: from where it is installed. */
MUST_USE bool host_locate(struct arena *arena, struct host *host, const char **own_folder_out,
                          struct error *err);

/* Changes with each boot of the host, and with any file: nobody can set a file's change time. */
struct digest host_fingerprint(const struct host *host);

/* Writes the object KEY: hutch's version, the kernel's release, and each file with its digest. */
void host_put(struct json_writer *json, const char *key, const struct host *host);
void host_put_files(struct json_writer *json, const struct host *host);

/* Asks the CPU for vmx or svm. Where it has neither, nothing may touch /dev/kvm. */
bool host_can_virtualize(void);
