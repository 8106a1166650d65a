/* A git commit's tree as a tar. The lock pins the tar, so its layout is tied to LOCK_FORMAT. */
#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "builder/fetch/download.h"
#include "builder/inputs/git.h"
#include "builder/tree/tar_writer.h"
#include "builder/tree/unpack.h"

/* A submodule is written as a file that holds its commit, with a mode that git gives no file. */
#define SUBMODULE_MODE 01644
#define LFS_POINTER_START "version https://git-lfs"
#define LFS_POINTER_SIZE_MAX 1024 /* by the specification of LFS */

DEFINE_CLEANUP(git_tree *, git_tree_free)
DEFINE_CLEANUP(git_blob *, git_blob_free)

struct git_export_walk {
    git_repository *repository;
    struct tar_writer tar;
    uint64_t entries, bytes;
    bool has_failed;
    struct error *err;
};

bool git_failure(const char *doing, struct error *err)
{
    const git_error *cause = git_error_last();

    return error_set(err, ERROR_FAILED, "can't %s: %s", doing,
                     text_printable(cause ? cause->message : "libgit2 gives no reason").s);
}

/* git's own tools refuse these names, but a crafted tree can hold them. */
static bool is_safe_name(const char *name)
{
    return name[0] && !strchr(name, '/') && !text_equal(name, ".") && !text_equal(name, "..") &&
           strcasecmp(name, ".git") != 0;
}

static bool add_blob(struct git_export_walk *walk, const char *path, const git_tree_entry *entry,
                     struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    CLEANUP(auto_git_blob_free) git_blob *blob = NULL;
    git_filemode_t mode = git_tree_entry_filemode(entry);

    if (git_blob_lookup(&blob, walk->repository, git_tree_entry_id(entry)) < 0)
        return git_failure("read a file", err);

    struct bytes content = {git_blob_rawcontent(blob), git_blob_rawsize(blob)};
    walk->bytes += content.size;
    if (mode != GIT_FILEMODE_LINK) {
        struct node file =
            node_file(content, mode == GIT_FILEMODE_BLOB_EXECUTABLE ? 0755 : 0644, NULL);
        return tar_add(&walk->tar, path, &file, err);
    }
    if (content.size == 0 || content.size > TREE_PATH_MAX || memchr(content.data, 0, content.size))
        return error_set(err, ERROR_INVALID, "the link %s has no usable target",
                         text_printable(path).s);

    struct node link = node_link(arena_copy(&arena, content.data, content.size), NULL);
    return tar_add(&walk->tar, path, &link, err);
}

static bool add_entry(struct git_export_walk *walk, const char *folder, const git_tree_entry *entry,
                      struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    const char *path = arena_printf(&arena, "%s%s", folder, git_tree_entry_name(entry));
    struct node node = node_folder(NULL);

    if (!is_safe_name(git_tree_entry_name(entry)) || strlen(path) >= TREE_PATH_MAX)
        return error_set(err, ERROR_INVALID, "the commit holds the unusable path %s",
                         text_printable(path).s);
    /* A few objects that refer to one another can spell out an enormous tree. */
    if (++walk->entries > UNPACK_ENTRIES_MAX || walk->bytes > DOWNLOAD_SIZE_MAX)
        return error_set(err, ERROR_INVALID, "the commit holds more than %d entries or %s",
                         UNPACK_ENTRIES_MAX, units_size(DOWNLOAD_SIZE_MAX).s);
    if (git_tree_entry_type(entry) == GIT_OBJECT_BLOB)
        return add_blob(walk, path, entry, err);
    if (git_tree_entry_type(entry) == GIT_OBJECT_COMMIT)
        node = node_file(bytes_of_text(git_oid_tostr_s(git_tree_entry_id(entry))), SUBMODULE_MODE,
                         NULL);
    return tar_add(&walk->tar, path, &node, err);
}

static int visit(const char *folder, const git_tree_entry *entry, void *context)
{
    struct git_export_walk *walk = context;

    walk->has_failed = !add_entry(walk, folder, entry, walk->err);
    return walk->has_failed ? GIT_EUSER : 0;
}

bool git_export(git_repository *repository, const git_commit *commit, int fd, struct error *err)
{
    CLEANUP(auto_git_tree_free) git_tree *tree = NULL;
    struct git_export_walk walk = {.repository = repository, .tar = {.fd = fd}, .err = err};

    if (git_commit_tree(&tree, commit) < 0 ||
        git_tree_walk(tree, GIT_TREEWALK_PRE, visit, &walk) < 0)
        return !walk.has_failed && git_failure("read the commit's tree", err);
    return tar_finish(&walk.tar, err);
}

bool git_check_not_pointer(const struct node *file, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    struct bytes content;

    if (file->type != NODE_FILE || file->size > LFS_POINTER_SIZE_MAX)
        return true;
    if (!content_read(&arena, file, LFS_POINTER_SIZE_MAX, &content, err))
        return false;
    if (file->mode == SUBMODULE_MODE) {
        error_set(err, ERROR_INVALID, "%s is a submodule, at commit %s",
                  text_printable(file->path + 1).s, text_printable(content.data).s);
        return error_help(err, "`exclude` it; if you need it, give it a `git` entry of its own");
    }
    if (text_starts_with(content.data, LFS_POINTER_START)) {
        error_set(err, ERROR_INVALID, "%s is only a pointer to a file in Git LFS",
                  text_printable(file->path + 1).s);
        return error_help(err, "`exclude` it; if you need it, give it a `url` entry");
    }
    return true;
}
