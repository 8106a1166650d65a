/* Files for fuzzers whose parser takes a path. They are in memory, where a sync costs nothing. */
#pragma once

#include <stdio.h>
#include <sys/mman.h>

#include "base/file.h"
#include "base/folder.h"
#include "tests/support/fuzz.h"

struct scratch {
    char path[64];
};

static inline struct scratch scratch_folder(void)
{
    struct scratch folder = {"/dev/shm/hutch-fuzz-XXXXXX"};

    fuzz_require(mkdtemp(folder.path));
    return folder;
}

static inline void scratch_remove(struct scratch *folder)
{
    struct error err;

    fuzz_require(folder_remove(folder->path, &err));
}
#define AUTO_SCRATCH CLEANUP(scratch_remove)

static inline const char *scratch_put(struct arena *arena, const struct scratch *folder,
                                      const char *name, struct bytes content)
{
    const char *path = path_join(arena, folder->path, name);
    struct error err;

    fuzz_require(file_write(path, content, 0600, DRAFT_REPLACE, &err));
    return path;
}

/* A file without a name. Reach it through scratch_path(). */
static inline int scratch_file(struct bytes content)
{
    int fd = memfd_create("input", MFD_CLOEXEC);
    struct error err;

    fuzz_require(fd_write(fd, content.data, content.size, &err));
    return fd;
}

static inline const char *scratch_path(struct arena *arena, int fd)
{
    return arena_printf(arena, "/proc/self/fd/%d", fd);
}

static inline const char *scratch_sample(struct arena *arena, const char *name)
{
    fuzz_require(getenv("REPO"));
    return arena_printf(arena, "%s/tests/samples/%s", getenv("REPO"), name);
}
