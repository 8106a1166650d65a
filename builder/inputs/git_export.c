/* A git commit's tree as a tar. The lock pins the tar, so its layout is tied to LOCK_FORMAT. */
#include "builder/inputs/git_export.h"

#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/text.h"
#include "builder/fetch/download.h"
#include "builder/tree/content.h"
#include "builder/tree/tar_writer.h"
#include "builder/tree/unpack.h"

/* A submodule is written as a file that holds its commit, with a mode that git gives no file. */
#define SUBMODULE_MODE 01644
#define GITLINK_TYPE 0160000
#define LFS_POINTER_START "version https://git-lfs"
#define LFS_POINTER_SIZE_MAX 1024 /* by the specification of LFS */
#define TREES_SIZE_MAX GIB        /* some 500 bytes for each of the entries that are allowed */

struct git_export_walk {
    pid_t reader; /* `git cat-file`, which answers each id with that object */
    FILE *answers;
    size_t id_size;
    struct tar_writer tar;
    uint64_t entries, file_room, tree_room;
};

static void walk_close(struct git_export_walk *walk)
{
    if (walk->reader > 0)
        git_program_end(walk->reader);
    if (walk->answers)
        fclose(walk->answers);
}

static bool refuse_size(struct error *err)
{
    return error_set(err, ERROR_INVALID, "the commit holds more than %d entries or %s",
                     UNPACK_ENTRIES_MAX, units_size(DOWNLOAD_SIZE_MAX).s);
}

/* The object must be of TYPE, and its size is taken from *ROOM. */
static bool read_object(struct git_export_walk *walk, const char *name, const char *type,
                        uint64_t *room, struct buffer *content, struct error *err)
{
    char line[256];
    int length = snprintf(line, sizeof line, "%s\n", name);
    uint64_t size = 0;

    if (send(fileno(walk->answers), line, (size_t)length, MSG_NOSIGNAL) != length ||
        !fgets(line, sizeof line, walk->answers))
        return error_set(err, ERROR_FAILED, "git can't read the object %s", name);
    line[strcspn(line, "\n")] = '\0';

    char *rest = line;
    if (!text_equal(strsep(&rest, " "), type) || !rest || !text_to_number(rest, &size))
        return error_set(err, ERROR_INVALID, "the object %s is absent, or is no %s", name, type);
    if (size > *room)
        return refuse_size(err);
    *room -= size;
    if (fread(buffer_reserve(content, size + 1), 1, size + 1, walk->answers) != size + 1)
        return error_set(err, ERROR_FAILED, "git can't read the object %s", name);
    buffer_commit(content, size); /* without the newline that follows it */
    return true;
}

/* An entry is its mode in octal, a space, its name, a NUL byte and its id. */
bool git_take_entry(struct bytes *tree, size_t id_size, struct git_entry *entry_out)
{
    const char *name_end = memchr(tree->data, '\0', tree->size);
    size_t digits = name_end ? strspn(tree->data, "01234567") : 0;
    size_t size = name_end ? (size_t)(name_end - tree->data) + 1 + id_size : 0;

    if (digits == 0 || tree->data[digits] != ' ' || size > tree->size)
        return false;

    unsigned long mode = strtoul(tree->data, NULL, 8);
    *entry_out = (struct git_entry){.mode = (uint32_t)mode, .name = tree->data + digits + 1};
    sodium_bin2hex(entry_out->id, sizeof entry_out->id, (const uint8_t *)name_end + 1, id_size);
    *tree = (struct bytes){tree->data + size, tree->size - size};
    return mode <= UINT16_MAX;
}

/* git's own tools refuse these names, but a crafted tree can hold them. */
static bool is_safe_name(const char *name)
{
    return name[0] && !strchr(name, '/') && !text_equal(name, ".") && !text_equal(name, "..") &&
           strcasecmp(name, ".git") != 0;
}

static bool add_blob(struct git_export_walk *walk, const char *path, const struct git_entry *entry,
                     struct error *err)
{
    AUTO_BUFFER struct buffer content = {0};

    if (!read_object(walk, entry->id, "blob", &walk->file_room, &content, err))
        return false;
    if (!S_ISLNK(entry->mode) || entry->mode & S_IXUSR) {
        struct node file = node_file(buffer_bytes(&content), content_plain_mode(entry->mode), NULL);
        return tar_add(&walk->tar, path, &file, err);
    }
    if (content.size == 0 || content.size > TREE_PATH_MAX || memchr(content.data, 0, content.size))
        return error_set(err, ERROR_INVALID, "the link %s has no usable target",
                         text_printable(path).s);

    struct node link = node_link(buffer_text(&content), NULL);
    return tar_add(&walk->tar, path, &link, err);
}

static bool add_entry(struct git_export_walk *walk, const char *path, const struct git_entry *entry,
                      struct error *err)
{
    struct node node = node_folder(NULL);

    if (!is_safe_name(entry->name) || strlen(path) >= TREE_PATH_MAX)
        return error_set(err, ERROR_INVALID, "the commit holds the unusable path %s",
                         text_printable(path).s);
    /* A few objects that refer to one another can spell out an enormous tree. */
    if (++walk->entries > UNPACK_ENTRIES_MAX)
        return refuse_size(err);
    if ((entry->mode & S_IFMT) == GITLINK_TYPE)
        node = node_file(bytes_of_text(entry->id), SUBMODULE_MODE, NULL);
    else if (!S_ISDIR(entry->mode))
        return add_blob(walk, path, entry, err);
    return tar_add(&walk->tar, path, &node, err);
}

/* In the object's own order, each folder before what it holds. A path's limit bounds the depth. */
static bool add_tree(struct git_export_walk *walk, const char *folder, const char *name,
                     struct error *err)
{
    AUTO_BUFFER struct buffer content = {0};
    AUTO_BUFFER struct buffer path = {0};
    struct git_entry entry;

    if (!read_object(walk, name, "tree", &walk->tree_room, &content, err))
        return false;
    for (struct bytes rest = buffer_bytes(&content); rest.size > 0;) {
        if (!git_take_entry(&rest, walk->id_size, &entry))
            return error_set(err, ERROR_INVALID, "the tree %s is malformed", name);
        buffer_clear(&path);
        buffer_printf(&path, "%s%s%s", folder, folder[0] ? "/" : "", entry.name);
        if (!add_entry(walk, buffer_text(&path), &entry, err) ||
            (S_ISDIR(entry.mode) && !add_tree(walk, buffer_text(&path), entry.id, err)))
            return false;
    }
    return true;
}

bool git_export(const struct git_program *git, const char *commit, int fd, struct error *err)
{
    static const char *const arguments[] = {"cat-file", "--batch=%(objecttype) %(objectsize)",
                                            NULL};
    CLEANUP(walk_close)
    struct git_export_walk walk = {
        .id_size = SMALLER(strlen(commit) / 2, GIT_ID_SIZE_MAX),
        .tar = {.fd = fd},
        .file_room = DOWNLOAD_SIZE_MAX,
        .tree_room = TREES_SIZE_MAX,
    };
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return error_system(err, "can't start git");
    AUTO_CLOSE int ours = ends[0];
    AUTO_CLOSE int theirs = ends[1];
    if (!git_program_start(git, arguments, theirs, &walk.reader, err))
        return false;
    fd_close(&theirs);
    if (!(walk.answers = fdopen(ours, "r")))
        return error_system(err, "can't start git");
    take_fd(&ours);
    return add_tree(&walk, "", arena_printf(git->arena, "%.64s^{tree}", commit), err) &&
           tar_finish(&walk.tar, err);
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
