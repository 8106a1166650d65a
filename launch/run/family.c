/* What a run and its forks share: their budgets, and the places that `limits.forks` allows. */
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "launch/gate/spending.h"
#include "launch/run/run.h"

/* No process that maps it can make another's mapping fail. */
static bool make_file(struct bytes content, size_t size, int *fd_out)
{
    *fd_out = memfd_create("family", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    return *fd_out >= 0 && ftruncate(*fd_out, (off_t)size) == 0 &&
           write(*fd_out, content.data, content.size) == (ssize_t)content.size &&
           fcntl(*fd_out, F_ADD_SEALS, F_SEAL_SEAL | F_SEAL_SHRINK | F_SEAL_GROW) == 0;
}

bool family_found(struct run *run, struct error *err)
{
    const uint64_t *room = &run->permit.limits.output;
    int *files = run->family.files;

    return (make_file((struct bytes){(const char *)room, sizeof *room}, sizeof *room,
                      &files[FAMILY_OUTPUT]) &&
            (run->permit.forks == 0 ||
             make_file(bytes_of_text(""), sizeof(struct spending), &files[FAMILY_TRAFFIC]))) ||
           error_system(err, "can't count the run's output and traffic");
}

static bool refuse_for_places(uint64_t most, uint64_t alive, struct error *err)
{
    return error_set(err, ERROR_UNTRUSTED,
                     "limits.forks is %s, and the run's family has %s already",
                     quantity_text(UNIT_COUNT, most).s, quantity_text(UNIT_COUNT, alive).s) ||
           error_help(err, "stop a fork (see `hutch ps`), or raise limits.forks in the spec");
}

static uint64_t count_alive(const struct run *run)
{
    uint64_t alive = 0;

    for (uint64_t place = 0; place < run->permit.plan->forks; place++) {
        struct flock found = {F_WRLCK, .l_start = (off_t)place, .l_len = 1};

        alive += fcntl(run->family.files[FAMILY_OUTPUT], F_OFD_GETLK, &found) < 0 ||
                 found.l_type != F_UNLCK;
    }
    return alive;
}

bool family_has_places(const struct run *run, uint64_t wanted, struct error *err)
{
    uint64_t most = run->permit.forks;

    if (most == 0)
        return error_set(err, ERROR_UNTRUSTED, "the run may have no forks") ||
               (!run->permit.plan->forks &&
                error_help(err, "add `limits: {forks: 4}` to its spec"));

    uint64_t alive = count_alive(run);
    return wanted <= most - SMALLER(alive, most) || refuse_for_places(most, alive, err);
}

/* A fork claims first and counts afterwards. The kernel gives a place back however its fork ends.
 */
bool family_take_place(struct run *run, uint64_t most, struct error *err)
{
    struct run_family *family = &run->family;
    struct flock place = {F_WRLCK, .l_len = 1};

    family->place = fd_reopen(family->files[FAMILY_OUTPUT], O_RDWR);
    if (family->place < 0)
        return error_system(err, "can't count the forks");
    while (fcntl(family->place, F_OFD_SETLK, &place) < 0)
        if ((uint64_t)++place.l_start == run->permit.plan->forks)
            return refuse_for_places(most, run->permit.plan->forks, err);

    uint64_t alive = count_alive(run);
    return alive <= most || refuse_for_places(most, alive - 1, err);
}

void family_close(struct run_family *family)
{
    LIST_EACH (tie, &family->ties) {
        fd_close(&tie->fd);
        fd_close(&tie->pidfd);
    }
    family->ties.count = 0;
    arena_free(&family->arena);
    for (size_t i = 0; i < FAMILY_FILES; i++)
        fd_close(&family->files[i]);
    fd_close(&family->events);
    fd_close(&family->place);
}
