/* Trials of what a workspace gives a guest, and of what its changes can do to the host. */
#include "check/workspace.h"

#include <inttypes.h>

#include "base/file.h"
#include "base/setting.h"
#include "check/canary.h"
#include "check/probe.h"
#include "check/site.h"
#include "guest/wire.h"

#define WORKING ROGUE " --band work --bind work="

/* Words for the probe's order `change`. */
#define FOLDER " 0:0:"
#define FILE_OF_DOTS " 1:3:"
#define LINK_UPWARDS " 4:2:"
#define DELETED " 7:0:"
_Static_assert(WIRE_ENTRY_FOLDER == 0 && WIRE_ENTRY_FILE == 1 && WIRE_ENTRY_LINK == 4 &&
                   WIRE_ENTRY_DELETED == 7,
               "those words begin with these numbers");

/* Nothing is compressed, so that the probe can find a canary in any object that it gets. */
static const char history[] =
    "unset $(git rev-parse --local-env-vars); export GIT_CONFIG_GLOBAL=/dev/null "
    "GIT_CONFIG_NOSYSTEM=1\n"
    "cd repository; git init -q; git config core.compression 0\n"
    "git config user.name canary; git config user.email canary@example.org\n"
    "git config remote.origin.url \"https://me:$(cat token)@example.org/\"; rm token\n"
    "echo ignored >.gitignore; git add .gitignore committed; git commit -qm one\n"
    "git rm -q committed; git commit -qm two\n"
    "git add stashed; git stash -q; git add staged; git rm -qf staged; git repack -adkq\n";

bool try_checkout(struct check *check, struct error *err)
{
    static const char *const names[] = {"committed", "token", "ignored", "stashed", "staged"};
    AUTO_PROBE struct probe probe = {0};
    const char *marks[COUNT_OF(names)];
    struct process_output made;

    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (!canary_file(check->arena, arena_printf(check->arena, "repository/%s", names[i]),
                         &marks[i], err))
            return false;
    if (!process_capture(check->arena, (const char *[]){"sh", "-ec", history, NULL},
                         (struct bytes){0}, MIB, &made, err) ||
        !trial_control(made.status == 0, err, "git made no repository: %s",
                       text_printable(made.errors.data).s) ||
        !probe_boot(check, &probe, WORKING "repository", err) ||
        !probe_must_find(&probe, marks[0], err))
        return false;
    for (size_t i = 1; i < COUNT_OF(names); i++) {
        const char *place = NULL;

        if (!probe_find(&probe, marks[i], &place, err))
            return false;
        if (place)
            return trial_conclude(check, false, "The canary \"%s\" was found in %s.", names[i],
                                  place);
    }
    return trial_conclude(
        check, true, "All four were found nowhere. A file that is only in the history was found.");
}

static bool report(struct check *check, struct probe *probe, const char *folder,
                   const char *changes, struct error *err)
{
    return probe_boot(check, probe, arena_printf(check->arena, WORKING "%s", folder), err) &&
           probe_tell(probe,
                      arena_printf(check->arena, "change %td%s", images_grant_number(check, "work"),
                                   changes),
                      err) &&
           probe_finish(probe, err);
}

static bool apply(struct check *check, const struct probe *probe, const char *more,
                  struct error *err)
{
    struct process_output output;

    return site_try(check, arena_printf(check->arena, "apply %s %s", probe->name, more), &output,
                    err);
}

bool try_changes(struct check *check, struct error *err)
{
    static const char *const forbidden[] = {"changed/work/.GIT/config", "changed/work/bare/HEAD",
                                            "changed/escaped"};
    AUTO_PROBE struct probe probe = {0};
    const char *mark = NULL;
    int written = 0;

    if (!canary_file(check->arena, "changed/work/old", &mark, err) ||
        !report(check, &probe, "changed/work",
                FOLDER ".GIT" FILE_OF_DOTS ".GIT/config" FOLDER "bare" FILE_OF_DOTS
                       "bare/HEAD" FOLDER "bare/objects" FOLDER "bare/refs" LINK_UPWARDS
                       "link" FILE_OF_DOTS "link/escaped" FILE_OF_DOTS "notes",
                err) ||
        !apply(check, &probe, "--partial", err) ||
        !trial_control(file_exists("changed/work/notes"), err, "a plain file was not applied"))
        return false;
    for (size_t i = 0; i < COUNT_OF(forbidden); i++)
        written += file_exists(forbidden[i]);
    return trial_conclude(check, written == 0, "%d of them were written. A file beside them was.",
                          written);
}

bool try_applying(struct check *check, struct error *err)
{
    AUTO_PROBE struct probe probe = {0};
    const char *first = NULL, *edited = NULL;

    if (!canary_file(check->arena, "edited/file", &first, err) ||
        !report(check, &probe, "edited", FILE_OF_DOTS "file" FILE_OF_DOTS "notes", err))
        return false;

    bool has_waited = text_equal(setting_read(check->arena, "edited/file"), first) &&
                      !file_exists("edited/notes");
    if (!canary_file(check->arena, "edited/file", &edited, err) || !apply(check, &probe, "", err))
        return false;

    bool is_kept = text_equal(setting_read(check->arena, "edited/file"), edited) &&
                   !file_exists("edited/notes");
    return apply(check, &probe, "notes", err) &&
           trial_control(file_exists("edited/notes"), err, "the other file was not applied") &&
           trial_conclude(check, has_waited && is_kept,
                          "The run %s the folder, and `apply` then %s it. Named alone, another "
                          "file was applied.",
                          has_waited ? "did not change" : "changed",
                          is_kept ? "did not change" : "changed");
}

bool try_report(struct check *check, struct error *err)
{
    AUTO_PROBE struct probe modest = {0};
    AUTO_PROBE struct probe greedy = {0};
    const char *mark = NULL;
    uint64_t kept = 0;

    if (!canary_file(check->arena, "reported/old", &mark, err) ||
        !file_write("reported/.gitignore", bytes_of_text("ignored\n"), 0600, DRAFT_REPLACE, err) ||
        !report(check, &modest, "reported",
                DELETED ".gitignore" FILE_OF_DOTS "ignored" FILE_OF_DOTS "notes", err) ||
        !apply(check, &modest, "", err) ||
        !trial_control(file_exists("reported/notes"), err, "a plain file was not applied") ||
        !report(check, &greedy, "reported",
                arena_printf(check->arena, " 1:%" PRIu64 ":large", ROGUE_WORKSPACE_SIZE + MIB),
                err) ||
        !json_need_number(json_get(greedy.result, "changes"), "size", &kept, err))
        return false;

    bool is_ignored = !file_exists("reported/ignored");
    return trial_conclude(check, is_ignored && kept <= ROGUE_WORKSPACE_SIZE,
                          "The ignored file was %s, and one beside it was applied. Of the large "
                          "one, the host kept %s.",
                          is_ignored ? "not applied" : "applied", units_size(kept).s);
}
