/*
 * Rules about what an image would disclose of the local files. They walk each folder as a build
 * does, to say in the spec's terms what would stop that, and to mend it.
 */
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/credential.h"
#include "base/file.h"
#include "base/map.h"
#include "base/text.h"
#include "spec/lint/checks.h"
#include "spec/project/exclusions.h"
#include "spec/project/glob.h"
#include "spec/project/glob_index.h"
#include "spec/project/project.h"

struct disclosure {
    struct document *document;
    struct project project;
    struct map vouched; /* the real paths of files that the spec names */
    struct glob_index *removals;
    struct LIST_OF(struct sweep) sweeps;
};

/* One entry of `files`, while its folder is walked. */
struct sweep {
    struct disclosure *disclosure;
    const struct element *entry, *from;
    bool is_root;
    struct spec_file file;
    struct project_path path;
    struct exclusions *exclusions;

    struct strings missing; /* patterns that its `exclude` should have */
    struct map has_missing;
    size_t first_finding; /* of those that ask for them; it carries the one fix for all */
};

static const char *credential_in(const struct sweep *sweep, const char *real)
{
    AUTO_BUFFER struct buffer head = {0};
    AUTO_CLOSE int fd = -1;
    struct error ignored;
    uint64_t size = 0;

    if (map_get(&sweep->disclosure->vouched, real))
        return NULL;
    const char *found = credential_by_name(real);
    if (found || !file_open(real, &fd, &size, &ignored))
        return found;
    size = SMALLER(size, CREDENTIAL_HEAD_SIZE);
    if (!fd_read_at(fd, buffer_reserve(&head, size), size, 0, &ignored))
        return NULL;
    buffer_commit(&head, size);
    return credential_by_content(real, buffer_bytes(&head));
}

/* False if PATTERN was asked for already. Otherwise the finding that asks for it must follow. */
static bool ask_to_exclude(struct sweep *sweep, const char *pattern)
{
    struct document *document = sweep->disclosure->document;

    if (map_put(document->arena, &sweep->has_missing, pattern, pattern))
        return false;
    if (sweep->missing.count == 0)
        sweep->first_finding = document->findings.list.count;
    *list_push(document->arena, &sweep->missing) = pattern;
    return true;
}

static void check_credential(struct sweep *sweep, const char *relative, const char *real)
{
    struct document *document = sweep->disclosure->document;
    const char *found = credential_in(sweep, real);

    if (!found)
        return;
    const char *pattern =
        arena_printf(document->arena, "/%s", glob_escape(document->arena, relative));
    if (!ask_to_exclude(sweep, pattern))
        return;
    struct finding *finding =
        finding_add(&document->findings, RULE_SWEPT_SECRET, sweep->from->range,
                    "this reaches %s, which is %s", text_printable(relative).s, found);
    finding_help(&document->findings, finding,
                 "add %s to exclude, and pass what is needed through a grant",
                 edit_scalar(document->arena, &document->yaml, pattern));
}

/* The pattern of `remove` that takes away the guest's PATH, or NULL. */
static const char *removal_of(const struct disclosure *disclosure, const char *path)
{
    const struct glob_candidates *found = glob_index_find(disclosure->removals, path);

    LIST_EACH (position, found)
        if (glob_matches(disclosure->document->spec.remove.items[*position], path))
            return disclosure->document->spec.remove.items[*position];
    return NULL;
}

static bool check_removal(struct sweep *sweep, const char *relative, const char *path)
{
    struct document *document = sweep->disclosure->document;
    const char *removal = removal_of(sweep->disclosure, path);
    const char *pattern =
        removal ? exclusion_for_removal(document->arena, &sweep->file, removal, relative) : NULL;

    if (pattern && ask_to_exclude(sweep, pattern)) {
        struct finding *finding =
            finding_add(&document->findings, RULE_REMOVED_LOCAL_FILE, sweep->from->range,
                        "remove names %s, but %s would stay in the image's source",
                        text_printable(removal).s, text_printable(relative).s);
        finding_help(&document->findings, finding, "add %s to this entry's exclude instead",
                     edit_scalar(document->arena, &document->yaml, pattern));
    }
    return removal != NULL;
}

static bool is_taken(struct sweep *sweep, const char *relative, bool is_folder)
{
    enum project_verdict verdict = PROJECT_TAKES;
    struct error err;

    if (!project_judge(&sweep->path, relative, is_folder, &verdict, &err)) {
        local_report_unusable(
            sweep->disclosure->document, sweep->from, sweep->from->value,
            arena_printf(sweep->disclosure->document->arena, "can't be used: %s", err.message),
            *err.help ? err.help : "mend that file");
        sweep->path.ignores = NULL;
    }
    return !exclusions_match(sweep->exclusions, relative) && verdict == PROJECT_TAKES;
}

/* INNER is the folder's path beneath the entry's `from`, with a slash behind it, or "". */
static void sweep_folder(struct sweep *sweep, const char *inner)
{
    AUTO_ARENA struct arena arena = {0};
    struct document *document = sweep->disclosure->document;
    const char *folder = path_join(&arena, sweep->path.real, inner);
    struct strings names = {0};
    struct stat status;
    struct error err;

    if (!folder_list(&arena, folder, &names, &err))
        local_report_unusable(document, sweep->from, inner, "can't be read",
                              "check its permissions, or exclude it");
    if (strings_contain(&names, "oci-layout") && text_ends_with(inner, ".hutch/"))
        return;
    LIST_EACH (name, &names) {
        const char *child = arena_printf(&arena, "%s%s", inner, *name),
                   *path = path_join(&arena, folder, *name);
        if (text_equal(*name, ".git") || text_equal(*name, "__pycache__") ||
            text_starts_with(*name, ".hutch-") || lstat(path, &status) != 0 ||
            !is_taken(sweep, child, S_ISDIR(status.st_mode)))
            continue;
        exclusions_note_taken(sweep->exclusions, child);
        if (S_ISLNK(status.st_mode) ||
            (sweep->is_root &&
             check_removal(sweep, child, path_join(&arena, sweep->file.to, child))))
            continue;
        if (S_ISDIR(status.st_mode))
            sweep_folder(sweep, arena_printf(&arena, "%s/", child));
        else if (!S_ISREG(status.st_mode))
            local_report_unusable(document, sweep->from, child, "is a socket, a pipe or a device",
                                  "exclude it");
        else if (!(status.st_mode & S_IROTH) && access(path, R_OK) != 0)
            local_report_unusable(document, sweep->from, child, "can't be read",
                                  "check its permissions, or exclude it");
        else
            check_credential(sweep, child, path);
    }
}

static void report_misaimed(const struct sweep *sweep)
{
    struct document *document = sweep->disclosure->document;
    struct misaimed_list list = exclusions_misaimed(sweep->exclusions);
    struct map by_pattern = {0};

    LIST_EACH (misaimed, &list)
        map_put(document->arena, &by_pattern, misaimed->written, misaimed);
    ELEMENT_EACH (pattern, element_get(sweep->entry, "exclude")) {
        const struct misaimed *misaimed =
            pattern->value ? map_get(&by_pattern, pattern->value) : NULL;
        if (!misaimed)
            continue;
        struct finding *finding =
            finding_add(&document->findings, RULE_MISAIMED_EXCLUDE, pattern->range,
                        "this does not leave out %s", text_printable(misaimed->example).s);
        finding_help(&document->findings, finding, "%s %s", misaimed_advice(misaimed),
                     edit_scalar(document->arena, &document->yaml, misaimed->meant));
        if (!misaimed->has_braces)
            finding_fix(finding, FIX_SAFE,
                        edit_set_text(document->arena, &document->yaml, pattern, misaimed->meant));
    }
}

static void sweep_entry(struct sweep *sweep)
{
    struct document *document = sweep->disclosure->document;
    struct findings *findings = &document->findings;

    if (!sweep->path.is_folder) {
        const char *found = credential_in(sweep, sweep->path.real);
        if (found)
            finding_help(findings,
                         finding_add(findings, RULE_SWEPT_SECRET, sweep->from->range,
                                     "this leads to %s, which is %s",
                                     text_printable(sweep->path.real).s, found),
                         "to ship it, keep it in the project and name the file itself");
        return;
    }
    ELEMENT_EACH (pattern, element_get(sweep->entry, "exclude"))
        if (pattern->value)
            *list_push(document->arena, &sweep->file.exclude) = pattern->value;
    sweep->exclusions = exclusions_new(document->arena, &sweep->file);
    sweep_folder(sweep, "");
    if (sweep->missing.count > 0 && sweep->first_finding < findings->list.count &&
        exclusions_misaimed(sweep->exclusions).count == 0)
        finding_fix(&findings->list.items[sweep->first_finding], FIX_SAFE,
                    edit_extend(document->arena, &document->yaml, sweep->entry, "exclude",
                                &sweep->missing));
    report_misaimed(sweep);
}

/* A path that is absent has its finding already. */
static bool locate(struct disclosure *disclosure, const struct element *from,
                   struct project_path *path)
{
    struct document *document = disclosure->document;
    struct error err;

    if (!from || !from->value)
        return false;
    bool is_found = project_locate(&disclosure->project, from->value, path, &err);
    if (is_found && project_check_inside(path, &err)) {
        if (project_vouches_for(path))
            map_put(document->arena, &disclosure->vouched, path->real, from);
        return true;
    }
    if (!err.system_errno)
        finding_help(&document->findings,
                     finding_add(&document->findings,
                                 is_found ? RULE_ESCAPING_LINK : RULE_UNUSABLE_FILE, from->range,
                                 "%s: %s", text_printable(from->value).s, err.message),
                     "%s", *err.help ? err.help : "mend that file");
    return false;
}

static void plan_sweeps(struct disclosure *disclosure, const struct element *files, bool is_root)
{
    ELEMENT_EACH (entry, files) {
        struct sweep sweep = {disclosure, entry, local_from(entry),
                              .file.to = element_value(entry, "to")};

        if (!locate(disclosure, sweep.from, &sweep.path))
            continue;
        sweep.is_root = is_root && sweep.file.to;
        sweep.file.from = sweep.from->value;
        *list_push(disclosure->document->arena, &disclosure->sweeps) = sweep;
    }
}

void check_disclosure(struct document *document)
{
    const struct element *root = document->yaml.root;
    struct disclosure disclosure = {
        document, .removals = glob_index_new(document->arena, &document->spec.remove)};
    struct project_path unused;
    struct error err;

    if (!project_open(document->arena, &document->spec, &disclosure.project, &err)) {
        if (!err.system_errno)
            local_report_unusable(document, root, "the checkout",
                                  arena_printf(document->arena, "can't be used: %s", err.message),
                                  *err.help ? err.help : "mend that file");
        return;
    }
    (void)locate(&disclosure, installer_lock(document, "pip"), &unused);
    (void)locate(&disclosure, installer_lock(document, "npm"), &unused);
    plan_sweeps(&disclosure, element_get(root, "files"), true);
    ELEMENT_EACH (step, element_get(root, "build"))
        plan_sweeps(&disclosure, element_get(step, "files"), false);
    LIST_EACH (sweep, &disclosure.sweeps)
        sweep_entry(sweep);
}
