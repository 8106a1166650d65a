/* Any text can be read as a maintainer script. */

#include "builder/dpkg/maintainer.h"
#include "builder/dpkg/script.h"
#include "tests/support/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_ARENA struct arena arena = {0};
    struct script_commands commands =
        script_read(&arena, arena_copy(&arena, data, size), "configure");

    LIST_EACH (command, &commands)
        fuzz_require(command->words.count > 0);
    maintainer_diverts(arena_copy(&arena, data, size), "/bin/sh");
    return 0;
}
