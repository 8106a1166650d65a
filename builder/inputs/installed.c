/* Which libraries pip and npm installed, by the files that they left. */
#include "builder/inputs/installed.h"

#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "builder/inputs/purl.h"
#include "builder/inputs/wheel.h"
#include "builder/tree/content.h"
#include "spec/pins/requirements.h"

#define WHEEL_RECORD ".dist-info"
#define MANIFEST_SIZE_MAX MIB /* a package.json has a few KiB, unless it holds its README */

static void add(struct build *build, struct library library, const struct lock_file *file)
{
    library.digest = &file->digest;
    *list_push(build->arena, &build->libraries) = library;
}

bool installed_is_site(const struct node *folder)
{
    return text_equal(folder->name, "dist-packages") || text_equal(folder->name, "site-packages");
}

/* From project to version. A wheel may carry others' records too, but in a folder of its own. */
static struct map installed_versions(struct arena *arena, const struct tree *made,
                                     struct strings *projects)
{
    struct map versions = {0};

    TREE_EACH (node, made->top) {
        if (!text_ends_with(node->name, WHEEL_RECORD) || !installed_is_site(node->parent))
            continue;
        char *name = arena_copy(arena, node->name, strlen(node->name) - strlen(WHEEL_RECORD));
        char *dash = strrchr(name, '-');
        if (dash)
            *dash = '\0';
        const char *project = requirement_normal_name(arena, name);
        if (!map_put(arena, &versions, project, dash ? dash + 1 : ""))
            *list_push(arena, projects) = project;
    }
    return versions;
}

void installed_list_wheels(struct build *build, const struct lock_input *input,
                           const struct tree *made)
{
    AUTO_ARENA struct arena arena = {0};
    struct strings projects = {0};
    struct map versions = installed_versions(&arena, made, &projects), chosen = {0};
    struct wheel_name name;

    /* Markers may choose among versions. A lone wheel's record need not spell its version alike. */
    LIST_EACH (file, &input->files) {
        if (!wheel_parse_name(&arena, file->name, &name))
            continue;
        const char *version = map_get(&versions, name.project);
        if (version &&
            (!map_get(&chosen, name.project) || wheel_same_version(version, name.version)))
            map_put(&arena, &chosen, name.project, file);
    }
    LIST_EACH (file, &input->files)
        if (!lock_rules(build->lock)->inventories_what_is_installed ||
            (wheel_parse_name(&arena, file->name, &name) &&
             map_get(&chosen, name.project) == file && !name.is_source))
            add(build, library_of_wheel(build->arena, file->name), file);

    /* What was built says its version only in its record, and the project itself has no pin. */
    LIST_EACH (project, &projects) {
        const struct lock_file *file = map_get(&chosen, *project);

        if (!lock_rules(build->lock)->inventories_what_is_installed ||
            (file && text_ends_with(file->name, ".whl")))
            continue;
        struct library library = library_of_wheel(
            build->arena, wheel_name_of_source(&arena, *project, map_get(&versions, *project), ""));
        library.digest = file ? &file->digest : NULL;
        *list_push(build->arena, &build->libraries) = library;
    }
}

/* The name by which Node finds the folder NODE, "a" or "@scope/a"; NULL if it is no package's. */
static const char *package_name(const struct node *node)
{
    const struct node *modules = node->parent;

    if (modules->parent && modules->name[0] == '@')
        modules = modules->parent;
    if (node->type != NODE_FOLDER || strchr(".@", node->name[0]) || !modules->parent ||
        !text_equal(modules->name, "node_modules"))
        return NULL;
    /* Those in a package's tests or examples are not installed. */
    return !strstr(modules->parent->path, "/node_modules") || package_name(modules->parent)
               ? node_path_from(node, modules)
               : NULL;
}

/* One whose package.json can't be understood is still listed, by its folder. */
static bool add_bundled(struct arena *arena, const struct tree *made, const struct node *folder,
                        struct libraries *libraries, struct error *err)
{
    AUTO_ARENA struct arena scratch = {0};
    const struct node *file = tree_find(made, tree_join(&scratch, folder->path, "package.json"));
    const cJSON *manifest = NULL;
    struct error ignored;
    struct bytes text;

    if (file && file->type == NODE_FILE && file->size <= MANIFEST_SIZE_MAX) {
        if (!content_read(&scratch, file, MANIFEST_SIZE_MAX, &text, err))
            return false;
        if (!json_parse(&scratch, text, &manifest, &ignored))
            manifest = NULL;
    }
    const char *name = json_text(manifest, "name"), *version = json_text(manifest, "version");
    *list_push(arena, libraries) =
        library_of_package(arena, arena_text(arena, name ? name : package_name(folder)),
                           arena_text(arena, version ? version : ""));
    return true;
}

static const char *folder_of(struct arena *arena, const struct lock_file *tarball)
{
    return arena_printf(arena, "/%.*s", (int)strcspn(tarball->name, " "), tarball->name);
}

bool installed_list_bundled(struct arena *arena, const struct lock_input *input,
                            const struct tree *made, struct libraries *libraries, struct error *err)
{
    AUTO_ARENA struct arena scratch = {0};
    struct map pinned = {0};

    LIST_EACH (file, &input->files)
        map_put(&scratch, &pinned, folder_of(&scratch, file), file);
    TREE_EACH (node, made->top)
        if (package_name(node) && !map_get(&pinned, node->path) &&
            !add_bundled(arena, made, node, libraries, err))
            return false;
    return true;
}

bool installed_list_packages(struct build *build, const struct lock_input *input,
                             const struct tree *made, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    bool lists_pins = !lock_rules(build->lock)->inventories_what_is_installed;

    LIST_EACH (file, &input->files)
        if (lists_pins || tree_find(made, folder_of(&arena, file)))
            add(build, library_of_tarball(build->arena, file->name), file);
    return lists_pins || installed_list_bundled(build->arena, input, made, &build->libraries, err);
}
