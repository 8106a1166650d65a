/* The flags that a run needs in order to go on from another's guest. */
#include "launch/run/inherit.h"

#include <string.h>

#include "base/text.h"

bool inherit_is_named(const struct strings *flags, const char *key)
{
    LIST_EACH (flag, flags)
        if (strcspn(*flag, "=") == strlen(key) && text_starts_with(*flag, key))
            return true;
    return false;
}

static bool add_grant(struct arena *arena, const struct noted_grant *grant, const char *source,
                      struct launch_flags *flags, struct error *err)
{
    bool is_held = noted_grant_is_fixed(grant) && noted_grant_is(grant, "active");
    bool is_bound = inherit_is_named(&flags->binds, grant->name) ||
                    inherit_is_named(&flags->sources, grant->name);
    bool is_dropped = inherit_is_named(&flags->without, grant->name);

    if (!noted_grant_is_fixed(grant) && !noted_grant_is(grant, "dropped"))
        return true;
    if (is_held && (is_bound || is_dropped))
        return error_set(err, ERROR_USAGE, "the %s %s stays the %s's", grant->kind, grant->name,
                         source);
    if (is_bound)
        return error_set(err, ERROR_USAGE, "the %s lacks the grant %s for good", source,
                         grant->name);
    if (is_held)
        *list_push(arena, &flags->binds) = arena_printf(arena, "%s=%s", grant->name, grant->value);
    else if (!is_dropped)
        *list_push(arena, &flags->without) = grant->name;
    return true;
}

bool inherit_note(struct arena *arena, const struct checkpoint_note *note, const char *source,
                  struct run_request *request, struct error *err)
{
    request->flags.band = request->flags.band ? request->flags.band : note->band;
    request->origin_monitor = note->monitor_name;
    request->wants_terminal |= note->has_terminal;
    LIST_EACH (grant, &note->grants)
        if (!add_grant(arena, grant, source, &request->flags, err))
            return false;
    return true;
}
