/* Which of the standard profile's features a sample run had a use for. */
#include <sys/syscall.h>

#include "base/text.h"
#include "builder/trim/proposal.h"

/* ext4 and overlay are not here: the grants and fields that need them bring them. */
static const struct {
    uint64_t number;
    const char *feature;
} calls[] = {
    {SYS_io_setup, "aio"},   {SYS_inotify_init, "inotify"}, {SYS_inotify_init1, "inotify"},
    {SYS_socket, "sockets"}, {SYS_socketpair, "sockets"},
};

static const char *const sysctl_files[] = {"/smaps", "/smaps_rollup", "/pagemap", "/clear_refs"};

static bool needs_sysctl(const char *path)
{
    /* Most allocators look at overcommit_memory, and all of them do without it. */
    if (!text_starts_with(path, "/proc/") || text_equal(path, "/proc/sys/vm/overcommit_memory"))
        return false;
    for (size_t i = 0; i < COUNT_OF(sysctl_files); i++)
        if (text_ends_with(path, sysctl_files[i]))
            return true;
    return text_starts_with(path, "/proc/sys/");
}

void propose_kernel(struct arena *arena, const struct spec_kernel *kernel,
                    const struct observation *seen, struct proposal *proposal)
{
    struct strings used = {0};

    LIST_EACH (number, &seen->calls)
        for (size_t i = 0; i < COUNT_OF(calls); i++)
            if (*number == calls[i].number)
                *list_push(arena, &used) = calls[i].feature;
    LIST_EACH (path, &seen->paths)
        if (needs_sysctl(*path))
            *list_push(arena, &used) = "sysctl";
    strings_sort_unique(&used);

    proposal->is_minimal = text_equal(kernel->profile, "standard");
    LIST_EACH (feature, &used)
        if (proposal->is_minimal && !strings_contain(&kernel->features, *feature))
            *list_push(arena, &proposal->new_features) = *feature;
}
