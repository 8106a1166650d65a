/* The writable folders, which share one file system in memory, and the folders of data grants. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "guest/init.h"

#define PLAIN (MS_NOSUID | MS_NODEV)

static const struct {
    const char *source, *path;
    mode_t mode;
    uid_t owner;
} scratch_folders[] = {
    {SCRATCH "/tmp", "/tmp", 01777, 0},
    {SCRATCH "/var", "/var/tmp", 01777, 0},
    {SCRATCH "/run", "/run", 01777, 0},
    {SCRATCH "/shm", "/dev/shm", 01777, 0},
    {SCRATCH "/home", "/home/app", 0755, APPLICATION_ID},
};

/* An output or a volume: something that needs work at the end. */
static struct pending {
    struct pending *next;
    enum wire_mount_kind kind;
    unsigned grant;
    const char *path;
    uint64_t size;
    int fd;
} *first_pending;

static bool copy_folder(int from_parent, const char *from_name, int to_parent, const char *to_name);

static bool copy_file(int from_parent, int to_parent, const char *name, mode_t mode)
{
    int from = openat(from_parent, name, O_RDONLY | O_CLOEXEC);
    int to = openat(to_parent, name, O_WRONLY | O_CREAT | O_CLOEXEC, mode);
    ssize_t sent = -1;

    while (from >= 0 && to >= 0 && (sent = sendfile(to, from, NULL, INT_MAX)) > 0)
        continue;
    return sent == 0 && close(from) == 0 && close(to) == 0;
}

static bool copy_link(int from_parent, int to_parent, const char *name)
{
    char target[PATH_MAX] = "";

    return readlinkat(from_parent, name, target, sizeof target - 1) > 0 &&
           symlinkat(target, to_parent, name) == 0;
}

static bool copy_entry(int from, int to, const char *name)
{
    struct stat status;

    if (fstatat(from, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return false;

    mode_t mode = status.st_mode & 0777;
    bool is_copied = S_ISLNK(status.st_mode) ? copy_link(from, to, name)
                     : S_ISREG(status.st_mode)
                         ? copy_file(from, to, name, mode)
                         : mkdirat(to, name, mode) == 0 && copy_folder(from, name, to, name);
    return is_copied &&
           fchownat(to, name, APPLICATION_ID, APPLICATION_ID, AT_SYMLINK_NOFOLLOW) == 0 &&
           utimensat(to, name, (struct timespec[]){status.st_atim, status.st_mtim},
                     AT_SYMLINK_NOFOLLOW) == 0;
}

/* Gives the application a copy of all that one folder holds, in another. */
static bool copy_folder(int from_parent, const char *from_name, int to_parent, const char *to_name)
{
    DIR *from = fdopendir(openat(from_parent, from_name, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    int to = openat(to_parent, to_name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (!from || to < 0)
        return false;
    for (const struct dirent *entry = NULL; (entry = readdir(from));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0 &&
            !copy_entry(dirfd(from), to, entry->d_name))
            return false;
    return closedir(from) == 0 && close(to) == 0;
}

/* Each folder starts with what the root has there. The size is set once the run is known. */
void folders_prepare(void)
{
    need(mkdir("/dev/shm", 0755) == 0, "make /dev/shm");
    need(mount("scratch", SCRATCH, "tmpfs", PLAIN, "mode=0755,size=100%") == 0, "mount " SCRATCH);
    for (size_t i = 0; i < COUNT_OF(scratch_folders); i++) {
        const char *source = scratch_folders[i].source;
        need(mkdir(source, scratch_folders[i].mode) == 0 &&
                 chown(source, scratch_folders[i].owner, scratch_folders[i].owner) == 0 &&
                 copy_folder(AT_FDCWD, scratch_folders[i].path, AT_FDCWD, source) &&
                 mount(source, scratch_folders[i].path, NULL, MS_BIND, NULL) == 0,
             "make %s writable", scratch_folders[i].path);
    }
}

void folders_size_scratch(uint64_t size)
{
    char options[32];

    /* To tmpfs, a size of 0 means no limit. */
    snprintf(options, sizeof options, "size=%" PRIu64, size ? size : 1);
    need(mount(NULL, SCRATCH, NULL, MS_REMOUNT | PLAIN, options) == 0,
         "size the scratch space, of which the image's own files take %" PRIu64 " bytes",
         folders_scratch_used());
}

uint64_t folders_scratch_used(void)
{
    struct statfs status = {0};

    statfs(SCRATCH, &status);
    return (status.f_blocks - status.f_bfree) * (uint64_t)status.f_bsize;
}

/* The image has each grant's folder, unless scratch has covered it since. */
static void make_folder(const char *path)
{
    char *parent = strdup(path);

    need(parent != NULL, "make %s", path);
    for (char *slash = parent; slash;) {
        slash = strchr(slash + 1, '/');
        if (slash)
            *slash = '\0';
        if (mkdir(parent, 0755) == 0)
            need(chown(parent, APPLICATION_ID, APPLICATION_ID) == 0, "make %s", parent);
        if (slash)
            *slash = '/';
    }
    free(parent);
}

/* It is the first disk after the root. */
static void mount_input_disk(void)
{
    static bool is_mounted;

    need(is_mounted || mount("/dev/vdb", INPUTS, "erofs", MS_RDONLY | PLAIN, NULL) == 0,
         "mount the inputs");
    is_mounted = true;
}

static void mount_input(unsigned grant, const char *path)
{
    char source[sizeof INPUTS + 8];
    struct stat status;

    mount_input_disk();
    snprintf(source, sizeof source, INPUTS "/%u", grant);
    need(stat(source, &status) == 0, "find the input for %s", path);
    if (!S_ISDIR(status.st_mode))
        shadow_with_file(path);
    need(mount(source, path, NULL, MS_BIND, NULL) == 0, "mount the input at %s", path);
}

static int mount_writable(const struct wire_mount *what, const char *disk, const char *path)
{
    char options[64];

    /* Rounded down, so that the host takes all that fits. No pages at all would mean no limit. */
    snprintf(options, sizeof options, "mode=0755,nr_inodes=0,nr_blocks=%" PRIu64,
             what->size < WIRE_PAGE ? 1 : what->size / WIRE_PAGE);
    need(what->kind == WIRE_MOUNT_OUTPUT
             ? mount("output", path, "tmpfs", PLAIN, options) == 0
             : mount(disk, path, "ext4", PLAIN | MS_NOATIME, "nodiscard") == 0,
         "mount %s", path);

    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    need(fd >= 0 && fchown(fd, APPLICATION_ID, APPLICATION_ID) == 0, "open %s", path);
    /* A new volume looks empty: databases refuse a folder that holds anything else. */
    unlinkat(fd, "lost+found", AT_REMOVEDIR);
    return fd;
}

void folders_mount(unsigned grant, const struct wire_mount *what, const char *path)
{
    char disk[] = {'/', 'd', 'e', 'v', '/', 'v', 'd', (char)('a' + what->disk), '\0'};

    make_folder(path);
    if (what->kind == WIRE_MOUNT_INPUT) {
        mount_input(grant, path);
        return;
    }
    if (what->kind == WIRE_MOUNT_LAYER) {
        layers_cover(path);
        return;
    }
    if (what->kind == WIRE_MOUNT_WORKSPACE) {
        mount_input_disk();
        layers_mount_workspace(grant, disk, path, what->size);
        return;
    }
    struct pending *pending = malloc(sizeof *pending);
    need(pending != NULL, "mount %s", path);
    int fd = mount_writable(what, disk, path);
    *pending = (struct pending){first_pending, what->kind, grant, path, what->size, fd};
    first_pending = pending;
}

void folders_discard(void)
{
    int folders['z' - 'a'];
    size_t count = 0;

    for (const struct pending *at = first_pending; at && count < COUNT_OF(folders); at = at->next)
        if (at->kind == WIRE_MOUNT_VOLUME)
            folders[count++] = at->fd;
    discard_free_blocks(folders, count);
}

void folders_finish(void)
{
    const char *unsaved = NULL;
    int cause = 0;

    /* Volumes come first: the host may end the guest over an output. */
    for (const struct pending *at = first_pending; at; at = at->next) {
        if (at->kind != WIRE_MOUNT_VOLUME)
            continue;
        if (syncfs(at->fd) < 0) {
            unsaved = at->path;
            cause = errno;
        }
    }
    layers_report();
    for (const struct pending *at = first_pending; at; at = at->next)
        if (at->kind == WIRE_MOUNT_OUTPUT)
            outputs_send(at->grant, at->fd, at->path, at->size);
    folders_discard();
    /* This only spares the next guest a replay of the journal. */
    for (const struct pending *at = first_pending; at; at = at->next)
        if (at->kind == WIRE_MOUNT_VOLUME)
            mount(NULL, at->path, NULL, MS_REMOUNT | MS_RDONLY, NULL);
    errno = cause;
    need(!unsaved, "save the volume at %s", unsaved);
}
