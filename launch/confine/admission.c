/* Admission: keeps the sum over all runs within the policy's caps for the node. */
#include "launch/confine/admission.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

/* Each resource has a region of the ledger, in which a run takes a slot at random. */
#define REGION_LENGTH ((off_t)1 << 60)
#define SLOT_LENGTH ((off_t)1 << 40)

/* Runs that race for the last room may see each other's claims, and all step back to try again. */
#define ATTEMPTS 16
#define NAP_US_MAX 4000

/* The last region has a slot for each memory file, by its inode, where all its holders lock. */
#define COPIES_REGION (4 * REGION_LENGTH)
#define COPY_SLOTS ((off_t)1 << 30)

/* In bytes: the memory files that other runs hold, and those that only this one does. */
struct copies {
    uint64_t held, added;
};

struct resource {
    const char *name;
    enum unit unit;
    uint64_t grain; /* what one byte of the ledger stands for */
    uint64_t cap, share;
    struct copies copies;
};

/* Adds up the others' locks. The kernel names any one in a range, so what lies on each side of it
 * is searched too. */
static bool add_holdings(int ledger, off_t start, off_t end, uint64_t *held)
{
    while (start < end) {
        struct flock found = {.l_type = F_WRLCK, .l_start = start, .l_len = end - start};

        if (fcntl(ledger, F_OFD_GETLK, &found) < 0)
            return false;
        if (found.l_type == F_UNLCK)
            return true;
        if (!add_holdings(ledger, start, found.l_start, held))
            return false;
        start = found.l_len ? found.l_start + found.l_len : end;
        *held += (uint64_t)(start - found.l_start);
    }
    return true;
}

static bool take_slot(int ledger, off_t region, uint64_t length)
{
    off_t start = region + arc4random_uniform(REGION_LENGTH / SLOT_LENGTH) * SLOT_LENGTH;
    struct flock wanted = {F_RDLCK, .l_start = start, .l_len = (off_t)SMALLER(length, SLOT_LENGTH)};
    struct flock other = {F_WRLCK, .l_start = start, .l_len = SLOT_LENGTH};

    if (fcntl(ledger, F_OFD_SETLK, &wanted) < 0 || fcntl(ledger, F_OFD_GETLK, &other) < 0)
        return false;
    errno = EAGAIN;
    return other.l_type == F_UNLCK;
}

static bool claim(int ledger, off_t region, const struct resource *resource, struct error *err)
{
    uint64_t length = (resource->share + resource->grain - 1) / resource->grain;
    uint64_t held = 0;

    if (length > 0 && !take_slot(ledger, region, length))
        return error_system(err, "can't claim a share of the host");
    if (resource->cap == LIMIT_NONE)
        return true;
    if (!add_holdings(ledger, region, region + REGION_LENGTH, &held))
        return error_system(err, "can't count the running sandboxes");

    uint64_t used = held * resource->grain + resource->copies.held;
    uint64_t needed = resource->share + resource->copies.added;
    if (needed > resource->cap || used > resource->cap - needed)
        return error_set(err, ERROR_UNTRUSTED,
                         "this host is full: its policy caps %s at %s, other runs hold %s and this "
                         "one needs %s",
                         resource->name, quantity_text(resource->unit, resource->cap).s,
                         quantity_text(resource->unit, used).s,
                         quantity_text(resource->unit, needed).s) ||
               error_help(err,
                          "wait for a run to end (see `hutch ps`), or ask for less with --limit");
    return true;
}

static bool claim_copies(int ledger, const int *copies, size_t count, struct copies *sums)
{
    uint64_t held = 0;

    for (size_t i = 0; i < count; i++) {
        struct stat file;
        if (fstat(copies[i], &file) < 0)
            return false;
        struct flock slot = {.l_type = F_WRLCK,
                             .l_start =
                                 COPIES_REGION + (off_t)(file.st_ino % COPY_SLOTS) * COPY_SLOTS,
                             .l_len = file.st_size / (off_t)KIB + 1};
        struct flock found = slot;
        slot.l_type = F_RDLCK;
        if (fcntl(ledger, F_OFD_SETLK, &slot) < 0 || fcntl(ledger, F_OFD_GETLK, &found) < 0)
            return false;
        sums->added += found.l_type == F_UNLCK ? (uint64_t)slot.l_len * KIB : 0;
    }
    bool is_counted = add_holdings(ledger, COPIES_REGION, COPIES_REGION + REGION_LENGTH, &held);
    sums->held = held * KIB;
    return is_counted;
}

static bool attempt(const char *ledger, const struct node_caps *caps, const struct node_caps *share,
                    const int *copies, size_t copy_count, int *claim_out, struct error *err)
{
    struct copies copied = {0};
    AUTO_CLOSE int fd = open(ledger, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (fd < 0 || !claim_copies(fd, copies, copy_count, &copied))
        return error_system(err, "can't lock %s", text_printable(ledger).s);

    const struct resource resources[] = {
        {"runs", UNIT_COUNT, 1, caps->runs, share->runs, {0}},
        {"cpus", UNIT_FRACTION, 1, caps->millicpus, share->millicpus, {0}},
        {"memory", UNIT_SIZE, KIB, caps->memory, share->memory, copied},
        {"io", UNIT_SPEED, KIB, caps->io, share->io, {0}},
    };
    for (size_t i = 0; i < COUNT_OF(resources); i++)
        if (!claim(fd, (off_t)i * REGION_LENGTH, &resources[i], err))
            return false;
    *claim_out = take_fd(&fd);
    return true;
}

bool admission_claim(const char *ledger, const struct node_caps *caps,
                     const struct node_caps *share, const int *copies, size_t copy_count,
                     int *claim_out, struct error *err)
{
    for (unsigned tries = 1; !attempt(ledger, caps, share, copies, copy_count, claim_out, err);) {
        if (tries++ == ATTEMPTS)
            return false;
        usleep(arc4random_uniform(NAP_US_MAX));
    }
    return true;
}
