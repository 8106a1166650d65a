/*
 * Debian's snapshot service, which keeps every file that a mirror ever had. Its address is not
 * built in: docs/lock.md gives the order of choice.
 */
#pragma once

#include "builder/debian/apt.h"
#include "builder/fetch/download.h"

/* Starts as {0}. */
struct snapshot_service {
    bool was_sought;
    /* For Debian's archive and its security archive. An address holds apt's mark for a time. */
    struct http_request archives[2];
};

/* False if neither a setting nor an installed package names one. */
bool snapshots_find(struct snapshot_service *service, struct apt *apt);

/* Each adds a place to DOWNLOAD if the service has one: PATH as it was at TIME, or a SHA-1's file.
 */
void snapshots_add_path(struct arena *arena, const struct snapshot_service *service,
                        bool is_security, uint64_t time, const char *path,
                        struct download *download);
void snapshots_add_file(struct arena *arena, const struct snapshot_service *service,
                        const char *sha1, struct download *download);
