/* Passes a command line on to another of hutch's programs. */
#include "cli/handover.h"

#include <unistd.h>

#include "base/process.h"
#include "base/text.h"

bool handover(const char *program, char **words, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    struct strings arguments = {0};

    if (!process_sibling(&arena, program, list_push(&arena, &arguments), err))
        return false;
    for (; *words; words++)
        *list_push(&arena, &arguments) = *words;
    *list_push(&arena, &arguments) = NULL;
    execv(arguments.items[0], (char *const *)arguments.items);
    return error_system(err, "can't run %s", text_printable(arguments.items[0]).s);
}

bool handover_to_launcher(struct invocation *call, struct error *err)
{
    return handover("hutch-launch", call->argv, err);
}
