/* The packages of a base image. Whoever made the image wrote these records. */
#include "builder/image/base_packages.h"

#include <string.h>

#include "base/text.h"
#include "builder/debian/control.h"
#include "builder/tree/content.h"

/* For all records together, as one file may have many names. A desktop's take a tenth of it. */
#define RECORDS_SIZE_MAX (256 * MIB)
#define OS_RELEASE_SIZE_MAX (64 * KIB)
#define DISTRO_WORD_MAX 64
#define DISTRO_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

#define DPKG_FOLDER "/var/lib/dpkg"
#define DPKG_SUMS ".md5sums"

struct base_survey {
    struct arena *arena;
    const struct tree *base, *root;
    struct inventory *inventory;
    struct distro distro;
    struct map listed; /* by purl */
    uint64_t room;
};

/* What is absent, or is no file, is empty. */
static bool read_record(struct base_survey *survey, struct arena *arena, const char *path,
                        struct bytes *out, struct error *err)
{
    const struct node *file = tree_resolve(survey->base, path);

    *out = bytes_of_text("");
    if (!file || file->type != NODE_FILE)
        return true;
    if (file->size > survey->room)
        return error_set(err, ERROR_INVALID, "the records of packages take more than %s",
                         units_size(RECORDS_SIZE_MAX).s);
    survey->room -= file->size;
    return content_read(arena, file, file->size, out, err);
}

/* The value that a line of os-release gives to PREFIX, which ends in "=". NULL if none does. */
static const char *release_field(struct arena *arena, const struct strings *lines,
                                 const char *prefix)
{
    LIST_EACH (line, lines) {
        if (!text_starts_with(*line, prefix))
            continue;
        const char *value = *line + strlen(prefix) + strspn(*line + strlen(prefix), "\"'");
        size_t length = strspn(value, DISTRO_CHARACTERS);
        return length > 0 && length <= DISTRO_WORD_MAX ? arena_copy(arena, value, length) : NULL;
    }
    return NULL;
}

static bool read_distro(struct base_survey *survey, struct error *err)
{
    AUTO_ARENA struct arena scratch = {0};
    const struct node *file = tree_resolve(survey->base, "/etc/os-release");
    struct bytes text;

    file = file ? file : tree_resolve(survey->base, "/usr/lib/os-release");
    if (!file || file->type != NODE_FILE || file->size > OS_RELEASE_SIZE_MAX)
        return true;
    if (!content_read(&scratch, file, OS_RELEASE_SIZE_MAX, &text, err))
        return false;

    struct strings lines = strings_split(&scratch, text.data, "\n");
    const char *version = release_field(survey->arena, &lines, "VERSION_ID=");
    survey->distro = (struct distro){
        release_field(survey->arena, &lines, "ID="),
        version ? version : release_field(survey->arena, &lines, "VERSION_CODENAME=")};
    return true;
}

/* A package that never had a file counts as shipped, since nothing shows otherwise. */
static bool is_shipped(const struct base_survey *survey, const struct strings *paths)
{
    bool had_files = false;

    LIST_EACH (path, paths) {
        const struct node *file = survey->root ? tree_resolve_parent(survey->base, *path) : NULL;
        if (!file || file->type == NODE_FOLDER)
            continue;
        const struct node *now = tree_resolve_parent(survey->root, file->path);
        if (now && now->origin->kind == ORIGIN_BASE)
            return true;
        had_files = true;
    }
    return !had_files;
}

static void add(struct base_survey *survey, const struct distro_package *package,
                const char *licence)
{
    struct arena *arena = survey->arena;

    if (!survey->distro.name)
        survey->distro.name = text_equal(package->type, "apk") ? "alpine" : "debian";

    const char *purl = purl_of_package(arena, &survey->distro, package);
    if (map_put(arena, &survey->listed, purl, purl))
        return;

    struct inventory_part *part = list_push(arena, &survey->inventory->parts);
    *part = (struct inventory_part){
        .kind = INVENTORY_BASE_PACKAGE,
        .name = arena_text(arena, package->name),
        .version = arena_text(arena, package->version),
        .purl = purl,
        .source = {arena_text(arena, package->source), arena_text(arena, package->source_version)},
    };
    if (licence && licence[0])
        *list_push(arena, &part->licences) = arena_text(arena, licence);
}

/* dpkg lists paths. Images that are made without it keep only lines of "SUM  PATH". */
static bool read_dpkg_paths(struct base_survey *survey, struct arena *arena, const char *record,
                            const struct distro_package *package, struct strings *paths_out,
                            struct error *err)
{
    const char *const lists[] = {
        arena_printf(arena, DPKG_FOLDER "/info/%s:%s.list", package->name, package->architecture),
        arena_printf(arena, DPKG_FOLDER "/info/%s.list", package->name),
        arena_printf(arena, "%s" DPKG_SUMS, record),
    };
    struct bytes text = {0};

    for (size_t i = 0; i < COUNT_OF(lists) && text.size == 0; i++)
        if (!read_record(survey, arena, lists[i], &text, err))
            return false;
    *paths_out = strings_split(arena, text.data, "\n");
    LIST_EACH (path, paths_out) {
        const char *gap = strstr(*path, "  ");
        if (**path != '/' && gap)
            *path = arena_printf(arena, "/%s", gap + strlen("  "));
    }
    return true;
}

static bool take_dpkg_stanza(struct base_survey *survey, const char *record, struct bytes *text,
                             struct error *err)
{
    enum { NAME, VERSION, ARCHITECTURE, SOURCE, STATUS, FIELDS };
    static const char *const names[FIELDS] = {"Package", "Version", "Architecture", "Source",
                                              "Status"};
    AUTO_ARENA struct arena arena = {0};
    struct bytes values[FIELDS];
    const char *fields[FIELDS];
    struct strings paths;

    if (!control_take_stanza(text, names, values, FIELDS, err))
        return false;
    for (size_t i = 0; i < FIELDS; i++)
        fields[i] = values[i].data ? arena_copy(&arena, values[i].data, values[i].size) : "";
    if (!fields[NAME][0] || text_ends_with(fields[STATUS], " not-installed") ||
        text_ends_with(fields[STATUS], " config-files"))
        return true;
    if (!fields[VERSION][0])
        return error_set(err, ERROR_INVALID, "%s has no version", text_printable(fields[NAME]).s);

    struct strings source = strings_split(&arena, fields[SOURCE], " ()"); /* "NAME (VERSION)" */
    struct distro_package package = {
        .type = "deb",
        .name = fields[NAME],
        .version = fields[VERSION],
        .architecture = fields[ARCHITECTURE],
        .source = source.count > 0 ? source.items[0] : fields[NAME],
        .source_version = source.count > 1 ? source.items[1] : fields[VERSION],
    };
    if (!read_dpkg_paths(survey, &arena, record, &package, &paths, err))
        return false;
    if (is_shipped(survey, &paths))
        add(survey, &package, NULL);
    return true;
}

/* Each line is a letter, a colon and a value. F names a folder, and R a file in the last one. */
static bool take_apk_stanza(struct base_survey *survey, const char *record, struct bytes *text,
                            struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    const char *end = memmem(text->data, text->size, "\n\n", 2);
    size_t size = end ? (size_t)(end - text->data) + 2 : text->size;
    struct strings lines = strings_split(&arena, arena_copy(&arena, text->data, size), "\n");
    const char *fields[UINT8_MAX + 1] = {['A'] = "", ['F'] = ""};
    struct strings paths = {0};

    (void)record;
    *text = (struct bytes){text->data + size, text->size - size};
    LIST_EACH (line, &lines) {
        if ((*line)[1] != ':')
            return error_set(err, ERROR_INVALID, "\"%s\" is not a field", text_printable(*line).s);
        fields[(uint8_t)**line] = *line + 2;
        if (**line == 'R' && survey->root)
            *list_push(&arena, &paths) =
                arena_printf(&arena, "/%.*s/%s", TREE_PATH_MAX, fields['F'], fields['R']);
    }
    if (fields['P'] && !fields['V'])
        return error_set(err, ERROR_INVALID, "%s has no version", text_printable(fields['P']).s);
    if (fields['P'] && is_shipped(survey, &paths))
        add(survey,
            &(struct distro_package){"apk", fields['P'], fields['V'], fields['A'],
                                     fields['o'] ? fields['o'] : fields['P'], fields['V']},
            fields['L']);
    return true;
}

typedef bool stanza_taker(struct base_survey *survey, const char *record, struct bytes *text,
                          struct error *err);

static bool read_stanzas(struct base_survey *survey, const char *record, stanza_taker *take,
                         struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    struct bytes text;
    bool is_fine = read_record(survey, &arena, record, &text, err);

    while (is_fine && text.size > 0)
        is_fine = take(survey, record, &text, err);
    if (is_fine)
        return true;
    if (err->kind == ERROR_INVALID)
        error_record_help(err,
                          "the inventory lists the base's packages from it; mend it in that image");
    return error_wrap(err, "the base's %s", text_printable(record).s);
}

static bool read_all(struct base_survey *survey, struct error *err)
{
    const struct node *folder = tree_resolve(survey->base, DPKG_FOLDER "/status.d");

    for (const struct node *node = folder ? node_children(folder) : NULL; node; node = node->next)
        if (!text_ends_with(node->name, DPKG_SUMS) &&
            !read_stanzas(survey, node->path, take_dpkg_stanza, err))
            return false;
    return read_stanzas(survey, DPKG_FOLDER "/status", take_dpkg_stanza, err) &&
           read_stanzas(survey, "/lib/apk/db/installed", take_apk_stanza, err) &&
           read_stanzas(survey, "/usr/lib/apk/db/installed", take_apk_stanza, err);
}

static bool has_rpm_records(const struct tree *base)
{
    static const char *const folders[] = {"/var/lib/rpm", "/usr/lib/sysimage/rpm"};

    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        const struct node *folder = tree_resolve(base, folders[i]);
        if (folder && node_children(folder))
            return true;
    }
    return false;
}

bool base_packages_list(struct arena *arena, const struct tree *base, const struct tree *root,
                        struct inventory *inventory, struct error *err)
{
    struct base_survey survey = {arena, base, root, inventory, .room = RECORDS_SIZE_MAX};
    size_t count = inventory->parts.count;

    LIST_EACH (part, &inventory->parts)
        if (part->purl)
            map_put(arena, &survey.listed, part->purl, part->purl);
    if (!read_distro(&survey, err) || !read_all(&survey, err))
        return false;
    if (inventory->parts.count == count && !has_rpm_records(base))
        return true;
    if (!survey.distro.name)
        survey.distro.name = "rpm";
    if (!text_equal(distro_label(arena, &survey.distro), distro_label(arena, &inventory->distro))) {
        inventory->other_distro = inventory->distro;
        inventory->distro = survey.distro;
    }
    return true;
}
