/* The files that the gate gives the guest: its CA's certificate, and identities. */
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "guest/relay/relay.h"

#define SYSTEM_BUNDLE "/etc/ssl/certs/ca-certificates.crt"
#define BUNDLE LINK_FOLDER LINK_CA_BUNDLE_FILE
#define DRAFT LINK_FOLDER ".draft"

/* Writes the file at FIRST, if there is one, and CONTENT. A reader sees the old file or the new. */
static void replace(const char *path, const char *first, const char *content, size_t size)
{
    int from = first ? open(first, O_RDONLY) : -1;
    int to = open(DRAFT, O_WRONLY | O_CREAT | O_TRUNC, 0644);
    ssize_t copied = 0;

    while (from >= 0 && (copied = sendfile(to, from, NULL, INT_MAX)) > 0)
        continue;
    relay_need(copied == 0 && (from < 0 || write(to, "\n", 1) == 1) &&
                   write(to, content, size) == (ssize_t)size && rename(DRAFT, path) == 0,
               "write a file");
    close(to);
    if (from >= 0)
        close(from);
}

void files_cover(const char *target, const char *name, const char *content, size_t size)
{
    char path[PATH_MAX];

    snprintf(path, sizeof path, LINK_FOLDER "%s", name);
    replace(path, NULL, content, size);
    mount(path, target, NULL, MS_BIND, NULL);
}

void files_write(const char *name, const char *content, size_t size)
{
    char path[PATH_MAX];

    snprintf(path, sizeof path, LINK_FOLDER "%s", name);
    if (size == 0) {
        unlink(path);
        return;
    }
    if (strcmp(name, LINK_CA_DER_FILE) == 0) {
        keystores_add(content, size);
    } else if (strcmp(name, LINK_CA_FILE) != 0) {
        mkdir(LINK_FOLDER LINK_IDENTITY_FOLDER, 0755);
    } else if (access(BUNDLE, F_OK) < 0) {
        /* The mount serves programs that read none of the variables, if the image has a bundle. */
        replace(BUNDLE, SYSTEM_BUNDLE, content, size);
        mount(BUNDLE, SYSTEM_BUNDLE, NULL, MS_BIND, NULL);
    }
    replace(path, NULL, content, size);
}
