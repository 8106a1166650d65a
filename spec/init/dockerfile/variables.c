/* ARG and ENV. A credential's value goes no further than this file. */
#include <strings.h>

#include "spec/fields/values.h"
#include "spec/init/dockerfile/translator.h"
#include "spec/lint/credentials.h"

bool variable_steers_installer(const char *name)
{
    static const char *const prefixes[] = {
        "PIP_", "PIPENV_", "PDM_",      "POETRY_",         "NPM_CONFIG_",
        "UV_",  "PNPM_",   "COREPACK_", "DEBIAN_FRONTEND", "DEBCONF_"};

    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (strncasecmp(name, prefixes[i], strlen(prefixes[i])) == 0)
            return !text_equal(name, "UV_THREADPOOL_SIZE"); /* which is libuv's */
    return false;
}

bool variable_has_plain_name(const char *name)
{
    return !strchr(DIGITS, name[0]) && !name[strspn(name, UPPER_CASE LOWER_CASE DIGITS "_")];
}

/* Such as a path, or the true of USE_SECRET=true. */
static bool is_setting(const char *value)
{
    return value[0] == '/' || text_ends_with(value, ".json") ||
           word_is_among(value, "0 1 true false True False yes no on off");
}

static bool is_credential(struct translator *translator, const char *name, const char *value)
{
    return (credential_is_named(name) && !is_setting(value)) || credential_suspected(name, value) ||
           !text_equal(credentials_starred(translator->arena, value), value);
}

/* The variable NAME with the expanded TEXT. False if that is marked; no value is quoted. */
static bool evaluate(struct translator *translator, const char *text, struct variable *variable)
{
    struct word_expansion *expansion = &translator->expansion;

    variable->value = text ? translator_expand(translator, text) : variable->value;
    variable->is_withheld |= expansion->withheld != NULL;
    expansion->withheld = NULL;
    if (text_equal(expansion->undeclared, variable->name)) {
        translator_note(translator, "took the base's own %s to be empty", variable->name);
        expansion->undeclared = NULL;
    }
    if (is_credential(translator, variable->name, variable->value ? variable->value : "")) {
        variable->is_withheld = true;
        if (variable->value && translator->outline->withheld.count < STAGE_ITEMS_MAX)
            outline_add(translator->outline, &translator->outline->withheld, variable->value);
    }
    if (variable->is_withheld)
        variable->value = "";
    return translator_is_sound(
        translator,
        arena_printf(translator->arena, "%s %s", translator->instruction->keyword, variable->name));
}

static void assign(struct translator *translator, struct variable variable)
{
    struct variables *variables =
        translator->stage ? &translator->stage->variables : &translator->globals;
    struct variable *old = variables_find(variables, variable.name);

    if (!old && variables->count <= STAGE_ITEMS_MAX)
        *list_push(translator->arena, variables) = variable;
    else if (old && (variable.is_env || !old->is_env))
        *old = variable;
}

static const char *given_value(struct translator *translator, const char *name)
{
    const char *value = NULL;

    LIST_EACH (argument, &translator->request->arguments) {
        if (!text_starts_with(*argument, name) || (*argument)[strlen(name)] != '=')
            continue;
        value = *argument + strlen(name) + 1;
        outline_add(translator->outline, &translator->used_arguments, *argument);
    }
    return value;
}

void translate_arg(struct translator *translator)
{
    struct arena *arena = translator->arena;
    struct strings words =
        words_split(arena, translator->instruction->text, translator->dockerfile.escape);

    LIST_EACH (word, &words) {
        const char *sign = strchr(*word, '=');
        const char *name = arena_copy(arena, *word, strcspn(*word, "="));
        const char *given = given_value(translator, name);
        const struct variable *known = variables_find(translator->expansion.variables, name);
        struct variable variable = {.name = name, .value = given};

        known = known ? known : variables_find(&translator->globals, name);
        if (!given && !sign && known)
            variable = *known;
        (void)evaluate(translator, sign && !given ? sign + 1 : NULL, &variable);
        if (variable.is_withheld)
            translator_pass_over(translator, arena_printf(arena, "ARG %s", name),
                                 "a credential stays out of a spec");
        else if (!variable.value && translator->stage)
            translator_note(translator, "%s has no value; --build-arg gives it one", name);
        assign(translator, variable);
    }
}

/* All values of one instruction see the variables as they were before it. */
void translate_env(struct translator *translator)
{
    struct arena *arena = translator->arena;
    const char *text = translator->instruction->text;
    struct strings words = words_split(arena, text, translator->dockerfile.escape);
    struct variables assigned = {0};

    if (words.count > 1 && !strchr(words.items[0], '=')) {
        text += strlen(words.items[0]);
        words.items[0] = arena_printf(arena, "%s=%s", words.items[0], text + strspn(text, BLANKS));
        words.count = 1;
    }
    LIST_EACH (word, &words) {
        size_t length = strcspn(*word, "=");
        struct variable variable = {translator_expand(translator, arena_copy(arena, *word, length)),
                                    .is_env = true};

        if (length == 0 || !(*word)[length])
            translator_mark(translator, "ENV",
                            "each word must be NAME=VALUE; put a value that "
                            "has spaces in straight quotes");
        else if (evaluate(translator, *word + length + 1, &variable) || variable.is_withheld)
            *list_push(arena, &assigned) = variable;
    }
    LIST_EACH (variable, &assigned)
        assign(translator, *variable);
}
