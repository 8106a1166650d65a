/* Makes one run's cgroups, sets their ceilings and reads their counters. */
#include "launch/confine/cgroup.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/setting.h"
#include "base/text.h"

/* The kernel's usual period, and the longest, for shares whose quota would fall below its least. */
#define PERIOD_US 100000
#define LONG_PERIOD_US 1000000
#define QUOTA_MIN_US 1000

/* A cgroup is busy until a killed monitor has freed its memory. After this a later sweep tries. */
#define BUSY_POLL_US 1000
#define BUSY_POLLS_MAX 500

/* Where each counter is, in version 1 and in version 2. A file with no key holds one number. */
static const struct counter_source {
    enum controller controller;
    const char *file, *key;
    uint64_t divisor;
} counter_sources[][2] = {
    [COUNTER_CPU_MS] = {{CONTROLLER_CPU_ACCOUNT, "cpuacct.usage", NULL, 1000000},
                        {CONTROLLER_CPU_ACCOUNT, "cpu.stat", "usage_usec", 1000}},
    [COUNTER_THROTTLED_MS] = {{CONTROLLER_CPU, "cpu.stat", "throttled_time", 1000000},
                              {CONTROLLER_CPU, "cpu.stat", "throttled_usec", 1000}},
    [COUNTER_THROTTLED_PERIODS] = {{CONTROLLER_CPU, "cpu.stat", "nr_throttled", 1},
                                   {CONTROLLER_CPU, "cpu.stat", "nr_throttled", 1}},
    [COUNTER_MEMORY_PEAK] = {{CONTROLLER_MEMORY, "memory.max_usage_in_bytes", NULL, 1},
                             {CONTROLLER_MEMORY, "memory.peak", NULL, 1}},
    [COUNTER_MEMORY_KILLS] = {{CONTROLLER_MEMORY, "memory.oom_control", "oom_kill", 1},
                              {CONTROLLER_MEMORY, "memory.events", "oom_kill", 1}},
};

static bool limit_cpu(struct arena *arena, unsigned version, const char *folder,
                      uint64_t thousandths, struct error *err)
{
    uint64_t period = thousandths * PERIOD_US / 1000 < QUOTA_MIN_US ? LONG_PERIOD_US : PERIOD_US;
    const char *period_text = arena_printf(arena, "%" PRIu64, period);
    const char *quota_text = arena_printf(arena, "%" PRIu64, thousandths * period / 1000);

    if (version == 2)
        return setting_write(path_join(arena, folder, "cpu.max"),
                             arena_printf(arena, "%s %s", quota_text, period_text), err);
    return setting_write(path_join(arena, folder, "cpu.cfs_period_us"), period_text, err) &&
           setting_write(path_join(arena, folder, "cpu.cfs_quota_us"), quota_text, err);
}

/* Swap would be a way around the ceiling, and would put the guest's memory on the host's disk. */
static bool limit_memory(struct arena *arena, unsigned version, const char *folder, uint64_t bytes,
                         struct error *err)
{
    const char *text = arena_printf(arena, "%" PRIu64, bytes);
    const char *swap =
        path_join(arena, folder, version == 2 ? "memory.swap.max" : "memory.memsw.limit_in_bytes");

    if (version == 2)
        return setting_write(path_join(arena, folder, "memory.max"), text, err) &&
               (!file_exists(swap) || setting_write(swap, "0", err));
    return setting_write(path_join(arena, folder, "memory.limit_in_bytes"), text, err) &&
           setting_write(path_join(arena, folder, "memory.swappiness"), "0", err) &&
           (!file_exists(swap) || setting_write(swap, text, err));
}

bool cgroup_make(struct arena *arena, const struct cgroup *parent, const struct cgroup_owner *owner,
                 enum controller controller, uint64_t ceiling, struct cgroup *cgroup,
                 struct error *err)
{
    if (!parent->folders[controller] && parent->lack) {
        *err = *parent->lack;
        return false;
    }
    if (!parent->folders[controller])
        return error_set(err, ERROR_MISSING, "the host has no cgroup controller for it");

    const char *folder =
        arena_printf(arena, "%s/hutch-%s", parent->folders[controller], owner->name);
    if (symlink(folder, arena_printf(arena, "%s/" CGROUP_LINK_PREFIX "%s-%u", owner->folder,
                                     owner->name, controller)) < 0)
        return error_system(err, "can't write in %s", text_printable(owner->folder).s);
    if (mkdir(folder, 0755) < 0 && errno != EEXIST)
        return error_system(err, "can't make a cgroup in %s",
                            text_printable(parent->folders[controller]).s);
    if ((controller == CONTROLLER_CPU && ceiling &&
         !limit_cpu(arena, parent->version, folder, ceiling, err)) ||
        (controller == CONTROLLER_MEMORY &&
         !limit_memory(arena, parent->version, folder, ceiling, err)))
        return false;
    cgroup->version = parent->version;
    cgroup->folders[controller] = folder;
    return true;
}

bool cgroup_remove(const char *link, struct error *err)
{
    char cgroup[PATH_MAX] = "";

    if (readlink(link, cgroup, sizeof cgroup - 1) < 0)
        return errno == ENOENT || error_system(err, "can't read %s", text_printable(link).s);
    for (unsigned i = 0; i < BUSY_POLLS_MAX; i++) {
        if (rmdir(cgroup) == 0 || errno != EBUSY)
            return true;
        usleep(BUSY_POLL_US);
    }
    return error_set(err, ERROR_FAILED, "the cgroup %s is still in use", text_printable(cgroup).s);
}

const char *cgroup_unified_folder(const struct cgroup *cgroup)
{
    for (size_t i = 0; cgroup->version == 2 && i < CONTROLLER_COUNT; i++)
        if (cgroup->folders[i])
            return cgroup->folders[i];
    return NULL;
}

bool cgroup_join(const struct cgroup *cgroup, struct error *err)
{
    char path[PATH_MAX];

    /* Only a thread that moves itself, as "0", is spared a wait of many milliseconds for RCU. */
    for (size_t i = 0; cgroup->version == 1 && i < CONTROLLER_COUNT; i++) {
        if (!cgroup->folders[i])
            continue;
        snprintf(path, sizeof path, "%s/tasks", cgroup->folders[i]);
        if (!setting_write(path, "0", err))
            return false;
    }
    return true;
}

uint64_t cgroup_count(const struct cgroup *cgroup, enum counter counter)
{
    AUTO_ARENA struct arena arena = {0};
    const struct counter_source *source = &counter_sources[counter][cgroup->version == 2];
    const char *folder = cgroup->folders[source->controller];

    if (!folder)
        return 0;
    struct strings words =
        strings_split(&arena, setting_read(&arena, path_join(&arena, folder, source->file)), " \n");
    for (size_t i = 0; i < words.count; i++)
        if (!source->key || (i > 0 && text_equal(words.items[i - 1], source->key)))
            return strtoull(words.items[i], NULL, 10) / source->divisor;
    return 0;
}
