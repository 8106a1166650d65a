/* Room for what a command needs only while it runs. */
#include "builder/store/scratch.h"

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
