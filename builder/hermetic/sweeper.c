/* Removing finished work folders while the build goes on. */
#include "builder/hermetic/sweeper.h"

#include <stdlib.h>
#include <string.h>

#include "base/folder.h"
#include "base/message.h"

struct chore {
    struct sweeper earlier;
    char path[];
};

static void *sweep(void *context)
{
    struct chore *chore = context;
    struct error err;

    sweeper_wait(&chore->earlier);
    if (!folder_remove(chore->path, &err))
        message_warning("%s", err.message);
    free(chore);
    return NULL;
}

void sweeper_remove(struct sweeper *sweeper, const char *path)
{
    size_t size = strlen(path) + 1;
    struct chore *chore = memory_resize(NULL, sizeof *chore + size, 1);

    chore->earlier = *sweeper;
    memcpy(chore->path, path, size);
    sweeper->is_busy = pthread_create(&sweeper->last, NULL, sweep, chore) == 0;
    if (!sweeper->is_busy)
        sweep(chore);
}

void sweeper_wait(struct sweeper *sweeper)
{
    if (sweeper->is_busy)
        pthread_join(sweeper->last, NULL);
    sweeper->is_busy = false;
}
