/* hutch run: unpacks an archive, rebuilds if asked to, and then becomes the launcher. */
#include "base/message.h"
#include "base/text.h"
#include "builder/machine/machine.h"
#include "builder/report/mismatch.h"
#include "builder/ship/operand.h"
#include "cli/handover.h"
#include "launch/run/usage.h"

/* A mismatch is no error here: it is on record, so the launcher refuses, logs and reports it. */
static bool rebuild_first(const struct invocation *call, const char *folder,
                          struct digest *digest_out, struct error *err)
{
    AUTO_HOLD struct hold hold = {0};
    struct rebuild_result result;
    struct changes changes;
    struct policy policy;
    struct image image;
    const char *rule = NULL;

    /* A rebuild runs the image's build steps, which an image that can't boot has not earned. */
    if (!policy_load(call->arena, &policy, err) ||
        !hold_image(call->arena, folder, &hold, &image, err) ||
        !trust_decide(call->arena, &policy, &image.digest, &image.signatures, &rule, err))
        return false;
    *digest_out = image.digest;
    if (!run_check_digest(option_value(call, "digest"), &image.digest, err) ||
        !rebuild_image(call->arena, &image,
                       &(struct rebuild_request){.steps = machine_settings(STEPS_IN_MACHINE)},
                       &result, err))
        return false;
    if (!result.matches && !mismatch_explain(call->arena, &image, &result, &changes, err))
        message_note("%s", err->message);
    return true;
}

/*
 * The launcher would refuse it too, but under the name of its folder in the cache. Anything else
 * that is amiss is left to the launcher.
 */
static bool vet_archive(struct arena *arena, const char *archive, const char *folder,
                        struct image *image, struct error *err)
{
    struct policy policy;
    const char *rule = NULL;

    if (!policy_load(arena, &policy, err) || !layout_open(arena, folder, &image->layout, err))
        return true;
    image->digest = image->layout.manifest.descriptor.digest;
    return !signatures_read(arena, &image->layout, &image->signatures, err) ||
           trust_decide(arena, &policy, &image->digest, &image->signatures, &rule, err) ||
           error_wrap(err, "%s", text_printable(archive).s);
}

/* Returns only if it fails. */
static bool become_launcher(struct invocation *call, struct image *image, struct error *err)
{
    AUTO_UNPACKED struct unpacked copy = {0};
    struct arena *arena = call->arena;
    struct strings words = {0};
    const char *path = call->operands.items[0];
    const char *folder = NULL;
    bool rebuilds = option_given(call, "rebuild");
    struct digest rebuilt;

    if (!operand_lasting_folder(arena, path, &copy, &folder, err) ||
        (!text_equal(folder, path) && !vet_archive(arena, path, folder, image, err)) ||
        (rebuilds && !rebuild_first(call, folder, &rebuilt, err)))
        return false;

    *list_push(arena, &words) = "run";
    *list_push(arena, &words) = folder;
    LIST_EACH (given, &call->options) {
        const struct command_option *option = given->option;
        if (!text_equal(option->name, "rebuild"))
            *list_push(arena, &words) = arena_printf(arena, "--%s%s%s", option->name,
                                                     option->value ? "=" : "", given->value);
    }
    /* What was rebuilt is what boots, even if the folder is replaced meanwhile. */
    if (rebuilds && !option_given(call, "digest"))
        *list_push(arena, &words) = arena_printf(arena, "--digest=%s", digest_text(&rebuilt).s);
    *list_push(arena, &words) = "--";
    LIST_EACH (word, &call->trailing)
        *list_push(arena, &words) = *word;
    *list_push(arena, &words) = NULL;
    return unpacked_pass_on(&copy, err) && handover("hutch-launch", (char **)words.items, err);
}

static bool run(struct invocation *call, struct error *err)
{
    const struct run_request request = run_request_of(call);
    struct image image = {0};

    if (!become_launcher(call, &image, err))
        call->status =
            run_refuse(call->arena, &request, image.layout.path ? &image.digest : NULL, err);
    return true;
}

const struct command command_run = RUN_COMMAND(run);
