/* The sample run: a throwaway image with the observer around its command, run by the launcher. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/process.h"
#include "base/text.h"
#include "builder/kernel/kernel.h"
#include "builder/local/local.h"
#include "builder/machine/machine.h"
#include "builder/make/build.h"
#include "builder/root/root.h"
#include "builder/store/scratch.h"
#include "builder/trim/proposal.h"
#include "verify/signer.h"

#define GRANT "hutch-trim"
#define OBSERVER "hutch-trim-observer" /* at the top of the local files, and of the root */
#define RECORD_FOLDER "/hutch-trim"
#define RECORD "record"

static int compare_grants(const void *a, const void *b)
{
    return strcmp(((const struct spec_grant *)a)->name, ((const struct spec_grant *)b)->name);
}

/* The record comes back like any other output, so the launcher needs to know nothing of it. */
static void grant_record(struct arena *arena, const struct spec *spec, struct spec *observed)
{
    observed->grants = (__typeof__(observed->grants)){0};
    LIST_EACH (grant, &spec->grants)
        *list_push(arena, &observed->grants) = *grant;
    *list_push(arena, &observed->grants) = (struct spec_grant){
        GRANT, SPEC_GRANT_OUTPUT, .path = RECORD_FOLDER, .size = OBSERVATION_SIZE_MAX};
    list_sort(&observed->grants, compare_grants);

    observed->bands = (__typeof__(observed->bands)){0};
    LIST_EACH (band, &spec->bands) {
        struct strings grants = strings_split(arena, GRANT, " ");

        LIST_EACH (name, &band->grants)
            *list_push(arena, &grants) = *name;
        strings_sort_unique(&grants);
        *list_push(arena, &observed->bands) = (struct spec_band){band->name, grants};
    }
}

/* Changes the checkout, in memory only, to run COMMAND under the observer. */
static bool add_observer(struct checkout *checkout, const struct strings *command,
                         struct error *err)
{
    struct arena *arena = checkout->build.arena;
    struct spec *observed = &checkout->spec;
    const struct spec spec = *observed;
    struct node program;

    observed->files = (struct spec_files){0};
    LIST_EACH (file, &spec.files)
        *list_push(arena, &observed->files) = *file;
    *list_push(arena, &observed->files) = (struct spec_file){.from = OBSERVER, .to = "/" OBSERVER};

    observed->command = strings_split(arena, "/" OBSERVER " " RECORD_FOLDER "/" RECORD, " ");
    LIST_EACH (argument, command)
        *list_push(arena, &observed->command) = *argument;
    grant_record(arena, &spec, observed);

    return guest_program_build(&checkout->build, "observer", &program, err) &&
           tree_add(checkout->local, local_key(arena, OBSERVER), &program, 0, err);
}

static bool launch(struct arena *arena, const char *image, const char *record_folder,
                   const struct strings *given, struct error *err)
{
    struct strings arguments = {0};
    const char *launcher;
    int status;
    pid_t pid;

    if (!process_sibling(arena, "hutch-launch", &launcher, err))
        return false;

    const char *const start[] = {launcher, "run", image, "--bind",
                                 arena_printf(arena, GRANT "=%s", record_folder)};
    for (size_t i = 0; i < COUNT_OF(start); i++)
        *list_push(arena, &arguments) = start[i];
    LIST_EACH (argument, given)
        *list_push(arena, &arguments) = *argument;
    *list_push(arena, &arguments) = NULL;

    struct process_plan plan = {arguments.items, NULL,
                                (int[]){STDIN_FILENO, STDERR_FILENO, STDERR_FILENO}, 3};
    if (!process_start(&plan, &pid, err) || !process_wait(pid, &status, err))
        return false;
    if (status == 0)
        return true;
    error_record(err, ERROR_FAILED, "the sample run ended with status %d", status);
    return error_help(err, "trim needs a run that succeeds; give it the same input, flags and "
                           "arguments as `hutch run`");
}

/* No output goes to hutch's own folders, so the record comes back to a temporary one. */
static bool run_observed(struct arena *arena, const char *image, const struct strings *given,
                         struct bytes *record_out, struct error *err)
{
    AUTO_CLOSE int lock = -1;
    const char *folder = NULL;
    struct error unreported;

    if (!scratch_make_outside(arena, "hutch-trim-", NULL, &folder, &lock, err))
        return false;

    bool is_read =
        launch(arena, image, folder, given, err) &&
        file_read(arena, path_join(arena, folder, RECORD), OBSERVATION_SIZE_MAX, record_out, err);
    return folder_remove(folder, is_read ? err : &unreported) && is_read;
}

/* Writes the image into the empty folder WORK and runs it there. */
static bool observe(struct checkout *checkout, const struct secret_key *key, const char *work,
                    const struct trim_options *options, struct bytes *record_out, struct error *err)
{
    struct arena *arena = checkout->build.arena;
    const char *image_path = path_join(arena, work, "image");
    struct new_image image;

    return build_image(&checkout->build, checkout->local, false, &image, err) &&
           image_write(&image, image_path, key, err) &&
           run_observed(arena, image_path, &options->run_arguments, record_out, err);
}

static bool take_sample(struct checkout *checkout, const struct secret_key *key,
                        const struct trim_options *options, struct observation *seen_out,
                        struct error *err)
{
    struct arena *arena = checkout->build.arena;
    const char *work = NULL;
    struct error unreported;
    struct bytes record;

    if (!scratch_make_work(arena, path_join(arena, checkout->build.cache, "trim"), &work, err))
        return false;

    bool has_record = observe(checkout, key, work, options, &record, err);
    return folder_remove(work, has_record ? err : &unreported) && has_record &&
           observation_parse(arena, record, seen_out, err);
}

bool trim_propose(struct arena *arena, const struct spec *spec, const struct trim_options *options,
                  struct proposal *proposal_out, struct error *err)
{
    struct checkout_options how = {.output = build_default_output(arena, spec),
                                   .variables = options->variables,
                                   .steps = machine_settings(STEPS_IN_MACHINE_IF_KVM)};
    AUTO_WIPE struct secret_key key;
    struct checkout checkout;
    struct observation seen;
    struct root root;

    if (spec->executor.is_given)
        return error_set(err, ERROR_INVALID,
                         "an executor runs any command, so no sample shows what it needs") ||
               error_help(err, "trim a copy of the spec whose `command` does that work");
    if (!signer_load(NULL, &key, err) || !checkout_open(arena, spec, &how, &checkout, err))
        return false;

    struct root_sources sources = {.local = checkout.local, .guest = tree_new(arena)};
    if (!root_assemble(&checkout.build, &sources, &root, err) ||
        !add_observer(&checkout, &root.command, err) ||
        !take_sample(&checkout, &key, options, &seen, err))
        return false;

    *proposal_out = (struct proposal){0};
    propose_kernel(arena, &spec->kernel, &seen, proposal_out);
    return propose_removals(arena, root.tree, &spec->files, &seen, options, proposal_out, err);
}
