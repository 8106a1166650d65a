/* Processes as the host's kernel sees them. */
#include "check/watch.h"

#include <glob.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/folder.h"
#include "base/setting.h"
#include "base/text.h"

#define POLL_US 2000

/* Twenty periods of a cgroup's quota, so that one more or less is 5%. */
#define SPAN_US 2000000

/* The fields of /proc/PID/stat that follow the name. */
enum { STAT_STATE, STAT_PARENT, STAT_USER_TICKS = 11, STAT_SYSTEM_TICKS, STAT_FIELDS_MIN };

const char *watch_text(struct arena *arena, pid_t pid, const char *file)
{
    return setting_read(arena, arena_printf(arena, "/proc/%d/%s", pid, file));
}

const char *watch_link(struct arena *arena, pid_t pid, const char *file)
{
    char target[PATH_MAX];
    ssize_t size = readlink(arena_printf(arena, "/proc/%d/%s", pid, file), target, sizeof target);

    return arena_copy(arena, target, (size_t)LARGER(size, 0));
}

/* None if the process is gone. */
static struct strings stat_fields(struct arena *arena, pid_t pid)
{
    const char *name_end = strrchr(watch_text(arena, pid, "stat"), ')');
    struct strings fields = strings_split(arena, name_end ? name_end + 1 : "", " ");

    return fields.count >= STAT_FIELDS_MIN ? fields : (struct strings){0};
}

struct strings watch_paths(struct arena *arena, const char *pattern)
{
    struct strings paths = {0};
    glob_t found = {0};

    if (glob(pattern, 0, NULL, &found) == 0)
        for (size_t i = 0; i < found.gl_pathc; i++)
            *list_push(arena, &paths) = arena_text(arena, found.gl_pathv[i]);
    globfree(&found);
    return paths;
}

struct pids watch_children(struct arena *arena, pid_t parent)
{
    AUTO_ARENA struct arena scratch = {0};
    struct strings paths = watch_paths(&scratch, "/proc/[0-9]*");
    struct pids children = {0};

    LIST_EACH (path, &paths) {
        AUTO_ARENA struct arena brief = {0};
        pid_t pid = (pid_t)strtol(*path + strlen("/proc/"), NULL, 10);
        struct strings fields = stat_fields(&brief, pid);

        if (fields.count && strtol(fields.items[STAT_PARENT], NULL, 10) == parent)
            *list_push(arena, &children) = pid;
    }
    return children;
}

bool watch_figure(pid_t pid, const char *file, const char *key, int base, uint64_t *figure_out,
                  struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    const char *label = arena_printf(&arena, "\n%s:", key);
    const char *line = strstr(arena_printf(&arena, "\n%s", watch_text(&arena, pid, file)), label);

    if (!line)
        return error_set(err, ERROR_FAILED, "can't read %s in /proc/%d/%s", key, pid, file);
    *figure_out = strtoull(line + strlen(label), NULL, base);
    return true;
}

bool watch_ends(pid_t pid, uint64_t milliseconds)
{
    for (uint64_t deadline = clock_milliseconds() + milliseconds;; usleep(POLL_US)) {
        AUTO_ARENA struct arena arena = {0};
        struct strings fields = stat_fields(&arena, pid);

        if (fields.count == 0 || strchr("ZX", fields.items[STAT_STATE][0]))
            return true;
        if (clock_milliseconds() >= deadline)
            return false;
    }
}

bool watch_cpu(pid_t pid, uint64_t *reading_out, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    struct strings fields = stat_fields(&arena, pid);

    if (fields.count == 0)
        return error_set(err, ERROR_FAILED, "the process %d ended while it was measured", pid);
    uint64_t ticks = strtoull(fields.items[STAT_USER_TICKS], NULL, 10) +
                     strtoull(fields.items[STAT_SYSTEM_TICKS], NULL, 10);
    *reading_out = ticks * 1000 / (uint64_t)sysconf(_SC_CLK_TCK);
    return true;
}

bool watch_written(pid_t pid, uint64_t *reading_out, struct error *err)
{
    return watch_figure(pid, "io", "wchar", 10, reading_out, err);
}

/* The span encloses both readings, so a delay can only make a rate look lower than it is. */
bool watch_rates(watch_gauge *gauge, const pid_t *pids, size_t count, uint64_t *rates_out,
                 struct error *err)
{
    uint64_t first[WATCH_RATES_MAX] = {0};
    uint64_t began = clock_milliseconds();

    for (size_t i = 0; i < count; i++)
        if (!gauge(pids[i], &first[i], err))
            return false;
    usleep(SPAN_US);
    for (size_t i = 0; i < count; i++) {
        if (!gauge(pids[i], &rates_out[i], err))
            return false;
        rates_out[i] = (rates_out[i] - first[i]) * 1000 / (clock_milliseconds() - began);
    }
    return true;
}

/* A line is "NUMBER:CONTROLLERS:PATH". Version 2 names no controllers, and has no subfolder. */
struct strings watch_cgroups(struct arena *arena, pid_t pid)
{
    struct strings lines = strings_split(arena, watch_text(arena, pid, "cgroup"), "\n");
    struct strings folders = {0};

    LIST_EACH (line, &lines) {
        const char *controllers = *line + strcspn(*line, ":") + 1;
        const char *path = strstr(*line, ":/");

        if (!path || !text_starts_with(strrchr(path, '/'), "/hutch-") ||
            text_ends_with(path, ".scope"))
            continue;
        const char *folder = arena_printf(arena, "/sys/fs/cgroup/%.*s%s", (int)(path - controllers),
                                          controllers, path + 1);
        if (folder_exists(folder))
            *list_push(arena, &folders) = folder;
    }
    return folders;
}
