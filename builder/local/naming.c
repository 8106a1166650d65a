/* Many paths in one line of a message. */
#include "builder/local/naming.h"

#include "base/text.h"

#define NAMED_MAX 5

const char *naming_some(struct arena *arena, const struct strings *names)
{
    struct strings first = {0};

    for (size_t i = 0; i < SMALLER(names->count, NAMED_MAX); i++)
        *list_push(arena, &first) = arena_text(arena, text_printable(names->items[i]).s);
    if (names->count > NAMED_MAX)
        *list_push(arena, &first) = arena_printf(arena, "and %zu more", names->count - NAMED_MAX);
    return strings_join(arena, &first, ", ");
}
