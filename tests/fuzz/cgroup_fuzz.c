/* Whatever /proc/self/cgroup says, the launcher's cgroup lies beneath the cgroup mounts. */
#include "base/text.h"
#include "launch/confine/cgroup.h"
#include "tests/support/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_ARENA struct arena arena = {0};
    struct cgroup found = cgroup_locate(&arena, arena_copy(&arena, data, size));

    for (size_t i = 0; i < CONTROLLER_COUNT; i++)
        fuzz_require(!found.folders[i] ||
                     (found.version != 0 && text_starts_with(found.folders[i], "/sys/fs/cgroup")));
    return 0;
}
