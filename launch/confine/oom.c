/* A run and the host's OOM killer. */
#include "launch/confine/oom.h"

#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/folder.h"
#include "base/process.h"
#include "base/setting.h"
#include "base/text.h"
#include "base/units.h"

#define OWN_SCORE "/proc/self/oom_score_adj"

bool oom_give_up_protection(struct error *err)
{
    AUTO_ARENA struct arena arena = {0};

    return setting_read(&arena, OWN_SCORE)[0] != '-' || setting_write(OWN_SCORE, "0", err);
}

bool oom_count_kill(const struct cgroup *parent, const struct cgroup_owner *owner,
                    struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    const struct cgroup_owner own = {owner->folder, arena_printf(&arena, "%s-oom", owner->name)};
    struct cgroup starved = {0};
    int status = 0;

    /* No engine hears of it in version 1, and a guest's word must not make the host panic. */
    if (parent->version != 2 || text_equal(setting_read(&arena, "/proc/sys/vm/panic_on_oom"), "2"))
        return true;
    if (!cgroup_make(&arena, parent, &own, CONTROLLER_MEMORY, 0, &starved, err))
        return false;

    const char *members = path_join(&arena, cgroup_unified_folder(&starved), "cgroup.procs");
    pid_t pid = fork();
    if (pid < 0)
        return error_system(err, "can't start a process");
    if (pid == 0) {
        char *page = mmap(NULL, KIB, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

        if (page != MAP_FAILED && setting_write(OWN_SCORE, "1000", err) &&
            setting_write(members, "0", err))
            *(volatile char *)page = 1;
        _exit(0);
    }
    return process_wait(pid, &status, err) &&
           (status == 128 + SIGKILL || error_set(err, ERROR_FAILED, "the kernel killed nothing"));
}
