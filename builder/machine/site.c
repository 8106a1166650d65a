/* The launcher's folders, key and policy for the microVMs of steps. */
#include "builder/machine/site.h"

#include <stdlib.h>
#include <sys/file.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/json_writer.h"
#include "base/process.h"
#include "verify/signer.h"

/* It is lasting, so that the next launcher there clears up after one that was killed. */
#define STATE_OF_STEPS "steps"

static const char *const *environment_in(struct arena *arena, const char *folder)
{
    static const char *const own[] = {"CONFIG", "STATE", "CACHE"};
    struct strings variables = {0};

    if (getenv("PATH"))
        *list_push(arena, &variables) = arena_printf(arena, "PATH=%s", getenv("PATH"));
    for (size_t i = 0; i < COUNT_OF(own); i++)
        *list_push(arena, &variables) = arena_printf(arena, "XDG_%s_HOME=%s", own[i], folder);
    *list_push(arena, &variables) = NULL;
    return variables.items;
}

static bool write_policy(const char *path, const struct policy *policy, struct error *err)
{
    AUTO_BUFFER struct buffer text = {0};
    struct json_writer json = {.out = &text};

    json_begin_object(&json, NULL);
    if (policy->monitor)
        json_put_text(&json, "monitor", policy->monitor);
    json_put_bool(&json, "emulation", policy->allows_emulation);
    json_put_strings(&json, "fallbacks", &policy->fallbacks);
    json_end_object(&json);
    return file_write(path, buffer_bytes(&text), 0600, DRAFT_REPLACE, err);
}

bool machine_site_open(struct arena *arena, const struct policy *policy,
                       struct machine_site *site_out, struct error *err)
{
    AUTO_CLOSE int lock = -1;
    const char *folder = NULL;
    struct public_key made;

    if (!process_sibling(arena, "hutch-launch", &site_out->launcher, err) ||
        !home_folder(arena, HOME_STATE, STATE_OF_STEPS, &folder, err))
        return false;
    site_out->environment = environment_in(arena, folder);
    site_out->key = path_join(arena, folder, "hutch/keys/images.key");
    site_out->volumes = path_join(arena, folder, "hutch/volumes");

    const char *public = path_join(arena, folder, "hutch/keys/images.pub");
    return folder_make(path_parent(arena, public), 0700, err) &&
           file_lock(path_join(arena, folder, "lock"), LOCK_EX, &lock, err) &&
           write_policy(path_join(arena, folder, "hutch/policy.json"), policy, err) &&
           ((file_exists(public) && file_exists(site_out->key)) ||
            signer_make(site_out->key, public, false, &made, err));
}

bool machine_site_has_kvm(const struct machine_site *site)
{
    struct process_plan plan = {
        (const char *[]){site->launcher, "doctor", "--without=logout", "--without=data", NULL},
        site->environment, (int[]){-1, -1, -1}, 3};
    struct error ignored;
    int status = 0;
    pid_t pid;

    return process_start(&plan, &pid, &ignored) && process_wait(pid, &status, &ignored) &&
           status == 0;
}
