/* Rules about what `hutch lock` would read, and about the lock that it wrote. */
#include "spec/pins/pins.h"

#include <string.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/text.h"
#include "spec/fields/fields.h"
#include "spec/lint/checks.h"
#include "spec/project/project.h"

const struct element *installer_lock(const struct document *document, const char *name)
{
    const struct element *element = element_get(document->yaml.root, name);

    return element && element->kind == ELEMENT_MAP ? element_get(element, "lock") : element;
}

static void check_pins(struct document *document, enum lock_input_kind kind)
{
    AUTO_ARENA struct arena scratch = {0};
    const struct element *element = installer_lock(document, lock_input_kind_name(kind));
    const char *revision = NULL;
    struct pins_reader reader = pins_in_folder(document->spec.folder);
    struct stat status;
    struct error err;
    const char *path = element && element->value ? local_find(document, element, &status) : NULL;

    if (!path)
        return;

    const char *ref =
        kind == LOCK_INPUT_NPM && spec_needs_npm_dev(&document->spec) ? LOCK_REF_DEV : "";
    if (pins_revision(&scratch, &reader, &(struct lock_input){kind, element->value, .ref = ref},
                      &revision, &err))
        return;
    struct finding *finding = finding_add(&document->findings, RULE_UNUSABLE_FILE, element->range,
                                          "%s: %s", text_printable(element->value).s, err.message);
    finding_help(&document->findings, finding, "%s", *err.help ? err.help : element->field->help);
}

static const char *local_path_of(struct arena *arena, const struct element *source)
{
    if (source->field->type == &type_repository)
        return project_repository_path(source->value);
    return source->field->type == &type_image ? project_image_path(arena, source->value) : NULL;
}

static void check_sources(struct document *document, const struct element *map)
{
    struct stat status;
    struct error err;

    ELEMENT_EACH (member, map) {
        if (member->value && member->field->type == &type_image &&
            !project_check_image_name(document->spec.folder, member->value, &err))
            finding_help(
                &document->findings,
                finding_add(&document->findings, RULE_BAD_VALUE, member->range, "%s", err.message),
                "%s", err.help);

        const char *path = member->value ? local_path_of(document->arena, member) : NULL;
        if (!path || stat(path_join(document->arena, document->spec.folder, path), &status) == 0)
            continue;
        struct finding *finding = finding_add(&document->findings, RULE_MISSING_FILE, member->range,
                                              "%s does not exist", text_printable(path).s);
        finding_help(&document->findings, finding, "paths are relative to the spec's folder");
    }
}

static void check_entries(struct document *document, const struct element *files, bool is_root)
{
    (void)is_root;
    ELEMENT_EACH (entry, files)
        check_sources(document, entry);
}

static void check_python(struct document *document)
{
    const struct element *root = document->yaml.root, *pip = element_get(root, "pip");
    struct strings python = {0};

    LIST_EACH (package, &document->spec.packages)
        if (text_starts_with(*package, "python3"))
            return;
    if (!document->spec.pip || document->spec.base)
        return;
    struct finding *finding =
        finding_add(&document->findings, RULE_MISSING_PACKAGE, pip->key->range,
                    "wheels need Debian's Python, which packages does not name");
    *list_push(document->arena, &python) = "python3";
    finding_help(&document->findings, finding, "add python3 to packages");
    finding_fix(finding, FIX_GUESS,
                edit_extend(document->arena, &document->yaml, root, "packages", &python));
}

static void check_uses(struct document *document)
{
    const struct element *root = document->yaml.root;

    ELEMENT_EACH (step, element_get(root, "build"))
        ELEMENT_EACH (name, element_get(step, "uses"))
            if (name->value && !element_get(root, name->value))
                finding_help(&document->findings,
                             finding_add(&document->findings, RULE_BAD_VALUE, name->range,
                                         "the step uses %s, and the spec has no %s", name->value,
                                         name->value),
                             "add a line such as %s: %s", name->value,
                             field_find(field_spec.record, name->value, NO_KIND)->example);
}

void check_inputs(struct document *document)
{
    check_python(document);
    check_uses(document);
    check_pins(document, LOCK_INPUT_PIP);
    check_pins(document, LOCK_INPUT_NPM);

    /* Once they are locked, a build takes these from the store, wherever they came from. */
    if (!file_exists(spec_lock_path(document->arena, document->path))) {
        check_sources(document, document->yaml.root);
        each_file_list(document, check_entries);
    }
}

static bool is_current(const struct lock *lock, const struct spec *spec, struct error *err)
{
    if (!lock_check_fit(lock, spec, err))
        return false;
    LIST_EACH (input, &lock->inputs)
        if (!pins_check_file(input, spec->folder, err))
            return false;
    return true;
}

void check_lock(struct document *document)
{
    struct findings *findings = &document->findings;
    const struct element *root = document->yaml.root, *packages = element_get(root, "packages");
    struct range place = element_handle(packages ? packages : root);
    const char *path = spec_lock_path(document->arena, document->path);
    struct lock lock;
    struct error err;

    if (!lock_load(document->arena, path, &lock, &err)) {
        if (err.kind != ERROR_MISSING)
            finding_help(findings, finding_add(findings, RULE_BAD_LOCK, place, "%s", err.message),
                         "%s",
                         *err.help ? err.help : "restore it, or remove it and run hutch lock");
    } else if (findings->errors == 0 && !is_current(&lock, &document->spec, &err)) {
        finding_help(
            findings,
            finding_add(findings, RULE_STALE_LOCK, place, "%s is stale: %s", path, err.message),
            "run hutch lock");
    }
}
