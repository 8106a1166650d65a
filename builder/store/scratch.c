/* Room for what a command needs only while it runs. */
#include "builder/store/scratch.h"

#include <sodium.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/folder.h"

const char *scratch_outside(void)
{
    const char *temporary = getenv("TMPDIR");

    return temporary && temporary[0] == '/' ? temporary : "/tmp";
}

const char *scratch_folder(struct arena *arena, const char *name)
{
    const char *folder = NULL;
    struct error ignored;

    if (home_folder(arena, HOME_CACHE, name, &folder, &ignored) && access(folder, W_OK) == 0)
        return folder;
    return scratch_outside();
}

bool scratch_make_work(struct arena *arena, const char *section, const char **folder_out,
                       struct error *err)
{
    *folder_out = arena_printf(arena, "%s/%08x%08x.work", section, randombytes_random(),
                               randombytes_random());
    return folder_make_passing(*folder_out, 0700, err);
}
