/* Writable layers over read-only folders: those of `writable`, and the workspace. */
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "guest/init.h"

#define PLAIN (MS_NOSUID | MS_NODEV)

static struct workspace_layers workspace = {.merged = -1};

static int open_folder(const char *path)
{
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    need(fd >= 0, "open %s", path);
    return fd;
}

/* Makes a folder for one layer, on DISK if there is one, the working folder. */
static void enter_layer(const char *disk)
{
    static unsigned count;
    char home[sizeof SCRATCH + 32];

    snprintf(home, sizeof home, SCRATCH "/layer-%u", count++);
    need(mkdir(home, 0700) == 0 &&
             (!disk || mount(disk, home, "ext4", PLAIN | MS_NOATIME, "discard") == 0) &&
             chdir(home) == 0 && mkdir("work", 0700) == 0 && mkdir("upper", 0755) == 0 &&
             chown("upper", APPLICATION_ID, APPLICATION_ID) == 0,
         "prepare a writable layer");
}

/* Without redirects, no folder could be renamed. No layer outlasts the run, so none is synced. */
static void overlay(const char *lower, const char *path)
{
    char options[256];

    snprintf(options, sizeof options,
             "lowerdir=%s,upperdir=upper,workdir=work,redirect_dir=on,volatile", lower);
    need(mount("layer", path, "overlay", PLAIN | MS_NOATIME, options) == 0 && chdir("/") == 0,
         "make %s writable", path);
}

void layers_cover(const char *path)
{
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    char lower[32];

    need(folder >= 0, "make the folder %s writable", path);
    snprintf(lower, sizeof lower, "/proc/self/fd/%d", folder);
    enter_layer(NULL);
    overlay(lower, path);
    close(folder);
}

static const char *map_rules(unsigned grant)
{
    char path[64];
    struct stat status = {0};

    snprintf(path, sizeof path, INPUTS "/%u" WIRE_ASIDE "/" WIRE_ASIDE_RULES, grant);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    fstat(fd, &status);
    const char *rules = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    need(rules != MAP_FAILED, "read what the workspace ignores");
    close(fd);
    return rules;
}

void layers_mount_workspace(unsigned grant, const char *disk, const char *path, uint64_t room)
{
    char copy[32], both[96];

    snprintf(copy, sizeof copy, INPUTS "/%u", grant);
    snprintf(both, sizeof both, "%s" WIRE_ASIDE "/" WIRE_ASIDE_LAYER ":%s", copy, copy);
    enter_layer(disk);
    int upper = open_folder("upper");
    overlay(both, path);
    workspace = (struct workspace_layers){
        grant, open_folder(path), upper, open_folder(copy), map_rules(grant), room};
}

void layers_report(void)
{
    if (workspace.merged >= 0)
        changes_send(&workspace);
}
