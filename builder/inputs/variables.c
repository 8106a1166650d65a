/* ${NAME} in the addresses and logins of pip's and npm's files. */
#include "builder/inputs/variables.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "verify/signer.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

static bool refuse_key(const char *name, struct error *err)
{
    return error_set(err, ERROR_INVALID,
                     "%s is for a signing key or its password, which a project's files never get",
                     text_printable(name).s);
}

bool variables_check_option(const struct invocation *call, struct error *err)
{
    struct strings names = option_values(call, "expand");

    LIST_EACH (name, &names) {
        /* It may be a value, typed by mistake, so it is not repeated. */
        if (!**name || (*name)[strspn(*name, NAME_CHARACTERS)])
            return error_set(err, ERROR_USAGE,
                             "--expand takes the name of one variable, as in --expand NPM_TOKEN");
        if (signer_owns_variable(*name))
            return refuse_key(*name, err);
    }
    return true;
}

static bool check_named(const char *name, const struct strings *allowed, struct error *err)
{
    if (signer_owns_variable(name))
        return refuse_key(name, err);
    if (strings_contain(allowed, name))
        return true;
    error_set(err, ERROR_INVALID, "it asks for your environment variable %s",
              text_printable(name).s);
    return error_help(err, "if that address may have the value, add --expand %s",
                      text_printable(name).s);
}

bool variables_expand(struct arena *arena, const char *text, const struct strings *allowed,
                      const char **expanded_out, struct error *err)
{
    AUTO_BUFFER struct buffer expanded = {0};

    for (const char *start, *end; (start = strstr(text, "${")) && (end = strchr(start, '}'));
         text = end + 1) {
        const char *name = arena_copy(arena, start + 2, (size_t)(end - start) - 2);
        const char *value = getenv(name);

        if (value && allowed && !check_named(name, allowed, err))
            return false;
        buffer_append(&expanded, text, (size_t)((value ? start : end + 1) - text));
        buffer_append_text(&expanded, value ? value : "");
    }
    *expanded_out = arena_printf(arena, "%s%s", buffer_text(&expanded), text);
    return true;
}
