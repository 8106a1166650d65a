/* The values of env grants that --bind-from keeps off the command line. */
#include "launch/grants/variables.h"

#include "base/text.h"
#include "launch/grants/value_source.h"

bool variables_check_literals(const struct permit *permit, struct error *err)
{
    LIST_EACH (binding, &permit->bindings) {
        const char *value = binding->value;
        const char *name = binding->grant->name;

        if (binding->grant->kind != GRANT_ENV || !value || binding->is_source ||
            !value_source_exists(value))
            continue;
        error_set(err, ERROR_USAGE, "--bind would give %s the text \"%s\", and not what that holds",
                  name, text_printable(value).s);
        return error_help(
            err, "use --bind-from; for that very text, put it in a variable and name that");
    }
    return true;
}

bool variables_read(struct arena *arena, const struct permit *permit,
                    const char *values_out[PLAN_GRANTS_MAX], struct error *err)
{
    for (size_t i = 0; i < permit->bindings.count; i++) {
        const struct binding *binding = &permit->bindings.items[i];

        if (binding->is_source &&
            !value_source_read_variable(arena, binding->value, &values_out[i], err))
            return error_wrap(err, "grant %s", binding->grant->name);
    }
    return true;
}
