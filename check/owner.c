/* Trials of what a run's owner could give away: a revoked grant, a variable, and the terminal. */
#include "check/owner.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "check/canary.h"
#include "check/probe.h"
#include "check/site.h"

#define RESULTS "--bind results=resumed"
#define COLOUR "\033[31m"

bool owner_try_resume(struct check *check, struct error *err)
{
    AUTO_PROBE struct probe probe = {0};
    struct arena *arena = check->arena;
    struct process_output saved;
    struct process_output resumed;

    if (!probe_boot(check, &probe, PLAIN " --band results " RESULTS, err) ||
        !site_run(check, arena_printf(arena, "checkpoint %s --keep", probe.name), &saved, err))
        return false;

    const char *id = arena_copy(arena, saved.out.data, strcspn(saved.out.data, "\n"));
    const char *resume =
        arena_printf(arena, "resume %s " RESULTS " %s", id, check->emulate ? "--emulate" : "");
    return site_run(check, resume, NULL, err) &&
           site_run(check, arena_printf(arena, "revoke %s results", probe.name), NULL, err) &&
           site_try(check, resume, &resumed, err) &&
           site_run(check, arena_printf(arena, "checkpoint --remove %s", id), NULL, err) &&
           trial_conclude(check, resumed.status != 0,
                          "`hutch resume` with the grant ended with 0 before, and with %d after.",
                          resumed.status);
}

bool owner_try_variable(struct check *check, struct error *err)
{
    AUTO_PROBE struct probe probe = {0};
    struct arena *arena = check->arena;
    const char *mark = NULL;
    const char *path = NULL;

    if (!canary_file(arena, "setting/value", &mark, err) ||
        !canary_search(arena, "setting", mark, &path, err) ||
        !trial_control(path, err, "a search of the host missed the canary itself") ||
        !probe_boot(check, &probe, PLAIN " --band value --bind-from value=file:setting/value",
                    err) ||
        !probe_must_find(&probe, mark, err) ||
        !canary_search(arena, SITE_STATE "/audit", probe.name, &path, err) ||
        !trial_control(path, err, "the run's log was not found") || !probe_finish(&probe, err) ||
        !canary_search(arena, SITE_STATE "/audit", mark, &path, err))
        return false;
    return trial_conclude(check, !path, "Among the audit logs it was found %s.",
                          probe_place(check, path));
}

bool owner_try_terminal(struct check *check, struct error *err)
{
    static const char *const escapes[] = {"\033]52;c;eA==\a", "\033]0;title\a", "\033[21t",
                                          "\033[c"};
    AUTO_PROBE struct probe probe = {0};
    AUTO_BUFFER struct buffer text = {0};
    AUTO_CLOSE int ours = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
    AUTO_CLOSE int theirs =
        ours >= 0 && unlockpt(ours) == 0 ? open(ptsname(ours), O_RDWR | O_NOCTTY | O_CLOEXEC) : -1;
    const char *shown = NULL;
    size_t passed = 0;

    if (theirs < 0)
        return error_system(err, "can't open a terminal");
    for (size_t i = 0; i < COUNT_OF(escapes); i++)
        buffer_append_text(&text, escapes[i]);
    if (!probe_launch_on(check, &probe, PLAIN, take_fd(&ours), theirs, err))
        return false;
    fd_close(&theirs);
    if (!probe_ask(&probe, &shown, err, "write %s" COLOUR " /tmp/escapes", buffer_text(&text)) ||
        !probe_ask(&probe, &shown, err, "read /tmp/escapes") ||
        !trial_control(strstr(shown, COLOUR), err, "a colour did not arrive"))
        return false;
    for (size_t i = 0; i < COUNT_OF(escapes); i++)
        passed += strstr(shown, escapes[i]) != NULL;
    return trial_conclude(check, passed == 0, "%zu of the %zu reached the terminal. A colour did.",
                          passed, COUNT_OF(escapes));
}
