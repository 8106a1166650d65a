/* The files that programs take for granted, and that a Debian system gets while it is installed. */
#include <string.h>

#include "base/text.h"
#include "builder/debian/archive.h"
#include "builder/root/assembly.h"
#include "builder/root/keystore.h"
#include "builder/tree/content.h"

/* Far above any list of accounts or certificate file. */
#define TEXT_SIZE_MAX (16 * MIB)

#define CERTIFICATES "/usr/share/ca-certificates"
#define BUNDLE "/etc/ssl/certs/ca-certificates.crt"

/* In the kit. The fixed files replace a base's, which describe the machine that built it. */
#define KIT_FIXED "root/etc/"
#define KIT_ACCOUNTS "root/accounts/"
#define KIT_LINKS "root/links"

static bool add_text(struct assembly *assembly, const char *path, const char *text,
                     const char *purpose, unsigned rules, struct error *err)
{
    const struct origin *origin = origin_new(assembly->arena, ORIGIN_GENERATED, purpose);
    struct node file = node_file(bytes_of_text(text), 0644, origin);

    return tree_add(assembly->tree, path, &file, rules, err);
}

static bool append_lines(struct buffer *out, const struct node *file, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    struct bytes text = {0};

    if (!file || file->type != NODE_FILE)
        return true;
    if (!content_read(&arena, file, TEXT_SIZE_MAX, &text, err))
        return false;
    buffer_append_text(out, text.data);
    if (out->size > 0 && out->data[out->size - 1] != '\n')
        buffer_append_text(out, "\n");
    return true;
}

static bool lists_application(struct arena *arena, const char *accounts)
{
    struct strings lines = strings_split(arena, accounts, "\n");

    LIST_EACH (line, &lines) {
        const char *password = strchr(*line, ':'),
                   *id = password ? strchr(password + 1, ':') : NULL;
        if (id && text_starts_with(id, ":1000:"))
            return true;
    }
    return false;
}

/* The last line of the kit's list is the application's, which alone is added to a root's own. */
static bool add_account(struct assembly *assembly, const struct kit *kit, const char *name,
                        struct error *err)
{
    AUTO_BUFFER struct buffer text = {0};
    struct arena *arena = assembly->arena;
    const char *path = tree_join(arena, "/etc", name);
    struct strings lines = {0};

    if (!kit_lines(arena, kit, arena_printf(arena, KIT_ACCOUNTS "%s", name), &lines, err) ||
        !append_lines(&text, tree_resolve(assembly->tree, path), err))
        return false;
    if (lines.count == 0 || lists_application(arena, buffer_text(&text)))
        return true;
    for (size_t i = text.size ? lines.count - 1 : 0; i < lines.count; i++)
        buffer_printf(&text, "%s\n", lines.items[i]);
    return add_text(assembly, path, arena_text(arena, text.data), "accounts",
                    TREE_REPLACE | TREE_FOLLOW, err);
}

/* Copies PATH from a package of the tools, unless the root has something there. */
static bool borrow(struct assembly *assembly, const char *name, const char *path, struct error *err)
{
    struct build *build = assembly->build;
    const struct lock_set *tools = lock_find_set(build->lock, TOOLS_SET);
    const struct lock_package *locked = tools ? lock_find_package(tools, name) : NULL;
    struct tree *shipped = tree_new(build->arena);

    if (!locked)
        return error_set(err, ERROR_INVALID, "the lock's tools lack the package %s", name);

    struct package_file package = package_in_store(build->arena, build->store, locked);
    if (!debian_fetch_packages(build->store, build->lock, tools, err) ||
        !packages_unpack(build->arena, build->cache, &(struct package_files){&package, 1, 1},
                         err) ||
        !tree_graft(shipped, "/", package.files, NULL, 0, err))
        return false;

    const struct node *wanted = tree_resolve(shipped, path);
    const char *purpose = arena_printf(build->arena, "copy from %s %s", name, locked->version);
    return !wanted || tree_graft(assembly->tree, path, wanted,
                                 origin_new(build->arena, ORIGIN_GENERATED, purpose),
                                 TREE_KEEP | TREE_FOLLOW, err);
}

static bool has_grant(const struct spec *spec, enum spec_grant_kind kind, const char *variable)
{
    LIST_EACH (grant, &spec->grants)
        if (grant->kind == kind && text_equal(grant->variable, variable))
            return true;
    return false;
}

/* The zone that TZ names, or all zones if a launch may choose; NULL if none is needed. */
static const char *zones_needed(const struct assembly *assembly)
{
    const char *zone = sources_variable(assembly->root, "TZ");

    if (has_grant(assembly->spec, SPEC_GRANT_ENV, "TZ"))
        return ZONES_FOLDER;
    if (zone && *zone == ':')
        zone++;
    return zone && *zone && !strchr(zone, '.') ? tree_join(assembly->arena, ZONES_FOLDER, zone)
                                               : NULL;
}

/* Its ctypes.util.find_library() asks `ldconfig -p`, and without that finds nothing. */
static bool has_python(const struct assembly *assembly)
{
    LIST_EACH (package, &assembly->packages)
        if (text_starts_with(package->name, "libpython3") || text_equal(package->name, "pypy3"))
            return true;
    return false;
}

/* Debian takes these packages for granted, so nothing depends on them. */
static bool borrow_data(struct assembly *assembly, struct error *err)
{
    const char *zones = zones_needed(assembly);
    bool is_complete = lock_rules(assembly->build->lock)->completes_the_installation;
    bool needs_certificates =
        has_grant(assembly->spec, SPEC_GRANT_EGRESS, NULL) && !tree_resolve(assembly->tree, BUNDLE);
    const struct {
        bool is_needed;
        const char *package, *path;
    } loans[] = {
        {sources_have_package(assembly, "libc6"), "libc-bin", "/usr/lib/locale/C.utf8"},
        {sources_have_package(assembly, "libtinfo6"), "ncurses-base", "/usr/share/terminfo"},
        {is_complete && has_python(assembly), "libc-bin", "/usr/sbin/ldconfig"},
        {zones != NULL, "tzdata", zones},
        {needs_certificates, "ca-certificates", CERTIFICATES},
    };

    for (size_t i = 0; i < COUNT_OF(loans); i++)
        if (loans[i].is_needed && !borrow(assembly, loans[i].package, loans[i].path, err))
            return false;
    return true;
}

/*
 * What update-ca-certificates would write. A base's own bundle stays unless there is more to add.
 */
static bool add_bundle(struct assembly *assembly, struct error *err)
{
    static const char *const folders[] = {CERTIFICATES, "/usr/local/share/ca-certificates"};
    AUTO_BUFFER struct buffer bundle = {0};
    const struct node *old = tree_resolve(assembly->tree, BUNDLE);

    if (!append_lines(&bundle, old, err))
        return false;
    size_t old_size = bundle.size;
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        const struct node *folder = tree_resolve(assembly->tree, folders[i]);
        if (!folder)
            continue;
        TREE_EACH (node, folder)
            if (text_ends_with(node->name, ".crt") && !(old && node->origin->kind == ORIGIN_BASE) &&
                !append_lines(&bundle, node, err))
                return false;
    }
    return bundle.size == old_size ||
           add_text(assembly, BUNDLE, arena_text(assembly->arena, buffer_text(&bundle)),
                    "certificates", LAY_RULES, err);
}

static bool add_keystore(struct assembly *assembly, struct error *err)
{
    AUTO_BUFFER struct buffer bundle = {0};

    if (!sources_have_package(assembly, "ca-certificates-java"))
        return true;
    if (!append_lines(&bundle, tree_resolve(assembly->tree, BUNDLE), err))
        return false;

    struct node file = node_file(keystore_from_bundle(assembly->arena, buffer_text(&bundle)), 0644,
                                 origin_new(assembly->arena, ORIGIN_GENERATED, "certificates"));
    return tree_add(assembly->tree, KEYSTORE_PATH, &file, LAY_RULES, err);
}

static bool add_fixed_files(struct assembly *assembly, const struct kit *kit, struct error *err)
{
    struct strings accounts = kit_names(assembly->arena, kit, KIT_ACCOUNTS, "");

    LIST_EACH (file, &kit->files)
        if (text_starts_with(file->name, KIT_FIXED) &&
            !add_text(assembly, strchr(file->name, '/'), file->content.data, "name service",
                      LAY_RULES, err))
            return false;
    LIST_EACH (name, &accounts)
        if (!add_account(assembly, kit, *name, err))
            return false;
    return true;
}

static bool add_links(struct assembly *assembly, const struct strings *lines, struct error *err)
{
    const struct origin *origin = origin_new(assembly->arena, ORIGIN_GENERATED, "customary links");

    LIST_EACH (line, lines) {
        struct strings words = strings_split(assembly->arena, *line, " ");

        if (words.count != 2)
            return error_set(err, ERROR_INVALID, "the kit's " KIT_LINKS " has the line \"%s\"",
                             text_printable(*line).s);
        struct node link = node_link(words.items[1], origin);
        if ((text_starts_with(link.target, "/proc/") ||
             tree_resolve(assembly->tree, link.target)) &&
            !tree_add(assembly->tree, words.items[0], &link, TREE_KEEP | TREE_FOLLOW, err))
            return false;
    }
    return true;
}

bool system_files_add(struct assembly *assembly, struct error *err)
{
    struct kit kit = *assembly->build->kit;
    struct strings links = {0};

    return (lock_rules(assembly->build->lock)->has_root_files_in_kit ||
            kit_first_root(assembly->arena, &kit, err)) &&
           kit_lines(assembly->arena, &kit, KIT_LINKS, &links, err) &&
           add_fixed_files(assembly, &kit, err) && borrow_data(assembly, err) &&
           add_bundle(assembly, err) && add_keystore(assembly, err) &&
           add_links(assembly, &links, err);
}
