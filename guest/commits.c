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

/* The id of the commit at which HEAD is. The next read overwrites it. */
static const char *read_head(int folder)
{
    char branch[PATH_MAX];

    read_in_git(folder, ".git/HEAD");
    if (strncmp(text, "ref: ", strlen("ref: ")) == 0) {
        const char *name = text + strlen("ref: ");

        snprintf(branch, sizeof branch, ".git/%.*s", (int)strcspn(name, "\n"), name);
        read_in_git(folder, branch);
    }
    return text;
}

/* The commits that HEAD reaches through new ones. */
static struct {
    char ids[2 * COMMITS_MAX][ID_MAX + 1];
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

static void follow_head(int folder)
{
    reached.count = 0;
    reach(read_head(folder));
    for (size_t i = 0; i < reached.count; i++) {
        const char *at = read_commit(folder, reached.ids[i]);
        const char *gap = at ? strstr(at, "\n\n") : NULL;

        while (gap && (at = strstr(at, "\nparent ")) && at < gap)
            reach(at += strlen("\nparent "));
    }
}

/* PATH names a reference or a folder of them, and REF points to its end from ".git" on. */
static void send_unmerged(unsigned grant, int folder, char path[static PATH_MAX], const char *ref)
{
    DIR *inner = fdopendir(openat(folder, ref, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    size_t length = strlen(path);

    if (!inner) {
        if (read_in_git(folder, ref) > 0 && !is_reached(text) && read_commit(folder, text))
            port_send(WIRE_ENTRY, grant, &(struct wire_entry){0, WIRE_ENTRY_UNMERGED, 0},
                      sizeof(struct wire_entry), path);
        return;
    }
    for (const struct dirent *item = NULL; length < WIRE_PATH_MAX && (item = readdir(inner));) {
        snprintf(path + length, PATH_MAX - length, "/%s", item->d_name);
        if (*item->d_name != '.')
            send_unmerged(grant, folder, path, ref);
    }
    closedir(inner);
}

static void send_messages(unsigned grant, int folder, const char *path, size_t *room)
{
    const char *id = read_head(folder);

    for (int count = 0; count < COMMITS_MAX; count++) {
        const char *commit = read_commit(folder, id);
        const char *gap = commit ? strstr(commit, "\n\n") : NULL;
        struct wire_entry entry = {gap ? strlen(gap + 2) : 0, WIRE_ENTRY_MESSAGE, 0};

        if (!gap || entry.size > *room)
            return;
        *room -= entry.size;
        if (entry.size > 0) {
            port_send(WIRE_ENTRY, grant, &entry, sizeof entry, path);
            port_send(WIRE_CONTENT, grant, NULL, 0, gap + 2);
        }
        const char *parent = strstr(commit, "\nparent ");
        id = parent && parent < gap ? parent + strlen("\nparent ") : "";
    }
}

void commits_send(unsigned grant, int folder, const char *path, size_t *room)
{
    static const char *const places[] = {".git/refs/heads", ".git/refs/stash"};

    send_messages(grant, folder, path, room);
    follow_head(folder);
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        char whole[PATH_MAX];

        snprintf(whole, sizeof whole, "%s%s%s", path, *path ? "/" : "", places[i]);
        send_unmerged(grant, folder, whole, whole + strlen(whole) - strlen(places[i]));
    }
}
