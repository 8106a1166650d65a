/* Scanning the spec's local inputs into one tree. */
#include "builder/local/local.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "base/folder.h"
#include "base/message.h"
#include "base/text.h"
#include "builder/local/leftovers.h"
#include "builder/local/naming.h"
#include "builder/local/screening.h"
#include "builder/local/tracked.h"
#include "builder/tree/host.h"
#include "spec/lock.h"
#include "spec/pins/python_list.h"
#include "spec/project/exclusions.h"
#include "spec/project/project.h"

/* One path that the spec names. */
struct wanted {
    struct spec_file file;
    const char *key;
};

struct scanner {
    struct arena *scratch;
    const struct spec *spec;
    const struct lock_rules *rules;
    bool is_for_build;
    struct project project;
    struct tracked *tracked;
    struct leftovers leftovers;
    struct LIST_OF(struct wanted) wanted;

    struct tree *tree;
    struct screening screening;
    struct strings left_out; /* for messages */

    /* Sets of keys. */
    struct map named;    /* by the spec */
    struct map ignored;  /* left out of a folder */
    struct map doubtful; /* ignored folders, of which only what git tracks is taken */
    struct map emptied;  /* folders in which `exclude` left something out */
};

/* The scan of one wanted path. */
struct entry_scan {
    struct scanner *scanner;
    const char *from, *key;
    struct project_path path;
    struct exclusions *exclusions;
    struct error *err;
    bool has_failed;
};

struct local_candidate {
    const char *relative, *key, *real;
    bool is_folder;
};

static void add_key(struct scanner *scanner, struct map *set, const char *key)
{
    map_put(scanner->scratch, set, key, key);
}

/* To compare with an image of a format that takes everything, no file of git's need be sound. */
static bool asks_project(const struct scanner *scanner)
{
    return scanner->is_for_build || scanner->rules->leaves_out_what_is_ignored;
}

static bool judge(const struct entry_scan *scan, const struct local_candidate *candidate,
                  enum project_verdict *verdict, struct error *err)
{
    const struct scanner *scanner = scan->scanner;

    *verdict = PROJECT_TAKES;
    if (!asks_project(scanner))
        return true;
    if (!project_judge(&scan->path, candidate->relative, candidate->is_folder, verdict, err))
        return false;
    if (*verdict == PROJECT_TAKES && scanner->doubtful.count > 0 &&
        map_get(&scanner->doubtful, path_parent(scanner->scratch, candidate->key)))
        *verdict = PROJECT_IGNORES_UNTRACKED;
    if (scanner->rules->leaves_out_what_is_ignored)
        return true;

    /* The lock's rules take everything, so the question is only what git itself would ignore. */
    if (*verdict == PROJECT_INSTALLS || map_get(&scanner->named, candidate->key))
        *verdict = PROJECT_TAKES;
    else if (*verdict == PROJECT_IGNORES)
        *verdict = PROJECT_IGNORES_UNTRACKED;
    return true;
}

static bool ask_index(const struct scanner *scanner, const struct local_candidate *candidate,
                      bool *is_tracked, struct error *err)
{
    return tracked_find(scanner->tracked, candidate->real, is_tracked, err) ||
           error_help(err, "it says whether %s is tracked; `exclude` leaves that out for sure",
                      text_printable(candidate->relative).s);
}

/* Git keeps such a file, but a copy without git's index can't know that, and would build another
 * image. */
static bool check_untracked(const struct entry_scan *scan, const struct local_candidate *candidate,
                            struct error *err)
{
    const struct scanner *scanner = scan->scanner;
    bool is_tracked = false;

    if (!scanner->is_for_build || map_get(&scanner->named, candidate->key))
        return true;
    if (!ask_index(scanner, candidate, &is_tracked, err))
        return false;
    if (!is_tracked)
        return true;
    error_set(err, ERROR_INVALID, "git tracks %s%s, but " IGNORE_FILE " names it",
              candidate->is_folder ? "files in " : "",
              text_printable(path_join(scanner->scratch, scan->from, candidate->relative)).s);
    return error_help(err, "to take it, add a line with `!` to " IGNORE_FILE ", or name it in a "
                           "`from`; to leave it out, add it to `exclude`");
}

static bool consider(struct entry_scan *scan, const struct local_candidate *candidate,
                     bool *is_taken, struct error *err)
{
    struct scanner *scanner = scan->scanner;
    struct arena *scratch = scanner->scratch;
    enum project_verdict verdict = PROJECT_TAKES;

    if (!judge(scan, candidate, &verdict, err))
        return false;
    if (exclusions_match(scan->exclusions, candidate->relative)) {
        if (verdict == PROJECT_TAKES)
            add_key(scanner, &scanner->emptied, path_parent(scratch, candidate->key));
        return true;
    }
    *is_taken = verdict == PROJECT_TAKES;
    if ((verdict == PROJECT_IGNORES_UNTRACKED && !ask_index(scanner, candidate, is_taken, err)) ||
        (verdict == PROJECT_IGNORES && !check_untracked(scan, candidate, err)))
        return false;
    if (!*is_taken) {
        add_key(scanner, &scanner->ignored, candidate->key);
        *list_push(scratch, &scanner->left_out) =
            path_join(scratch, scan->from, candidate->relative);
        return true;
    }
    if (verdict != PROJECT_TAKES && candidate->is_folder)
        add_key(scanner, &scanner->doubtful, candidate->key);
    exclusions_note_taken(scan->exclusions, candidate->relative);
    if (!candidate->is_folder)
        *list_push(scratch, &scanner->screening.files) = (struct screened_file){
            candidate->key, candidate->real, scan->from, .relative = candidate->relative};
    return true;
}

static bool skips(void *context, const char *host_path, const char *relative)
{
    struct entry_scan *scan = context;
    struct arena *scratch = scan->scanner->scratch;
    struct stat status;
    bool is_taken = false;

    if (scan->has_failed || local_leaves_out(relative) ||
        leftovers_include(&scan->scanner->leftovers, host_path))
        return true;

    const struct local_candidate candidate = {
        .relative = arena_text(scratch, relative),
        .key = tree_join(scratch, scan->key, relative),
        .real = path_join(scratch, scan->path.real, relative),
        .is_folder = lstat(host_path, &status) == 0 && S_ISDIR(status.st_mode),
    };
    scan->has_failed = !consider(scan, &candidate, &is_taken, scan->err);
    return !is_taken;
}

/* What the spec names is taken, but not into the folder of another entry that goes without it. */
static const char *place_for(const struct scanner *scanner, const char *key)
{
    key = local_followed_key(scanner->tree, key);
    for (const char *above = key; !text_equal(above, "/");
         above = path_parent(scanner->scratch, above))
        if (map_get(&scanner->ignored, above))
            return local_ignored_key(scanner->scratch, key);
    return key;
}

static bool locate(struct entry_scan *scan, struct error *err)
{
    struct scanner *scanner = scan->scanner;

    if (!project_locate(&scanner->project, scan->from, &scan->path, err))
        return err->system_errno == ENOENT &&
               error_help(err, "local paths are relative to the spec's folder");
    if (project_vouches_for(&scan->path))
        add_key(scanner, &scanner->screening.vouched, scan->path.real);
    else if (!scan->path.is_folder)
        *list_push(scanner->scratch, &scanner->screening.files) =
            (struct screened_file){scan->key, scan->path.real, .from = scan->from};
    return !scanner->is_for_build || project_check_inside(&scan->path, err);
}

static bool scan_path(struct scanner *scanner, const struct wanted *wanted, struct error *err)
{
    const char *host_path = path_join(scanner->scratch, scanner->spec->folder, wanted->file.from);
    struct entry_scan scan = {
        .scanner = scanner,
        .from = wanted->file.from,
        .key = place_for(scanner, wanted->key),
        .path.real = host_path,
        .exclusions = exclusions_new(scanner->scratch, &wanted->file),
        .err = err,
    };
    const struct tree_scan how = {.skips = skips, .context = &scan};

    add_key(scanner, &scanner->named, scan.key);
    return (!asks_project(scanner) || locate(&scan, err)) &&
           tree_scan(scanner->tree, scan.key, host_path, &how, err) && !scan.has_failed &&
           (!scanner->is_for_build || exclusions_check(scan.exclusions, err));
}

/* No clone has a folder that holds nothing, or nothing but what is ignored. */
static void drop_empty_folders(struct scanner *scanner, struct node *folder)
{
    size_t mentioned = scanner->left_out.count;

    for (struct node *child = node_children(folder); child; child = child->next)
        if (child->type == NODE_FOLDER)
            drop_empty_folders(scanner, child);
    if (folder->first_child || !folder->parent || map_get(&scanner->named, folder->path) ||
        map_get(&scanner->emptied, folder->path))
        return;
    scanner->left_out.count = mentioned;
    *list_push(scanner->scratch, &scanner->left_out) =
        arena_printf(scanner->scratch, "%s/", folder->path + 1);
    tree_remove(scanner->tree, folder);
}

static void want(struct scanner *scanner, struct spec_file file)
{
    if (!file.from || file.source != SOURCE_LOCAL)
        return;

    const char *key = local_key(scanner->scratch, file.from);
    *list_push(scanner->scratch, &scanner->wanted) = (struct wanted){file, key};
    add_key(scanner, &scanner->named, key);
}

/* A file that can't be read is reported when it is locked, or compared with the lock. */
static void want_included(struct scanner *scanner)
{
    struct pins_reader reader = pins_in_folder(scanner->spec->folder);
    struct python_list list;
    struct error ignored;

    if (scanner->spec->pip &&
        python_list_load(scanner->scratch, &reader, scanner->spec->pip, &list, &ignored))
        LIST_EACH (path, &list.included)
            want(scanner, (struct spec_file){.from = *path});
}

static int compare_keys(const void *a, const void *b)
{
    return strcmp(((const struct wanted *)a)->key, ((const struct wanted *)b)->key);
}

static bool scan_all(struct scanner *scanner, struct error *err)
{
    const struct spec *spec = scanner->spec;

    LIST_EACH (step, &spec->build)
        LIST_EACH (file, &step->files)
            want(scanner, *file);
    LIST_EACH (file, &spec->files)
        want(scanner, *file);
    want(scanner, (struct spec_file){.from = spec->pip});
    want(scanner, (struct spec_file){.from = spec->npm});
    want_included(scanner);

    /* A folder comes before the paths in it, so that its links are known by then. */
    list_sort(&scanner->wanted, compare_keys);
    LIST_EACH (wanted, &scanner->wanted)
        if (!scan_path(scanner, wanted, err))
            return error_wrap(err, "%s names %s", text_printable(spec->path).s,
                              text_printable(wanted->file.from).s);
    if (scanner->rules->leaves_out_what_is_ignored)
        drop_empty_folders(scanner, scanner->tree->top);
    return true;
}

/* A folder whose own name is not ignored, but whose every file is, was hardly meant to be empty. */
static bool check_something_left(const struct scanner *scanner, struct error *err)
{
    LIST_EACH (wanted, &scanner->wanted) {
        const struct node *folder = local_node(scanner->tree, wanted->file.from);
        const char *prefix = path_join(scanner->scratch, wanted->file.from, "");
        bool is_bare = folder && folder->type == NODE_FOLDER;

        for (const struct node *node = is_bare ? folder->first_child : NULL; node;
             node = node->next)
            is_bare &= text_starts_with(node->name, ".git");
        for (size_t i = 0; is_bare && i < scanner->left_out.count; i++) {
            const char *path = scanner->left_out.items[i];
            if (!text_starts_with(path, prefix) || text_ends_with(path, "/"))
                continue;
            error_set(err, ERROR_INVALID, "%s names %s, but all in it is ignored, such as %s",
                      text_printable(scanner->spec->path).s, text_printable(wanted->file.from).s,
                      text_printable(path).s);
            return error_help(err, "have " IGNORE_FILE " name the folder itself, and `from` takes "
                                   "all of it; or name the files in `from`, or in `exclude`");
        }
    }
    return true;
}

static bool account_for_left_out(struct scanner *scanner, struct error *err)
{
    if (scanner->left_out.count == 0)
        return true;
    strings_sort_unique(&scanner->left_out);

    const char *names = naming_some(scanner->scratch, &scanner->left_out);
    if (!scanner->rules->leaves_out_what_is_ignored) {
        error_set(err, ERROR_INVALID,
                  "with a lock of format 1, the image would hold what git ignores: %s", names);
        return error_help(err, "`hutch lock --update` moves to a format that leaves it out; to "
                               "keep the lock, add it to `exclude`, or name it in a `from`");
    }
    if (!check_something_left(scanner, err))
        return false;
    message_note("left out as ignored, empty or installed from the lock: %s", names);
    return true;
}

/* A lock that is absent or broken is about to be written anew, or to be refused. */
static const struct lock_rules *rules_beside(const struct spec *spec)
{
    AUTO_ARENA struct arena arena = {0};
    struct error ignored;
    struct lock lock;

    if (!lock_load(&arena, spec_lock_path(&arena, spec->path), &lock, &ignored))
        lock.format = LOCK_FORMAT;
    return lock_rules(&lock);
}

static bool scan(struct scanner scanner, const struct strings *never, struct error *err)
{
    static const enum home homes[] = {HOME_CONFIG, HOME_CACHE, HOME_STATE};
    AUTO_ARENA struct arena scratch = {0};
    AUTO_TRACKED struct tracked tracked = {0};

    scanner.scratch = &scratch;
    scanner.tracked = &tracked;
    scanner.rules = rules_beside(scanner.spec);
    LIST_EACH (path, never)
        leftovers_add(&scratch, &scanner.leftovers, *path);
    leftovers_add(&scratch, &scanner.leftovers, scanner.spec->path);
    for (size_t i = 0; i < COUNT_OF(homes); i++) {
        const char *home = NULL;
        if (home_path(&scratch, homes[i], ".", &home, err))
            leftovers_add(&scratch, &scanner.leftovers, home);
    }
    if ((asks_project(&scanner) && !project_open(&scratch, scanner.spec, &scanner.project, err)) ||
        (scanner.is_for_build && !project_check_sources(&scanner.project, scanner.spec, err)))
        return false;
    tracked.checkout = scanner.project.checkout;
    return scan_all(&scanner, err) &&
           (!scanner.is_for_build || (screening_run(&scanner.screening, scanner.tree, err) &&
                                      account_for_left_out(&scanner, err)));
}

bool local_scan(struct arena *arena, const struct spec *spec, const struct strings *never,
                struct tree **local_out, struct error *err)
{
    *local_out = tree_new(arena);
    return scan((struct scanner){.spec = spec, .tree = *local_out}, never, err);
}

bool local_take(struct arena *arena, const struct spec *spec, const struct strings *never,
                struct tree **local_out, struct error *err)
{
    *local_out = tree_new(arena);
    return scan((struct scanner){.spec = spec, .tree = *local_out, .is_for_build = true}, never,
                err);
}
