/* Checks one SHA-256 on every core, with hints that need no trust. */
#include "verify/hints.h"

#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/parallel.h"

/* One core hashes less than this in about the time that it takes to start threads. */
#define WORTHWHILE_SIZE (2 * MIB)

struct proof {
    const struct hints *hints;
    int fd;
    const struct descriptor *want;
};

static uint64_t part_start(uint64_t size, size_t part)
{
    return part == HINTS_PARTS ? size : size / HINTS_PARTS / SHA256_CBLOCK * SHA256_CBLOCK * part;
}

static bool add_part(struct hasher *hasher, int fd, uint64_t size, size_t part, struct error *err)
{
    uint64_t start = part_start(size, part);

    return hasher_add_range(hasher, fd, start, part_start(size, part + 1) - start, err);
}

bool hints_make(int fd, uint64_t size, struct hints *hints_out, struct digest *digest_out,
                struct error *err)
{
    struct hasher hasher = hasher_start();

    *hints_out = (struct hints){.magic = HINTS_MAGIC};
    for (size_t part = 0; part < HINTS_PARTS; part++) {
        if (part > 0)
            hints_out->ends[part - 1] = hasher_midstate(&hasher);
        if (!add_part(&hasher, fd, size, part, err))
            return false;
    }
    *digest_out = hasher_finish(&hasher);
    return true;
}

/* A parallel_task. */
static bool prove_part(void *context, size_t part, struct error *err)
{
    const struct proof *proof = context;
    const struct midstate *ends = proof->hints->ends;
    uint64_t size = proof->want->size;
    struct hasher hasher =
        part == 0 ? hasher_start() : hasher_resume(&ends[part - 1], part_start(size, part));

    if (!add_part(&hasher, proof->fd, size, part, err))
        return false;
    if (part < HINTS_PARTS - 1)
        return memcmp(hasher_midstate(&hasher).words, &ends[part], sizeof *ends) == 0;

    struct digest found = hasher_finish(&hasher);
    return digest_equal(&found, &proof->want->digest);
}

bool hints_prove(const struct hints *hints, int fd, const struct descriptor *want)
{
    struct error ignored;

    return memcmp(hints->magic, HINTS_MAGIC, sizeof HINTS_MAGIC) == 0 &&
           parallel_each(HINTS_PARTS, prove_part, &(struct proof){hints, fd, want}, &ignored);
}

static bool recall(const char *path, struct hints *hints_out, struct error *err)
{
    AUTO_CLOSE int fd = -1;
    uint64_t size = 0;

    return file_open(path, &fd, &size, err) && fd_read_at(fd, hints_out, sizeof *hints_out, 0, err);
}

bool hints_check_content(int fd, const struct descriptor *want, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    const char *folder = NULL;
    struct hints hints;
    struct digest found;
    struct stat status;

    if (want->size < WORTHWHILE_SIZE || parallel_processors() < 2 || fstat(fd, &status) < 0 ||
        (uint64_t)status.st_size != want->size ||
        !home_path(&arena, HOME_STATE, HINTS_FOLDER, &folder, err))
        return layout_check_content(fd, want, err);

    const char *path = path_join(&arena, folder, digest_hex(&want->digest).s);
    if (recall(path, &hints, err) && hints_prove(&hints, fd, want))
        return true;
    if (!hints_make(fd, want->size, &hints, &found, err))
        return error_wrap(err, "the %s", want->role);
    if (!layout_check_digest(&found, want, err))
        return false;

    /* Without them, the next check only takes longer. */
    (void)!(
        folder_make(folder, 0700, err) &&
        file_write(path, (struct bytes){(char *)&hints, sizeof hints}, 0600, DRAFT_REPLACE, err));
    return true;
}
