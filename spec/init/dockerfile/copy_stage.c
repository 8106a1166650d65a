/* COPY --from: traces a path of another stage back to where it came from. */
#include "spec/init/dockerfile/translator.h"
#include "spec/project/glob.h"

#define REASON_INSTALLED "hutch installs the locked packages in the image itself"

/* Where a file at the copy's source goes. */
static const char *file_target(struct arena *arena, const struct import *copy)
{
    return copy->is_into_folder ? guest_path(arena, copy->target, basename(copy->source))
                                : copy->target;
}

void copy_from_image(struct translator *translator, const char *image, struct import copy)
{
    struct arena *arena = translator->arena;
    struct stage *stage = translator->stage;
    const char *name = basename(copy.source);

    /* Without the image, only the name can tell a file from a folder. */
    bool is_file = !stage_has_folder(translator, &(struct stage){0}, copy.source) &&
                   (strchr(name, '.') || text_ends_with(path_parent(arena, copy.source), "bin") ||
                    text_ends_with(copy.target, "bin"));

    if (word_is_among(name, "uv uvx") || text_equal(image_facts(arena, image).family, "uv")) {
        translator_pass_over(translator, "uv", REASON_INSTALLER);
    } else if (word_is_among(copy.source, "/etc/passwd /etc/group /etc/shadow")) {
        translator_pass_over(translator, copy.source, REASON_USER);
    } else if (path_is_within(copy.source, "/etc/ssl")) {
        outline_add(translator->outline, &stage->packages, "ca-certificates");
    } else if (text_equal(copy.source, "/usr/share/zoneinfo")) {
        outline_add(translator->outline, &stage->packages, "tzdata");
    } else if (!image || strpbrk(copy.source, "*?[") ||
               (!strpbrk(image, ":/") && !copy.stage && translator->stages.count > 1)) {
        translator_mark(translator, NULL, "init can't tell where %s comes from", copy.source);
    } else if (translator_may_disclose(translator, image)) {
        const char *to = is_file ? file_target(arena, &copy) : copy.target;
        if (copy.is_into_folder)
            translator_note(translator, "took %s of %s for a %s", copy.source, image,
                            is_file ? "file" : "folder");
        files_place(translator, &stage->files,
                    (struct spec_file){.source = SOURCE_IMAGE,
                                       .image = image_spelling(arena, image),
                                       .from = copy.source,
                                       .to = to});
    }
}

/* Takes over what pip installed in or around the source. True if the source is nothing else. */
static bool adopt_python(struct translator *translator, const struct import *copy)
{
    const char *source = copy->source;
    bool is_all =
        !files_local_path(translator, &copy->stage->files, source, false) &&
        (path_is_pythons(translator, source) || path_is_within(source, "/usr/local/lib") ||
         word_is_among(source, "/usr/local /usr/local/bin") ||
         (text_starts_with(source, "/usr/local/bin/") && !stage_owns(copy->stage, source)) ||
         strstr(basename(source), "requirements"));
    bool is_part = false;

    if (!python_is_needed(&copy->stage->python))
        return false;
    for (size_t i = translator->python_places.count; i > 0; i--) {
        const char *place = translator->python_places.items[i - 1];
        if (!path_is_within(place, source))
            continue;
        is_part = true;
        place = path_moved(translator->arena, place, source, copy->target);
        if (path_is_pythons(translator, place) || text_starts_with(place, "/usr") ||
            translator->python_places.count > STAGE_ITEMS_MAX)
            continue;
        *list_push(translator->arena, &translator->python_places) = place;
    }
    if (is_all || is_part)
        stage_take_python(translator, copy->stage);
    return is_all;
}

/* The same for npm. */
static bool adopt_node(struct translator *translator, const struct import *copy)
{
    const struct node_needs *node = &copy->stage->node;
    const char *modules =
        node->folder ? path_join(translator->arena, node->place, "node_modules") : "";
    bool is_all =
        node->folder && !path_is_within(copy->source, "/usr/local/lib") &&
        (strstr(copy->source, "/node_modules/") || text_ends_with(copy->source, "node_modules"));

    if (!is_all && !(node->folder && path_is_within(modules, copy->source)))
        return false;
    translator->stage->node = *node;
    translator->stage->node.place = path_parent(
        translator->arena,
        is_all ? copy->target : path_moved(translator->arena, modules, copy->source, copy->target));
    return is_all;
}

/* What the other stage has itself copied from a step. */
static bool forward_imports(struct translator *translator, const struct import *copy)
{
    struct arena *arena = translator->arena;
    size_t before = translator->stage->imports.count;

    LIST_EACH (earlier, &copy->stage->imports) {
        struct import import = *earlier;

        if (text_equal(copy->source, file_target(arena, earlier))) {
            import.target = file_target(arena, copy);
            import.is_into_folder = false;
        } else if (path_is_within(earlier->target, copy->source)) {
            import.target = path_moved(arena, earlier->target, copy->source, copy->target);
        } else if (path_is_within(copy->source, earlier->target) &&
                   !files_local_path(translator, &copy->stage->files, copy->source, false)) {
            import = *copy;
            import.stage = earlier->stage;
            import.source = path_moved(arena, copy->source, earlier->target, earlier->source);
        } else {
            continue;
        }
        if (translator->stage->imports.count <= STAGE_ITEMS_MAX)
            *list_push(arena, &translator->stage->imports) = import;
    }
    return translator->stage->imports.count > before;
}

/* What the other stage has copied from the context, an image or an address. */
static bool forward_files(struct translator *translator, const struct import *copy)
{
    struct arena *arena = translator->arena;
    struct spec_files *files = &translator->stage->files;
    bool is_pattern = strpbrk(copy->source, "*?["), has_found = false;

    LIST_EACH (earlier, &copy->stage->files) {
        struct spec_file file = *earlier;
        struct spec_files alone = {earlier, 1, 1};
        bool is_file = file.source == SOURCE_URL ||
                       (file.source == SOURCE_LOCAL && !local_is_folder(translator, file.from));

        if (path_is_within(file.to, copy->source) ||
            (is_pattern && glob_matches(copy->source, file.to))) {
            struct import match = {.source = is_pattern ? file.to : copy->source,
                                   .target = copy->target,
                                   .is_into_folder = copy->is_into_folder};
            file.to = is_file && text_equal(file.to, match.source)
                          ? file_target(arena, &match)
                          : path_moved(arena, file.to, match.source, copy->target);
            files_place(translator, files, file);
            has_found = true;
            continue;
        }
        const char *local = files_local_path(translator, &alone, copy->source, is_pattern);
        struct strings found = local ? context_find(translator, local) : (struct strings){0};
        LIST_EACH (path, &found) {
            struct import match = {NULL, *path, copy->target,
                                   copy->is_into_folder && !local_is_folder(translator, *path)};
            context_place(translator, files, *path, file_target(arena, &match),
                          &(struct strings){0});
            has_found = true;
        }
    }
    return has_found;
}

void stage_take_python(struct translator *translator, const struct stage *from)
{
    struct python_needs *needs = &translator->stage->python;

    if (needs->lock && from->python.lock && !text_equal(needs->lock, from->python.lock))
        translator_mark(translator, NULL, "a spec has one lock for pip, and %s is a second",
                        from->python.lock);
    else if (from->python.lock)
        needs->lock = from->python.lock;
    if (from->python_project)
        translator->stage->python_project = from->python_project;
    LIST_EACH (choice, &from->python.choices)
        outline_add(translator->outline, &needs->choices, *choice);
    LIST_EACH (file, &from->python.files)
        outline_add(translator->outline, &needs->files, *file);
    LIST_EACH (name, &from->python.names)
        outline_add(translator->outline, &needs->names, *name);
    LIST_EACH (option, &from->python.options)
        outline_add(translator->outline, &needs->options, *option);
}

void copy_from_stage(struct translator *translator, struct import copy)
{
    const struct stage *from = copy.stage;

    if (adopt_python(translator, &copy) || adopt_node(translator, &copy)) {
        translator_pass_over(translator, arena_printf(translator->arena, "COPY %s", copy.source),
                             REASON_INSTALLED);
        return;
    }
    bool is_owned = stage_owns(from, copy.source) || stage_has_own_within(from, copy.source);
    bool is_imported = forward_imports(translator, &copy);
    const char *local = files_local_path(translator, &from->files, copy.source, false);
    bool is_as_copied = local && !local_is_folder(translator, local) && !from->script.edits &&
                        !strings_contain(&from->script.outputs, copy.source);

    if (!local && from->node.folder && text_equal(basename(copy.source), "package-lock.json"))
        translator_pass_over(translator, copy.source, REASON_INSTALLER);
    else if (from->script.lines.count > 0 && is_owned && !is_as_copied)
        *list_push(translator->arena, &translator->stage->imports) = copy;
    else if (forward_files(translator, &copy) || is_imported)
        return;
    else if (strings_contain(&from->folders, copy.source) || text_equal(copy.source, "/tmp"))
        translator_pass_over(translator, copy.source, REASON_FOLDER);
    else if (from->is_incomplete && !word_is_among(basename(copy.source), "uv uvx"))
        translator_mark(translator, NULL, "this comes from a line that is not translated");
    else
        copy_from_image(translator, is_owned && from->facts.is_plain ? NULL : from->image, copy);
}
