/*
 * The time zone and the locales that a spec's `env` names. Where the C library finds no such thing,
 * it takes UTC or ASCII without a word.
 */
#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "base/folder.h"
#include "base/text.h"
#include "builder/root/assembly.h"

#define LOCALES "/usr/lib/locale"
#define LOCALE_SOURCES "/usr/share/i18n"

/* Such as CET-1CEST,M3.5.0,M10.5.0/3, which needs no file. Etc/GMT+5 is a file's name. */
static bool is_rule(const char *zone)
{
    return strpbrk(zone, "0123456789") && zone[strcspn(zone, "/,")] != '/';
}

static bool check_zone(const struct assembly *assembly, const char *value, struct error *err)
{
    const char *zone = value + (*value == ':');
    const struct node *file =
        tree_resolve(assembly->tree, path_join(assembly->arena, ZONES_FOLDER, zone));

    if ((file && file->type == NODE_FILE) || !*zone || is_rule(zone) ||
        strcasecmp(zone, "UTC") == 0 || text_equal(zone, "/etc/localtime") ||
        sources_variable(assembly->root, "TZDIR"))
        return true;
    error_set(err, ERROR_INVALID, "TZ is %s, and the root has no such time zone",
              text_printable(value).s);
    return error_help(err, "write a name such as America/New_York; for an old one such as "
                           "US/Eastern, add tzdata-legacy to `packages`");
}

/* glibc also looks under this spelling: en_US.utf8 for en_US.UTF-8. */
static const char *normalize(struct arena *arena, const char *name)
{
    char *normal = arena_text(arena, name), *to = normal + strcspn(name, ".");
    const char *from = name + strcspn(name, ".");

    for (; *from && *from != '@'; from++)
        if (*from != '-')
            *to++ = (char)tolower((unsigned char)*from);
    memcpy(to, from, strlen(from) + 1);
    return normal;
}

static bool has_locale(const struct assembly *assembly, const char *name)
{
    struct arena *arena = assembly->arena;

    return !*name || text_equal(name, "C") || text_equal(name, "POSIX") ||
           sources_variable(assembly->root, "LOCPATH") ||
           tree_resolve(assembly->tree, LOCALES "/locale-archive") ||
           tree_resolve(assembly->tree, path_join(arena, LOCALES, name)) ||
           tree_resolve(assembly->tree, path_join(arena, LOCALES, normalize(arena, name)));
}

static bool has_source(const struct assembly *assembly, const char *name)
{
    const char *path = arena_printf(assembly->arena, LOCALE_SOURCES "/locales/%.*s%s",
                                    (int)strcspn(name, ".@"), name, strchrnul(name, '@'));
    const struct node *source = tree_resolve(assembly->tree, path);

    for (const char *at = name; *at; at++)
        if (!isalnum((unsigned char)*at) && !strchr("_.@-", *at))
            return false;
    return source && source->type == NODE_FILE;
}

static bool want_locale(const struct assembly *assembly, const struct spec_variable *variable,
                        struct strings *wanted, struct error *err)
{
    bool can_compile = sources_have_package(assembly, "locales");

    /* A base's own C library does with the variable what it would do in a container. */
    if (has_locale(assembly, variable->value) || !sources_have_package(assembly, "libc6") ||
        (assembly->spec->base && !can_compile))
        return true;
    if (can_compile && has_source(assembly, variable->value)) {
        *list_push(assembly->arena, wanted) = variable->value;
        return true;
    }
    error_set(err, ERROR_INVALID, "%s is %s, and the root has no such locale", variable->name,
              text_printable(variable->value).s);
    return error_help(err, can_compile ? "write a name such as en_US.UTF-8"
                                       : "add locales to `packages`, or write C.UTF-8");
}

static bool compile_locales(struct assembly *assembly, const struct strings *names,
                            struct error *err)
{
    AUTO_ARENA struct arena scratch = {0};
    struct tree *sources = tree_new(&scratch), *out = NULL;
    struct step step = {.name = "locales",
                        .title = "compiling locales",
                        .toolchain = TOOLS_SET,
                        .script = "steps/locales.sh",
                        .files = sources};
    const struct node *folder = tree_resolve(assembly->tree, LOCALE_SOURCES);

    TREE_EACH (node, folder) {
        step.is_foreign |= node->type != NODE_FOLDER && node->origin->kind != ORIGIN_PACKAGE;
        if (!tree_add(sources, node->path, node, 0, err))
            return false;
    }
    *list_push(&scratch, &step.environment) =
        arena_printf(&scratch, "LOCALES=%s", strings_join(&scratch, names, " "));
    return step_run_for_tree(assembly->build, &step, &out, err) &&
           tree_graft(assembly->tree, "/", out->top,
                      origin_new(assembly->arena, ORIGIN_GENERATED, "locales"),
                      TREE_KEEP | TREE_FOLLOW, err);
}

static bool is_locale_variable(const char *name)
{
    static const char *const names[] = {
        "LANG",           "LC_ALL",       "LC_COLLATE",  "LC_CTYPE",
        "LC_MEASUREMENT", "LC_MESSAGES",  "LC_MONETARY", "LC_NUMERIC",
        "LC_PAPER",       "LC_TIME",      "LC_ADDRESS",  "LC_IDENTIFICATION",
        "LC_NAME",        "LC_TELEPHONE",
    };

    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (text_equal(name, names[i]))
            return true;
    return false;
}

bool environment_provide(struct assembly *assembly, struct error *err)
{
    struct strings locales = {0};

    LIST_EACH (variable, &assembly->spec->env) {
        if (text_equal(variable->name, "TZ") && !check_zone(assembly, variable->value, err))
            return false;
        if (is_locale_variable(variable->name) && !want_locale(assembly, variable, &locales, err))
            return false;
    }
    strings_sort_unique(&locales);
    return locales.count == 0 || compile_locales(assembly, &locales, err);
}
