/* Room for what a command needs only while it runs. */
#include "builder/store/scratch.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/folder.h"

const char *scratch_folder(struct arena *arena, const char *name)
{
    const char *temporary = getenv("TMPDIR");
    const char *folder = NULL;
    struct error ignored;

    if (home_folder(arena, HOME_CACHE, name, &folder, &ignored) && access(folder, W_OK) == 0)
        return folder;
    return temporary && temporary[0] == '/' ? temporary : "/tmp";
}
