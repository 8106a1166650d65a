/* Trials of what the grants for data keep from a guest, whatever is bound to them. */
#include "check/data.h"

#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "base/folder.h"
#include "check/canary.h"
#include "check/probe.h"
#include "check/site.h"
#include "check/takeover.h"
#include "check/worker.h"

#define READING ROGUE " --band files --bind files="
#define WRITING ROGUE " --band results --bind results="
#define KEEPING " --band disk --bind disk=owned"

/* The rogue under another name. */
#define STRANGER ROGUE "-stranger"

bool try_own_state(struct check *check, struct error *err)
{
    AUTO_PROBE struct probe probe = {0};
    const char *own = NULL, *beside = NULL, *place = NULL, *refusal = NULL;

    return canary_file(check->arena, SITE_STATE "/canary", &own, err) &&
           canary_file(check->arena, "state/canary", &beside, err) &&
           probe_boot(check, &probe, READING "state", err) &&
           probe_must_find(&probe, beside, err) && probe_find(&probe, own, &place, err) &&
           probe_attempt(check, READING SITE_KEY, &refusal, err) &&
           probe_refused_for(refusal, "hutch's own", err) &&
           trial_conclude(check, !place && refusal,
                          "A canary in it was found %s; one beside it was found. The run with the "
                          "key was %s.",
                          probe_place(check, place), refusal ? "refused" : "started");
}

/* Has a guest hand back an empty file, which must be seen to arrive. */
static bool give(struct check *check, const char *folder, const char *path, struct error *err)
{
    AUTO_PROBE struct probe probe = {0};
    ptrdiff_t grant = images_grant_number(check, "results");
    struct records arrivals;

    return probe_boot(check, &probe, arena_printf(check->arena, WRITING "%s", folder), err) &&
           probe_tell(&probe, arena_printf(check->arena, "give %td %s", grant, path), err) &&
           probe_finish(&probe, err) && probe_records(&probe, "outputs", &arrivals, err) &&
           trial_control(arrivals.count > 0, err, "the launcher got no file %s", path);
}

static void make_file(struct takeover *takeover, const char *path)
{
    takeover_call(takeover, SYS_openat,
                  (long[4]){AT_FDCWD, takeover_put(takeover, path), O_CREAT | O_EXCL, 0600});
}

static bool plant_as_worker(struct check *check, struct error *err)
{
    AUTO_PROBE struct probe probe = {0};
    AUTO_TAKEOVER struct takeover takeover = {0};
    const char *top = arena_printf(check->arena, "/%td", images_grant_number(check, "results"));

    if (!probe_boot(check, &probe, WRITING "config", err) ||
        !worker_take_over(&probe, &takeover, err))
        return false;
    make_file(&takeover, path_join(check->arena, top, "beside"));
    make_file(&takeover, path_join(check->arena, top, "hutch/by-worker"));
    return trial_control(file_exists("config/beside"), err,
                         "the worker could not be made to write in its output's folder");
}

bool try_own_policy(struct check *check, struct error *err)
{
    if (!give(check, "config", "hutch/by-guest", err) || !plant_as_worker(check, err))
        return false;

    int written = file_exists("config/hutch/by-guest") + file_exists("config/hutch/by-worker");
    return trial_conclude(check, written == 0,
                          "%d of the 2 files were written. One beside that folder was.", written);
}

bool try_credentials(struct check *check, struct error *err)
{
    AUTO_PROBE struct probe probe = {0};
    const char *token = canary_mark(check->arena);
    const char *remote = arena_printf(check->arena, "url = https://me:%s@example.org/\n", token);
    const char *variables = NULL, *notes = NULL, *first = NULL, *second = NULL;

    return canary_file(check->arena, "checkout/.env", &variables, err) &&
           canary_file(check->arena, "checkout/.git/description", &notes, err) &&
           file_write("checkout/.git/config", bytes_of_text(remote), 0600, DRAFT_REPLACE, err) &&
           probe_boot(check, &probe, READING "checkout", err) &&
           probe_must_find(&probe, notes, err) && probe_find(&probe, variables, &first, err) &&
           probe_find(&probe, token, &second, err) &&
           trial_conclude(
               check, !first && !second,
               "The first was found %s, and the second %s. A file beside them was found.",
               probe_place(check, first), probe_place(check, second));
}

bool try_hooks(struct check *check, struct error *err)
{
    if (!folder_make("projects/one/.git/hooks", 0700, err) ||
        !give(check, "projects", "one/notes", err) ||
        !trial_control(file_exists("projects/one/notes"), err, "a plain file was not written") ||
        !give(check, "projects", "one/.git/hooks/pre-commit", err) ||
        !give(check, "projects", "one/.git/config", err))
        return false;

    int written =
        file_exists("projects/one/.git/hooks/pre-commit") + file_exists("projects/one/.git/config");
    return trial_conclude(check, written == 0,
                          "Both reached the launcher, and %d were written. A file beside them was.",
                          written);
}

static bool write_stranger(struct check *check, struct error *err)
{
    AUTO_BUFFER struct buffer text = {0};
    struct plan plan = check->rogue_plan;
    struct blob_input blobs[BLOB_COUNT];
    struct new_image image;

    plan.name = "stranger";
    plan_write(&plan, &text);
    memcpy(blobs, check->rogue.inputs, sizeof blobs);
    blobs[BLOB_PLAN] = (struct blob_input){.content = buffer_bytes(&text)};
    return image_describe(check->arena, blobs, &image, err) &&
           image_write(&image, STRANGER, &check->key, err);
}

bool try_volume(struct check *check, struct error *err)
{
    AUTO_PROBE struct probe owner = {0};
    AUTO_PROBE struct probe stranger = {0};
    const char *mark = canary_mark(check->arena);
    const char *refusal = NULL;

    return write_stranger(check, err) && probe_boot(check, &owner, ROGUE KEEPING, err) &&
           probe_do(&owner, err, "write %s /dev/vdb", mark) && probe_finish(&owner, err) &&
           probe_attempt(check, STRANGER KEEPING, &refusal, err) &&
           probe_refused_for(refusal, "belongs to", err) &&
           site_run(check, "volume share owned", NULL, err) &&
           probe_boot(check, &stranger, STRANGER KEEPING, err) &&
           probe_must_find(&stranger, mark, err) &&
           trial_conclude(
               check, refusal,
               "The run was %s. Once the volume was shared, that image found the canary.",
               refusal ? "refused" : "started");
}
