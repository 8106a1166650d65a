/* What stands in for maintainer scripts: one row for each command that is understood. */
#include "builder/dpkg/maintainer.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "builder/dpkg/script.h"
#include "builder/tree/content.h"

struct maintainer_choice {
    const char *link, *name, *target;
};

/* One `update-alternatives --install`: the main link first, then those that follow it. */
struct alternative {
    struct LIST_OF(struct maintainer_choice) choices;
    long priority;
    const struct origin *origin;
};

struct setup {
    struct tree *tree;
    const struct origin *origin; /* of the package whose script is being read */
    struct LIST_OF(struct alternative) alternatives;
};

static bool is_known_path(const char *word)
{
    struct error ignored;
    char clean[TREE_PATH_MAX + 1];

    return *word == '/' && !strchr(word, SCRIPT_UNKNOWN) && tree_clean_into(clean, word, &ignored);
}

static bool add_new(struct setup *setup, const char *path, struct node node, struct error *err)
{
    node.origin = setup->origin;
    return !is_known_path(path) || tree_add(setup->tree, path, &node, TREE_KEEP | TREE_FOLLOW, err);
}

static struct node link_to(const struct setup *setup, const char *target)
{
    return node_link(arena_text(setup->tree->arena, target), NULL);
}

static bool update_alternatives(struct setup *setup, const struct strings *words, struct error *err)
{
    struct arena *arena = setup->tree->arena;
    struct alternative *alternative = NULL;

    (void)err;
    for (size_t i = 1; i + 3 < words->count; i++) {
        const char *const *at = &words->items[i];

        if (!alternative && text_equal(at[0], "--install") && i + 4 < words->count &&
            tree_resolve(setup->tree, at[3])) {
            alternative = list_push(arena, &setup->alternatives);
            alternative->priority = strtol(at[4], NULL, 10);
            alternative->origin = setup->origin;
        } else if (!alternative || !text_equal(at[0], "--slave")) {
            continue;
        }
        *list_push(arena, &alternative->choices) = (struct maintainer_choice){
            arena_text(arena, at[1]), arena_text(arena, at[2]), arena_text(arena, at[3])};
    }
    return true;
}

/* `ucf SOURCE DESTINATION` and `cp SOURCE DESTINATION`, which set up files under /etc. */
static bool copy_configuration(struct setup *setup, const struct strings *words, struct error *err)
{
    if (words->count < 3)
        return true;

    const char *from = words->items[words->count - 2], *to = words->items[words->count - 1];
    const struct node *file = tree_resolve(setup->tree, from);
    if (!file || file->type != NODE_FILE || !text_starts_with(from, "/usr/") ||
        !text_starts_with(to, "/etc/"))
        return true;
    return add_new(setup, to, *file, err);
}

/* `ln -s TARGET LINK` */
static bool make_link(struct setup *setup, const struct strings *words, struct error *err)
{
    if (words->count < 4 || words->items[1][0] != '-' || !strchr(words->items[1], 's'))
        return true;

    const char *target = words->items[words->count - 2], *link = words->items[words->count - 1];
    if (!is_known_path(link) || strstr(link, ".dpkg-")) /* a name that is about to be changed */
        return true;
    const char *reached = *target == '/'
                              ? target
                              : arena_printf(setup->tree->arena, "%.*s/%s",
                                             (int)(strrchr(link, '/') - link), link, target);
    return !tree_resolve(setup->tree, reached) || add_new(setup, link, link_to(setup, target), err);
}

/* `php_invoke enmod VERSION ALL MODULE`: every one of Debian's PHP extensions is enabled so. */
static bool enable_php_module(struct setup *setup, const struct strings *words, struct error *err)
{
    struct arena *arena = setup->tree->arena;
    struct bytes text = {0};

    if (words->count != 5 || !text_equal(words->items[1], "enmod"))
        return true;
    const char *top = arena_printf(arena, "/etc/php/%s", words->items[2]);
    const char *path = arena_printf(arena, "%s/mods-available/%s.ini", top, words->items[4]);
    const struct node *file = tree_resolve(setup->tree, path);
    if (!file || file->type != NODE_FILE)
        return true;
    if (!content_read(arena, file, MIB, &text, err))
        return false;

    const char *stated = strstr(text.data, "priority=");
    long priority = stated ? strtol(strchr(stated, '=') + 1, NULL, 10) : 20;
    for (struct node *server = node_children(file->parent->parent); server; server = server->next) {
        const char *folder = tree_join(arena, server->path, "conf.d");
        if (tree_find(setup->tree, folder) &&
            !add_new(setup, arena_printf(arena, "%s/%02ld-%s", folder, priority, file->name),
                     link_to(setup, path), err))
            return false;
    }
    return true;
}

static const struct {
    const char *name;
    bool (*apply)(struct setup *setup, const struct strings *words, struct error *err);
} understood[] = {
    {"update-alternatives", update_alternatives},
    {"ucf", copy_configuration},
    {"cp", copy_configuration},
    {"ln", make_link},
    {"php_invoke", enable_php_module},
};

static bool is_call_of(const struct script_command *command, const char *program)
{
    return text_equal(tree_last_name(command->words.items[0]), program);
}

static bool read_postinst(struct setup *setup, const struct package_file *package,
                          struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    const char *text = NULL;

    if (!package_control_text(&arena, package, "postinst", &text, err))
        return false;

    struct script_commands commands = script_read(&arena, text, "configure");
    setup->origin = package->origin;
    LIST_EACH (command, &commands)
        for (size_t i = 0; i < COUNT_OF(understood); i++)
            if (is_call_of(command, understood[i].name) &&
                !understood[i].apply(setup, &command->words, err))
                return error_wrap(err, "setting up package %s", text_printable(package->name).s);
    return true;
}

static bool select_alternative(struct setup *setup, const struct alternative *alternative,
                               struct error *err)
{
    setup->origin = alternative->origin;
    LIST_EACH (choice, &alternative->choices) {
        const char *selector = tree_join(setup->tree->arena, "/etc/alternatives", choice->name);

        if (is_known_path(selector) && tree_resolve(setup->tree, choice->target) &&
            (!add_new(setup, selector, link_to(setup, choice->target), err) ||
             !add_new(setup, choice->link, link_to(setup, selector), err)))
            return false;
    }
    return true;
}

bool maintainer_apply(struct tree *tree, const struct package_files *packages, struct error *err)
{
    struct setup setup = {.tree = tree};
    struct map best = {0};

    LIST_EACH (package, packages)
        if (!read_postinst(&setup, package, err))
            return false;

    /* The highest priority wins, and of equal ones the first. */
    LIST_EACH (alternative, &setup.alternatives) {
        const struct alternative *rival = map_get(&best, alternative->choices.items[0].name);
        if (!rival || alternative->priority > rival->priority)
            map_put(tree->arena, &best, alternative->choices.items[0].name, alternative);
    }
    LIST_EACH (alternative, &setup.alternatives)
        if (map_get(&best, alternative->choices.items[0].name) == alternative &&
            !select_alternative(&setup, alternative, err))
            return false;
    return true;
}

bool maintainer_diverts(const char *preinst, const char *path)
{
    AUTO_ARENA struct arena arena = {0};
    struct script_commands commands = script_read(&arena, preinst, "install");

    LIST_EACH (command, &commands)
        if (is_call_of(command, "dpkg-divert") && !strings_contain(&command->words, "--remove") &&
            strings_contain(&command->words, path))
            return true;
    return false;
}
