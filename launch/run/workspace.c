/* A workspace on its way in. hutch-workspace knows git, and chooses the files that are copied. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/folder.h"
#include "base/process.h"
#include "base/text.h"
#include "launch/disks/change_store.h"
#include "launch/disks/input_lookup.h"
#include "launch/disks/volume_format.h"
#include "launch/disks/workspace_choice.h"
#include "launch/run/run.h"

/* Where the policy sets none. */
#define CHANGES_QUOTA (16 * GIB)

/* Room for the most entries that the inputs may have, with long paths. */
#define CHOICES_SIZE_MAX (256 * MIB)

/* A task. */
static bool resolve(struct run *run, void *context, struct error *err)
{
    const char **folder = context;
    const char *given = *folder;

    *folder = reserved_resolve(run->arena, given);
    if (!folder_exists(*folder))
        return error_set(err, ERROR_MISSING, "%s is no folder", text_printable(given).s);
    if (text_valid_length(*folder, strlen(*folder)) < strlen(*folder))
        return error_set(err, ERROR_USAGE, "%s is not UTF-8", text_printable(*folder).s);

    const char *what = reserved_by_name(reserved_fold(run->arena, *folder));
    what = what || !reserved_is_in_repository(*folder) ? what : RESERVED_REPOSITORY;
    return !what ||
           error_set(err, ERROR_USAGE, "%s is among %s, which no guest may change",
                     text_printable(given).s, what) ||
           error_help(err, "bind another folder");
}

/* It is met before a run and not after, when it would cost the run's work. */
static bool check_quota(struct run *run, void *unused, struct error *err)
{
    uint64_t quota =
        run->policy.kept_changes == LIMIT_NONE ? CHANGES_QUOTA : run->policy.kept_changes;
    struct change_store store;
    uint64_t used = 0;

    (void)unused;
    if (!change_store_list(run->arena, &store, err))
        return false;
    LIST_EACH (stored, &store)
        used += stored->size;
    return used < quota ||
           error_set(err, ERROR_UNTRUSTED,
                     "the changes of earlier runs have filled their quota of %s",
                     units_size(quota).s) ||
           error_help(err, "`hutch changes` lists them; `hutch apply` or `hutch discard` some");
}

bool workspace_bind(struct run *run, struct error *err)
{
    const struct grant *grant = plan_workspace(run->permit.plan);
    size_t number = grant ? (size_t)(grant - run->permit.plan->grants.items) : 0;

    if (!grant || !run->permit.bindings.items[number].is_active)
        return true;

    struct binding *binding = &run->permit.bindings.items[number];
    const char *folder = binding->value;
    if ((!run_is_restored(run) && !run_await(run, resolve, &folder, err)) ||
        !run_await(run, check_quota, NULL, err))
        return error_wrap(err, "binding %s", grant->name);
    binding->value = folder;
    run->workspace = (struct run_workspace){binding, .grant = number};
    return true;
}

static bool take_refusal(struct arena *arena, const struct process_output *output,
                         struct error *err)
{
    struct strings lines = strings_split(arena, output->errors.data, "\n");

    if (output->status != WORKSPACE_REFUSED || lines.count == 0)
        return error_set(err, ERROR_FAILED, "hutch-workspace ended with status %d", output->status);
    return error_set(err, ERROR_FAILED, "%s", lines.items[0]) ||
           error_help(err, "%s", lines.count > 1 ? lines.items[1] : "");
}

bool workspace_choose(struct run *run, struct arena *arena, struct input *input, struct error *err)
{
    const struct host_file *program = host_find(&run->host, "workspace");
    const struct grant *grant = run->workspace.binding->grant;
    struct map *chosen = arena_new(arena, struct map);
    struct strings words = {0};
    struct process_output output;

    if (!program)
        return error_set(err, ERROR_MISSING,
                         "hutch-workspace is not installed beside hutch-launch");
    *list_push(arena, &words) = program->path;
    *list_push(arena, &words) = input->path = run->workspace.binding->value;
    *list_push(arena, &words) = input->aside = path_join(run->arena, run->folder.path, "aside");
    LIST_EACH (pattern, &grant->ignore)
        *list_push(arena, &words) = arena_printf(arena, WORKSPACE_IGNORE "%s", *pattern);
    LIST_EACH (path, &grant->include)
        *list_push(arena, &words) = arena_printf(arena, WORKSPACE_INCLUDE "%s", *path);
    *list_push(arena, &words) = NULL;
    if (!process_capture(arena, words.items, (struct bytes){0}, CHOICES_SIZE_MAX, &output, err))
        return false;
    if (output.status != 0)
        return take_refusal(arena, &output, err);

    for (const char *at = output.out.data; at < output.out.data + output.out.size && *at;
         at += strlen(at) + 1) {
        struct input_choice *choice = arena_new(arena, struct input_choice);

        *choice = (struct input_choice){chosen->count, *at == WORKSPACE_TRACKED};
        if (map_put(arena, chosen, at + 1, choice))
            return error_set(err, ERROR_FAILED, "%s changed while it was listed",
                             text_printable(at + 1).s);
    }
    input->chosen = chosen;
    return true;
}

/* A folder that is renamed comes back whole, though it takes no room on the workspace's disk. */
bool workspace_open(struct run *run, int inputs, int fd, uint64_t *size_out, struct error *err)
{
    struct run_workspace *workspace = &run->workspace;
    uint64_t size = SMALLER(workspace->binding->grant->size, run->policy.workspace_size);
    const char *folder = NULL;
    struct bytes disk;

    if (!input_disk_map(inputs, &disk, err))
        return false;

    struct input_found survey = input_disk_find(
        disk, arena_printf(run->arena, "%zu" WIRE_ASIDE "/" WORKSPACE_SURVEY, workspace->grant));
    workspace->survey = arena_copy(run->arena, survey.content.data, survey.content.size);
    *size_out = size - size % WIRE_PAGE;
    workspace->room = *size_out + disk.size;
    if (run_is_restored(run) && ftruncate(fd, (off_t)*size_out) < 0)
        return error_system(err, "can't restore its disk");
    return (run_is_restored(run) || volume_format_workspace(fd, *size_out, err)) &&
           home_folder(run->arena, HOME_STATE, CHANGE_FOLDER, &folder, err) &&
           draft_open(&workspace->records, folder, 0600, err);
}

/* A restored run's record names its checkpoint or its parent, and so the run whose record has this.
 */
bool workspace_record(struct run *run, struct error *err)
{
    const struct run_workspace *workspace = &run->workspace;

    if (!workspace->binding || run_is_restored(run))
        return true;

    struct json_writer *json = audit_begin(&run->audit, "workspace");
    const cJSON *survey = NULL;
    if (!json_parse(run->arena, bytes_of_text(workspace->survey), &survey, err))
        return false;

    const cJSON *first = json_first(json_get(survey, "checkouts"));
    json_put_text(json, "grant", workspace->binding->grant->name);
    json_put_text(json, "commit",
                  text_equal(json_text(first, "path"), "") ? json_text(first, "commit") : NULL);
    json_put_digest(json, "content", &run->data.inputs.items[workspace->grant].digest);
    return audit_commit(&run->audit, err);
}
