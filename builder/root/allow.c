/*
 * Shells, package managers and interpreters, known by their names. This keeps an image honest about
 * what it holds; it is no defence against a program that was renamed.
 */
#include <string.h>

#include "base/text.h"
#include "builder/root/assembly.h"

/* A name may be followed by a version, as in pip3.13. */
#define SHELLS \
    " ash bash busybox csh dash elvish fish ksh mksh nu posh pwsh sh tcsh toybox yash zsh "
#define PACKAGE_MANAGERS \
    " apk apt apt-get aptitude bundle bundler cargo composer conda corepack cpan cpanm dnf dpkg " \
    "gem luarocks mamba microdnf micromamba npm npx opkg pacman pip pipx pnpm rpm uv yarn " \
    "yarnpkg yum zypper "
#define INTERPRETERS \
    " awk bun deno erl escript expect gawk guile java julia lua luajit mawk node nodejs ocamlrun " \
    "perl php pypy python qjs R racket Rscript ruby sbcl swipl tclsh "

/* Debian makes Ruby, Perl and Node.js depend on these, and they run without them. */
#define BUNDLED_MANAGERS " bundle bundler corepack cpan gem "

/* How many offenders one message names. */
#define NAMED_MAX 4

static bool is_among(const char *name, const char *names)
{
    char word[TREE_NAME_MAX + 3] = " ";
    size_t length = strcspn(name, "0123456789 ");
    const char *version = name + length;

    /* A version runs up to a dash, as in perl5.40-x86_64-linux-gnu, but python3-config is no
     * Python. */
    const char *rest = version + strspn(version, "0123456789.");
    if (*rest && !text_starts_with(rest, "-x86_64"))
        return false;
    memcpy(mempcpy(word + 1, name, length), " ", 2);
    return strstr(names, word) != NULL;
}

/* The file that NODE runs, or NULL if it is no program. */
static const struct node *program_at(const struct tree *tree, const struct node *node)
{
    const struct node *file = node->type == NODE_LINK ? tree_resolve(tree, node->path) : node;

    if (!file || file->type != NODE_FILE || !(file->mode & 0111))
        return NULL;

    /* Elsewhere, only the spec's own files count: packages keep hooks under such names. */
    bool is_on_a_path =
        text_equal(node->parent->name, "bin") || text_equal(node->parent->name, "sbin");
    return is_on_a_path || origin_rank(node->origin) > origin_rank(&(struct origin){ORIGIN_NPM, ""})
               ? file
               : NULL;
}

static bool is_unasked_extra(const struct assembly *assembly, const struct node *node)
{
    const char *package = node->origin->name;

    return node->origin->kind == ORIGIN_PACKAGE && is_among(node->name, BUNDLED_MANAGERS) &&
           !strings_contain(&assembly->spec->allow, "package-manager") &&
           !(strings_contain(&assembly->spec->packages, package) && strstr(package, node->name));
}

/* "package dash, which ucf needs, which php-common needs" */
static void describe_source(const struct assembly *assembly, const struct origin *origin,
                            struct buffer *out)
{
    const struct lock_set *set = lock_find_set(assembly->build->lock, LOCK_SET_ROOT);
    const char *name = origin->kind == ORIGIN_PACKAGE ? origin->name : NULL;

    buffer_append_text(out, origin_describe(assembly->arena, origin));
    for (size_t links = 0; name && set && links < set->members.count; links++) {
        const char *needed_by = NULL;

        LIST_EACH (member, &set->members)
            if (text_equal(member->package->name, name))
                needed_by = member->needed_by;
        name = needed_by;
        if (name)
            buffer_printf(out, ", which %s needs", name);
    }
}

static bool check_allowed(const struct assembly *assembly, const struct strings *found,
                          const char *word, const char *what, struct error *err)
{
    AUTO_BUFFER struct buffer list = {0};

    if (found->count == 0 || strings_contain(&assembly->spec->allow, word))
        return true;
    for (size_t i = 0; i < SMALLER(found->count, NAMED_MAX); i++) {
        buffer_printf(&list, "\n%s, from ", text_printable(found->items[i]).s);
        describe_source(assembly, tree_find(assembly->tree, found->items[i])->origin, &list);
    }
    if (found->count > NAMED_MAX)
        buffer_printf(&list, "\nand %zu more", found->count - NAMED_MAX);
    error_set(err, ERROR_INVALID, "the root holds %s, which the spec does not allow:%s", what,
              buffer_text(&list));
    return error_help(err, "add those paths to `remove`, or add %s to `allow`", word);
}

bool allow_enforce(struct assembly *assembly, struct error *err)
{
    struct root *root = assembly->root;
    const struct {
        const char *names;
        struct strings *found;
    } kinds[] = {{SHELLS, &root->shells},
                 {PACKAGE_MANAGERS, &root->package_managers},
                 {INTERPRETERS, &root->interpreters}};

    TREE_EACH (node, assembly->tree->top)
        if (program_at(assembly->tree, node) && is_unasked_extra(assembly, node))
            tree_remove(assembly->tree, node);
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        TREE_EACH (node, assembly->tree->top) {
            const struct node *file = program_at(assembly->tree, node);
            if (file && is_among(node->name, kinds[i].names))
                *list_push(assembly->arena, kinds[i].found) = file->path;
        }
        strings_sort_unique(kinds[i].found);
    }
    return check_allowed(assembly, &root->shells, "shell", "a shell", err) &&
           check_allowed(assembly, &root->package_managers, "package-manager", "a package manager",
                         err);
}
