/* Reads an engine's bundle, and decides what its container's process will be. */
#include "launch/oci/bundle.h"

#include <ftw.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/process.h"
#include "base/text.h"
#include "launch/oci/translate.h"
#include "launch/run/folder.h"
#include "verify/container.h"
#include "verify/image.h"

/* Engines make ids of 64 digits and show 12, which is how people will name the run. */
#define GENERATED_ID_LENGTH 64
#define RUN_NAME_LENGTH 12

#define IMAGE_DEPTH_MAX 8 /* of folders; an image has two */

static bool host_wants_emulation(struct arena *arena, bool *emulate_out, struct error *err)
{
    const cJSON *settings = NULL;
    const char *path = NULL;

    *emulate_out = false;
    if (!home_path(arena, HOME_CONFIG, SETTINGS_NAME, &path, err))
        return false;
    if (!json_load(arena, path = file_exists(path) ? path : SETTINGS_SYSTEM_PATH, CONFIG_SIZE_MAX,
                   &settings, err))
        return err->kind == ERROR_MISSING;
    return (json_need_version(settings, "format", SETTINGS_FORMAT, err) &&
            json_need_known_keys(settings, "format emulate", err) &&
            json_need_bool(settings, "emulate", emulate_out, err)) ||
           error_wrap(err, "%s", text_printable(path).s);
}

/* nftw() passes no context on. It opens folders alone. */
static struct error stranger;

static int stop_at_stranger(const char *path, const struct stat *status, int type,
                            struct FTW *place)
{
    const char *what = "a device";

    if (type == FTW_NS || type == FTW_DNR)
        what = "unreadable";
    else if (place->level > IMAGE_DEPTH_MAX)
        what = "too deep in folders";
    else if (S_ISREG(status->st_mode) || S_ISDIR(status->st_mode))
        return 0;
    else if (S_ISLNK(status->st_mode))
        what = "a link";
    else if (S_ISFIFO(status->st_mode) || S_ISSOCK(status->st_mode))
        what = "a pipe or a socket";
    error_record(&stranger, ERROR_UNTRUSTED, "this container wraps no hutch image: %s is %s",
                 text_printable(path).s, what);
    return 1;
}

/* The container's files are a stranger's. A link or a device among them would be the host's. */
static bool find_image(struct arena *arena, const struct bundle *bundle, const char **path_out,
                       struct error *err)
{
    const char *root = NULL;

    if (!json_need_text(json_get(bundle->config, "root"), "path", &root, err))
        return error_wrap(err, "the root in config.json");
    *path_out =
        arena_printf(arena, "%s" CONTAINER_IMAGE_PATH, path_join(arena, bundle->path, root));
    error_record(&stranger, ERROR_UNTRUSTED,
                 "this container wraps no hutch image, and hutch-oci runs nothing else");
    if (nftw(*path_out, stop_at_stranger, IMAGE_DEPTH_MAX, FTW_PHYS) == 0)
        return true;
    *err = stranger;
    return error_help(err, "`hutch export IMAGE --as container` makes one that does");
}

/* An image's own volumes can put its files there. */
static bool check_resolver(const char *path, struct error *err)
{
    struct stat status;

    return !path || stat(path, &status) < 0 || S_ISREG(status.st_mode) ||
           error_set(err, ERROR_UNTRUSTED, "the mount at /etc/resolv.conf is not a regular file");
}

static void describe_run(struct arena *arena, const char *id, const struct plan *plan,
                         struct container_run *run)
{
    if (plan_name_is_valid(id))
        run->name = strlen(id) == GENERATED_ID_LENGTH ? arena_copy(arena, id, RUN_NAME_LENGTH) : id;
    run->has_executor = plan->has_executor;
    LIST_EACH (grant, &plan->grants) {
        if (grant->kind != GRANT_SECRET)
            continue;
        *list_push(arena, &run->secret_names) = grant->name;
        *list_push(arena, &run->secret_names) = grant->variable;
    }
}

static bool plan_launch(struct arena *arena, const char *id, struct bundle *bundle,
                        struct error *err)
{
    struct strings *command = &bundle->command;
    struct translation translation;
    struct policy policy;
    struct image image;
    const char *folder = NULL;
    const char *rule = NULL;
    bool emulate = false;

    if (!process_sibling(arena, "hutch-launch", list_push(arena, command), err) ||
        !host_wants_emulation(arena, &emulate, err) || !policy_load(arena, &policy, err) ||
        !find_image(arena, bundle, &folder, err) || !image_open(arena, folder, &image, err) ||
        !trust_decide(arena, &policy, &image.digest, &image.signatures, &rule, err))
        return false;

    struct limits limits = policy_cap_limits(&policy, &image.plan.limits);
    if (!translate(arena, bundle->config, bundle->path, &image.plan, &limits, &translation, err) ||
        !check_resolver(translation.resolver, err) ||
        !home_path(arena, HOME_STATE, RUN_FOLDERS, &bundle->run.place, err))
        return false;
    describe_run(arena, id, &image.plan, &bundle->run);

    *list_push(arena, command) = "run";
    *list_push(arena, command) = folder;
    *list_push(arena, command) = arena_printf(arena, "--digest=%s", digest_text(&image.digest).s);
    *list_push(arena, command) = "--report-oom";
    if (bundle->run.name)
        *list_push(arena, command) = arena_printf(arena, "--name=%s", bundle->run.name);
    if (emulate)
        *list_push(arena, command) = "--emulate";
    translation_append(arena, &translation, command);
    bundle->secrets = translation.secrets;
    bundle->resolver = translation.resolver;
    return true;
}

bool bundle_load(struct arena *arena, const char *path, const char *id, struct bundle *bundle_out,
                 struct error *err)
{
    char absolute[PATH_MAX];

    if (!realpath(path, absolute))
        return error_system(err, "can't open the bundle %s", text_printable(path).s);
    *bundle_out = (struct bundle){.path = arena_text(arena, absolute)};
    if (!json_load(arena, path_join(arena, absolute, "config.json"), CONFIG_SIZE_MAX,
                   &bundle_out->config, err))
        return false;
    return config_is_pause(bundle_out->config) || plan_launch(arena, id, bundle_out, err);
}
