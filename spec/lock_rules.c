/* One row of rules for each lock format. docs/lock.md has the same table. */
#include "spec/lock_rules.h"

#include "spec/lock.h"

static const struct lock_rules formats[LOCK_FORMAT + 1] = {
    [1] = {.toolchain_edition = 1, .inventory_format = 1},
    [2] =
        {
            .toolchain_edition = 1,
            .inventories_what_is_installed = true,
            .reads_package_lock_as_npm_does = true,
            .leaves_out_what_is_ignored = true,
            .inventory_format = 2,
            .dates_by_content = true,
            .fills_writable_folders = true,
            .has_root_files_in_kit = true,
            .completes_the_installation = true,
            .refuses_doubtful_roots = true,
        },
};

const struct lock_rules *lock_rules(const struct lock *lock)
{
    return &formats[lock->format];
}
