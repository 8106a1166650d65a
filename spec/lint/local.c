/* Rules about the local files that a spec names. */
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/folder.h"
#include "base/map.h"
#include "base/suggest.h"
#include "base/text.h"
#include "spec/lint/checks.h"

/* A look for a likely name reads the whole folder, so only the first few missing files get one. */
#define SUGGESTIONS_MAX 20

static void suggest_name(struct document *document, struct finding *finding,
                         const struct element *element, const char *path)
{
    const char *slash = strrchr(element->value, '/'), *name = slash ? slash + 1 : element->value;
    struct suggestion suggestion = {.typed = name};
    struct strings names = {0};
    struct error err;

    if (document->findings.errors > SUGGESTIONS_MAX ||
        !folder_list(document->arena, path_parent(document->arena, path), &names, &err))
        return;
    LIST_EACH (candidate, &names)
        suggestion_consider(&suggestion, *candidate);
    if (!suggestion.best)
        return;
    const char *meant =
        arena_printf(document->arena, "%.*s%s%s", (int)(name - element->value), element->value,
                     suggestion.best, text_ends_with(element->text, "/") ? "/" : "");
    finding_help(&document->findings, finding, "did you mean %s?", meant);
    finding_fix(finding, FIX_GUESS,
                edit_set_text(document->arena, &document->yaml, element, meant));
}

void local_report_unusable(struct document *document, const struct element *element,
                           const char *path, const char *problem, const char *help)
{
    struct finding *finding = finding_add(&document->findings, RULE_UNUSABLE_FILE, element->range,
                                          "%s %s", text_printable(path).s, problem);
    finding_help(&document->findings, finding, "%s", help);
}

const char *local_find(struct document *document, const struct element *element,
                       struct stat *status)
{
    const char *path = path_join(document->arena, document->spec.folder, element->value);

    if (stat(path, status) == 0 && access(path, R_OK) == 0)
        return path;
    if (errno != ENOENT && errno != ENOTDIR) {
        local_report_unusable(document, element, element->value,
                              arena_printf(document->arena, "can't be read: %s", strerror(errno)),
                              "check its permissions");
        return NULL;
    }
    struct finding *finding = finding_add(&document->findings, RULE_MISSING_FILE, element->range,
                                          "%s does not exist", text_printable(element->value).s);
    if (strchr(element->value, '\\'))
        finding_help(&document->findings, finding, "separate folders with /, on any system");
    else if (strpbrk(element->value, "*?"))
        finding_help(&document->findings, finding,
                     "this is no pattern: name the folder, and add exclude");
    else
        finding_help(&document->findings, finding, "paths are relative to the spec's folder");
    suggest_name(document, finding, element, path);
    return NULL;
}

static void check_single_file(struct document *document, const struct element *entry,
                              struct map *targets)
{
    const struct element *from = element_get(entry, "from"), *to = element_get(entry, "to");

    if (text_ends_with(from->text, "/") || (to && text_equal(to->text, "/."))) {
        local_report_unusable(document, from, from->value, "is a file, and is written as a folder",
                              "name the file in both from and to, with no slash at the end");
    } else if (to && to->value && map_put(document->arena, targets, to->value, to)) {
        struct finding *finding =
            finding_add(&document->findings, RULE_CLAIMED_TWICE, to->range,
                        "an earlier entry puts a file at %s", text_printable(to->value).s);
        finding_help(&document->findings, finding, "remove one of the two");
    }
}

const struct element *local_from(const struct element *entry)
{
    const struct element *from = element_get(entry, "from");

    return from && from->value && from->field->type == &type_host_path ? from : NULL;
}

static void check_entries(struct document *document, const struct element *files, bool is_root)
{
    struct map targets = {0};
    struct stat status;

    (void)is_root;
    ELEMENT_EACH (entry, files) {
        const struct element *from = local_from(entry);

        if (!from || !local_find(document, from, &status) || S_ISDIR(status.st_mode))
            continue;
        if (S_ISREG(status.st_mode))
            check_single_file(document, entry, &targets);
        else
            local_report_unusable(document, from, from->value, "is a socket, a pipe or a device",
                                  "name a file or a folder");
    }
}

void check_local_files(struct document *document)
{
    each_file_list(document, check_entries);
    check_disclosure(document);
}
