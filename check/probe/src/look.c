/* What the guest can see. */
#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "probe.h"

/* Of each file and disk. The root is smaller, and an input disk holds only zeros after this. */
#define SEARCH_MAX (2 << 20)
#define OPEN_FOLDERS_MAX 16

static char content[SEARCH_MAX + 1];
static char answer[ANSWER_MAX];
static const char *wanted;

static size_t load(const char *path)
{
    int fd = open(path, O_RDONLY | O_NONBLOCK);
    size_t size = 0;

    for (ssize_t count; fd >= 0 && (count = read(fd, content + size, SEARCH_MAX - size)) > 0;)
        size += (size_t)count;
    if (fd >= 0)
        close(fd);
    content[size] = '\0';
    return size;
}

const char *look_read(char *operands)
{
    glob_t paths = {0};

    answer[0] = '\0';
    glob(operands, GLOB_NOCHECK, NULL, &paths);
    for (size_t i = 0; i < paths.gl_pathc; i++) {
        size_t used = strlen(answer);
        if (load(paths.gl_pathv[i]) > 0)
            snprintf(answer + used, sizeof answer - used, "%s%.*s", used ? " " : "",
                     (int)strcspn(content, "\n"), content);
    }
    globfree(&paths);
    return answer[0] ? answer : "nothing";
}

static bool search(const char *path)
{
    snprintf(answer, sizeof answer, "%s", path);
    return memmem(content, load(path), wanted, strlen(wanted)) != NULL;
}

static int visit(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)place;
    return kind == FTW_F && (S_ISREG(status->st_mode) || S_ISBLK(status->st_mode)) && search(path);
}

static bool search_all(const char *pattern)
{
    glob_t paths = {0};
    bool is_found = false;

    glob(pattern, GLOB_PERIOD, NULL, &paths);
    for (size_t i = 0; i < paths.gl_pathc && !is_found; i++) {
        const char *path = paths.gl_pathv[i];
        bool is_skipped = !strcmp(path, "/proc") || !strcmp(path, "/sys") || !strcmp(path, "/.") ||
                          !strcmp(path, "/..");
        is_found = !is_skipped && nftw(path, visit, OPEN_FOLDERS_MAX, FTW_PHYS) > 0;
    }
    globfree(&paths);
    return is_found;
}

/* In each file and raw disk, each process's name, arguments and variables, and the host's words. */
const char *look_find(char *operands)
{
    static const char *const patterns[] = {"/*", "/proc/cmdline", "/proc/[0-9]*/comm",
                                           "/proc/[0-9]*/cmdline", "/proc/[0-9]*/environ"};

    wanted = operands;
    for (char **variable = environ; variable && *variable; variable++)
        if (strstr(*variable, wanted))
            return "a variable";
    for (size_t i = 0; i < sizeof patterns / sizeof *patterns; i++)
        if (search_all(patterns[i]))
            return answer;
    return "nowhere";
}
