/* Rules about `files` and the guest's paths that need no look at the disk. */
#include <string.h>

#include "base/text.h"
#include "spec/lint/checks.h"

static const struct reserved_folder {
    const char *path;
    bool is_scratch; /* a grant may be mounted beneath it */
} reserved_folders[] = {
    {"/.hutch", false}, {"/dev", false},       {"/proc", false},
    {"/sys", false},    {"/run/hutch", false}, {"/tmp", true},
    {"/var/tmp", true}, {"/run", true},        {"/home/app", true},
};

const char *path_reserved_by(const char *path, bool with_scratch)
{
    for (size_t i = 0; i < COUNT_OF(reserved_folders); i++)
        if ((with_scratch || !reserved_folders[i].is_scratch) &&
            path_is_within(path, reserved_folders[i].path))
            return reserved_folders[i].path;
    return NULL;
}

const char *path_holds_reserved(const char *path)
{
    for (size_t i = 0; i < COUNT_OF(reserved_folders); i++)
        if (path_is_within(reserved_folders[i].path, path))
            return reserved_folders[i].path;
    return NULL;
}

void each_file_list(struct document *document,
                    void (*check)(struct document *document, const struct element *files,
                                  bool is_root))
{
    check(document, element_get(document->yaml.root, "files"), true);
    ELEMENT_EACH (step, element_get(document->yaml.root, "build"))
        check(document, element_get(step, "files"), false);
}

static bool is_packed_download(const struct element *entry)
{
    const struct element *unpack = element_get(entry, "unpack");
    return element_value(entry, "url") && (!unpack || (unpack->value && !unpack->number));
}

static void check_download(struct document *document, const struct element *entry)
{
    ELEMENT_EACH (member, entry) {
        if (!text_equal(member->key->text, "from") && !text_equal(member->key->text, "exclude"))
            continue;
        struct finding *finding =
            finding_add(&document->findings, RULE_MISPLACED_KEY, member->key->range,
                        "%s looks into a download that is not unpacked", member->key->text);
        finding_help(&document->findings, finding, "add unpack: true, or remove it");
    }
}

/* `to: /app/` would make a file into /app, where `cp` would put it inside. */
static void check_target(struct document *document, const struct element *entry,
                         const struct element *to)
{
    const struct element *from = element_get(entry, is_packed_download(entry) ? "url" : "from");
    struct findings *findings = &document->findings;

    if (!from || !from->value || !text_ends_with(to->text, "/") ||
        text_ends_with(from->text, "/") || text_ends_with(from->text, "/.") ||
        text_equal(from->value, ".") || text_ends_with(from->value, ".."))
        return;
    const char *slash = strrchr(from->value, '/');
    const char *inside =
        arena_printf(document->arena, "%s%s", to->text, slash ? slash + 1 : from->value);
    struct finding *finding =
        finding_add(findings, RULE_AMBIGUOUS_TARGET, to->range,
                    "it is unclear whether %s becomes %s or goes inside it",
                    text_printable(from->text).s, text_printable(to->value).s);
    finding_help(findings, finding,
                 "write %s to put it inside; for a folder's content, end from with a slash",
                 inside);
    finding_fix(finding, FIX_GUESS, edit_set_text(document->arena, &document->yaml, to, inside));
}

static void check_visible(struct document *document, const struct element *to)
{
    struct findings *findings = &document->findings;
    const char *reserved = path_reserved_by(to->value, true);

    if (reserved) {
        struct finding *finding =
            finding_add(findings, RULE_RESERVED_PATH, to->range,
                        "%s is set up anew at each boot, so it can't hold files", reserved);
        finding_help(findings, finding, "put them elsewhere, such as beneath /app");
    }
    ELEMENT_EACH (grant, element_get(document->yaml.root, "grants")) {
        const struct element *mount = grant_mount(grant);
        if (!mount || !path_is_within(to->value, mount->value))
            continue;
        struct finding *finding = finding_add(
            findings, RULE_HIDDEN_FILES, to->range, "the grant %s is mounted over this, at %s",
            text_printable(grant->key->text).s, text_printable(mount->value).s);
        finding_help(findings, finding, "move the files or the grant");
    }
}

static void check_entries(struct document *document, const struct element *files, bool is_root)
{
    ELEMENT_EACH (entry, files) {
        const struct element *to = element_get(entry, "to");

        if (is_packed_download(entry))
            check_download(document, entry);
        if (to && to->value && document->path) /* a stored spec has lost the slash after `from` */
            check_target(document, entry, to);
        if (to && to->value && is_root)
            check_visible(document, to);
    }
}

static void check_workdir(struct document *document, const struct element *workdir)
{
    const char *reserved = path_reserved_by(workdir->value, true);

    if (!reserved || text_equal(reserved, workdir->value))
        return;
    if (element_get(document->yaml.root, "base") && !path_reserved_by(workdir->value, false))
        return; /* the base may have it, which only the build can tell */
    ELEMENT_EACH (grant, element_get(document->yaml.root, "grants"))
        if (grant_mount(grant) && path_is_within(workdir->value, grant_mount(grant)->value))
            return;
    struct finding *finding =
        finding_add(&document->findings, RULE_RESERVED_PATH, workdir->range,
                    "this folder won't exist, since %s is set up anew at each boot", reserved);
    finding_help(&document->findings, finding, "start in /tmp itself, or in a folder of the image");
}

void check_file_entries(struct document *document)
{
    if (element_value(document->yaml.root, "workdir"))
        check_workdir(document, element_get(document->yaml.root, "workdir"));
    each_file_list(document, check_entries);
}
