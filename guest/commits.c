/*
 * The commits that the application made. The history that went in is packed, and the workspace's
 * settings have git store new objects singly and uncompressed. So the new commits are those that
 * can be read without a pack's reader or zlib.
 */
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "guest/init.h"

#define COMMITS_MAX 1000
#define ID_MIN 40
#define ID_MAX 64

#define STASH ".git/refs/stash"
#define HEAD_LOG ".git/logs/HEAD"

struct guest_checkout {
    unsigned grant;
    int folder;
    const char *path;
    char branch[PATH_MAX]; /* the file of its current one */
};

/* The file in hand, and a NUL byte. The end of a longer message is left off. */
static char text[64 * 1024];

static size_t read_in_git(int checkout, const char *path)
{
    int fd = openat(checkout, path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    ssize_t count = read(fd, text, sizeof text - 1);
    size_t size = count > 0 ? (size_t)count : 0;

    close(fd);
    text[size] = '\0';
    return size;
}

/* After zlib's two bytes, each stored block has a byte of flags, its size, and that size again. */
static void join_blocks(size_t size)
{
    const uint8_t *data = (const uint8_t *)text;
    size_t joined = 0;

    for (size_t at = 2, is_last = 0; !is_last && at + 5 <= size && data[at] <= 1;) {
        size_t length = SMALLER((size_t)(data[at + 1] | data[at + 2] << 8), size - at - 5);

        is_last = data[at];
        memmove(text + joined, text + at + 5, length);
        joined += length;
        at += 5 + length;
    }
    memset(text + joined, 0, SMALLER(2, sizeof text - joined));
}

/* The headers and the message of the commit whose id ID begins with; or NULL. */
static const char *read_commit(int checkout, const char *id)
{
    int length = (int)strspn(id, "0123456789abcdef");
    char path[sizeof ".git/objects//" + ID_MAX];

    if (length < ID_MIN || length > ID_MAX)
        return NULL;
    snprintf(path, sizeof path, ".git/objects/%.2s/%.*s", id, length - 2, id + 2);
    join_blocks(read_in_git(checkout, path));
    return strncmp(text, "commit ", strlen("commit ")) == 0 ? text + strlen(text) + 1 : NULL;
}

/* Gives each line of a file to TAKE, until that returns true. */
static void read_lines(const struct guest_checkout *checkout, const char *path,
                       bool (*take)(const struct guest_checkout *checkout, const char *line))
{
    FILE *file = fdopen(openat(checkout->folder, path, O_RDONLY | O_NONBLOCK | O_CLOEXEC), "r");
    char line[PATH_MAX];

    while (file && fgets(line, sizeof line, file)) {
        line[strcspn(line, "\n")] = '\0';
        if (take(checkout, line))
            break;
    }
    if (file)
        fclose(file);
}

/* Each line of packed-refs is an id, a space and a name. */
static bool take_packed_branch(const struct guest_checkout *checkout, const char *line)
{
    const char *name = strchrnul(line, ' ');

    if (!*name || strcmp(name + 1, checkout->branch + strlen(".git/")) != 0)
        return false;
    snprintf(text, sizeof text, "%s", line);
    return true;
}

/* The id of the commit at which HEAD is. The next read overwrites it. */
static const char *read_head(struct guest_checkout *checkout)
{
    const char *name = text + strlen("ref: ");

    read_in_git(checkout->folder, ".git/HEAD");
    if (strncmp(text, "ref: ", strlen("ref: ")) != 0)
        return text;
    snprintf(checkout->branch, sizeof checkout->branch, ".git/%.*s", (int)strcspn(name, "\n"),
             name);
    if (read_in_git(checkout->folder, checkout->branch) == 0)
        read_lines(checkout, ".git/packed-refs", take_packed_branch);
    return text;
}

/* The commits that HEAD reaches through new ones, and the trees of the new ones. */
static struct {
    char ids[3 * COMMITS_MAX][ID_MAX + 1];
    size_t count;
} reached;

static bool is_reached(const char *id)
{
    for (size_t i = 0; i < reached.count; i++)
        if (strncmp(id, reached.ids[i], ID_MIN) == 0)
            return true;
    return false;
}

static void reach(const char *id)
{
    if (reached.count < COUNT_OF(reached.ids) && !is_reached(id))
        snprintf(reached.ids[reached.count++], sizeof *reached.ids, "%.*s", ID_MAX, id);
}

static void follow_head(struct guest_checkout *checkout)
{
    reached.count = 0;
    reach(read_head(checkout));
    for (size_t i = 0; i < reached.count; i++) {
        const char *at = read_commit(checkout->folder, reached.ids[i]);
        const char *gap = at ? strstr(at, "\n\n") : NULL;

        if (gap)
            reach(at + strlen("tree "));
        while (gap && (at = strstr(at, "\nparent ")) && at < gap)
            reach(at += strlen("\nparent "));
    }
}

/* REF is where the id was found. A commit that was squashed or reworded has its tree in HEAD's. */
static bool send_if_unmerged(const struct guest_checkout *checkout, const char *id, const char *ref)
{
    const char *commit = is_reached(id) ? NULL : read_commit(checkout->folder, id);
    static char path[2 * PATH_MAX];

    if (!commit || is_reached(commit + strlen("tree ")))
        return false;
    snprintf(path, sizeof path, "%s%s%s", checkout->path, *checkout->path ? "/" : "", ref);
    port_send(WIRE_ENTRY, checkout->grant, &(struct wire_entry){0, WIRE_ENTRY_UNMERGED, 0},
              sizeof(struct wire_entry), path);
    return true;
}

static void check_ref(const struct guest_checkout *checkout, const char *ref)
{
    if (read_in_git(checkout->folder, ref) > 0)
        send_if_unmerged(checkout, text, ref);
}

/* Checks each file beneath the folder REF, with NAME appended to each name in it. */
static void check_refs(const struct guest_checkout *checkout, char ref[static PATH_MAX],
                       const char *name)
{
    DIR *inner =
        fdopendir(openat(checkout->folder, ref, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    size_t length = strlen(ref);

    if (!inner) {
        check_ref(checkout, ref);
        return;
    }
    for (const struct dirent *item = NULL; length < WIRE_PATH_MAX && (item = readdir(inner));) {
        snprintf(ref + length, PATH_MAX - length, "/%s%s", item->d_name, name);
        if (*item->d_name != '.')
            check_refs(checkout, ref, name);
    }
    closedir(inner);
}

/* A reference's own file, if it has one, is newer than its line. */
static bool check_packed(const struct guest_checkout *checkout, const char *line)
{
    char ref[PATH_MAX + sizeof ".git/"];
    const char *name = strchrnul(line, ' ');

    snprintf(ref, sizeof ref, ".git/%s", name + (*name != '\0'));
    if ((strstr(ref, "/refs/heads/") || strcmp(ref, STASH) == 0) &&
        faccessat(checkout->folder, ref, F_OK, 0) < 0)
        send_if_unmerged(checkout, line, ref);
    return false;
}

/* Git logs a detached HEAD that is left by its id. */
static bool check_departure(const struct guest_checkout *checkout, const char *line)
{
    static const char mark[] = "\tcheckout: moving from ";
    const char *found = strstr(line, mark);

    return found && send_if_unmerged(checkout, found + strlen(mark), HEAD_LOG);
}

static void send_messages(struct guest_checkout *checkout, size_t *room)
{
    const char *id = read_head(checkout);

    for (int count = 0; count < COMMITS_MAX; count++) {
        const char *commit = read_commit(checkout->folder, id);
        const char *gap = commit ? strstr(commit, "\n\n") : NULL;
        struct wire_entry entry = {gap ? strlen(gap + 2) : 0, WIRE_ENTRY_MESSAGE, 0};

        if (!gap || entry.size > *room)
            return;
        *room -= entry.size;
        if (entry.size > 0) {
            port_send(WIRE_ENTRY, checkout->grant, &entry, sizeof entry, checkout->path);
            port_send(WIRE_CONTENT, checkout->grant, NULL, 0, gap + 2);
        }
        const char *parent = strstr(commit, "\nparent ");
        id = parent && parent < gap ? parent + strlen("\nparent ") : "";
    }
}

void commits_send(unsigned grant, int folder, const char *path, size_t *room)
{
    struct guest_checkout checkout = {grant, folder, path, ""};

    send_messages(&checkout, room);
    follow_head(&checkout);
    check_refs(&checkout, (char[PATH_MAX]){".git/refs/heads"}, "");
    check_refs(&checkout, (char[PATH_MAX]){".git/worktrees"}, "/HEAD");
    check_ref(&checkout, STASH);
    read_lines(&checkout, ".git/packed-refs", check_packed);
    read_lines(&checkout, HEAD_LOG, check_departure);
}
