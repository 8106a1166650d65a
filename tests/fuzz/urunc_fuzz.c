/*
 * The input is the settings of the init for urunc, a byte 0xff, and the engine's arguments. These
 * are taken only where the settings allow it.
 */
#include "base/text.h"
#include "tests/support/scratch.h"
#include "tests/support/urunc_settings.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_ARENA struct arena arena = {0};
    const char *text = arena_copy(&arena, data, size);
    const char *mark = memchr(text, 0xff, size);
    struct bytes file = {text, mark ? (size_t)(mark - text) : size};
    struct strings given = strings_split(&arena, mark ? mark + 1 : "", " ");
    AUTO_CLOSE int fd = scratch_file(file);
    struct settings settings;

    *list_push(&arena, &given) = NULL;
    if (settings_try(&arena, scratch_path(&arena, fd), (char **)given.items, &settings))
        fuzz_require(settings.arguments[0] && settings.workdir &&
                     (given.count == 1 || memmem(file.data, file.size, "\0T", 2)));
    return 0;
}
