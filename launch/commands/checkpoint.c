/* hutch checkpoint: saves a run's guest, and lists and removes what was saved. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

#include "base/command.h"
#include "base/file.h"
#include "base/folder.h"
#include "base/message.h"
#include "base/text.h"
#include "launch/run/client.h"
#include "launch/snapshot/checkpoint.h"
#include "launch/snapshot/keep.h"

#define END_POLL_US 2000
#define END_POLLS_MAX 1000

static bool list_all(struct arena *arena, struct checkpoint_files *files, struct error *err)
{
    const char *kept = NULL;
    const char *runs = NULL;
    struct strings live;

    if (!home_path(arena, HOME_STATE, CHECKPOINT_FOLDER, &kept, err) ||
        !checkpoint_list(arena, kept, NULL, files, err) ||
        !run_folder_sweep(arena, &runs, &live, err))
        return false;
    LIST_EACH (label, &live)
        if (!checkpoint_list(arena, path_join(arena, runs, *label), run_label_name(*label), files,
                             err))
            return false;
    checkpoint_sort(files);
    return true;
}

static void print_list(const struct checkpoint_files *files, bool as_json)
{
    AUTO_BUFFER struct buffer table = {0};
    AUTO_BUFFER struct buffer document = {0};
    struct json_writer json = {.out = &document, .indent_levels = 2};

    buffer_printf(&table, "%-33s  %-20s %10s  %s\n", "ID", "MADE", "SIZE", "ENDS WITH");
    json_begin_object(&json, NULL);
    json_begin_array(&json, "checkpoints");
    LIST_EACH (file, files) {
        char made[sizeof "2026-01-02T15:04:05Z"] = "";
        time_t seconds = (time_t)(file->made / 1000000);
        struct tm parts = {0};

        gmtime_r(&seconds, &parts);
        strftime(made, sizeof made, "%Y-%m-%dT%H:%M:%SZ", &parts);
        buffer_printf(&table, "%-33s  %-20s %10s  %s\n", text_printable(file->id).s, made,
                      units_size(file->size).s, text_printable(file->run ? file->run : "(kept)").s);
        json_begin_object(&json, NULL);
        json_put_text(&json, "id", file->id);
        json_put_text(&json, "made", made);
        json_put_number(&json, "size_bytes", file->size);
        json_put_bool(&json, "kept", !file->run);
        json_put_text(&json, "run", file->run);
        json_end_object(&json);
    }
    json_end_array(&json);
    json_end_object(&json);
    fputs(buffer_text(as_json ? &document : &table), stdout);
}

/* What lies beside it goes last, since a checkpoint without that would lose its revocations. */
static bool remove_one(const struct checkpoint_files *files, const char *id, struct error *err)
{
    LIST_EACH (file, files)
        if (text_equal(file->id, id))
            return checkpoint_remove_file(file->path, err) && keep_remove(id, err);
    return error_set(err, ERROR_MISSING, "there is no checkpoint \"%s\"", text_printable(id).s) ||
           error_help(err, "see `hutch checkpoint --list`");
}

/* Its name is free once it has gone, which only a slow reader of its output delays for long. */
static void await_end(const char *folder)
{
    AUTO_CLOSE int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    for (unsigned i = 0; fd >= 0 && i < END_POLLS_MAX && flock(fd, LOCK_SH | LOCK_NB) < 0; i++)
        usleep(END_POLL_US);
}

static bool make(struct invocation *call, struct error *err)
{
    const char *verb = option_given(call, "keep") ? "checkpoint-keep" : "checkpoint";
    const cJSON *answer = NULL;
    const char *folder = NULL;
    const char *id = NULL;

    if (option_given(call, "stop"))
        verb = "checkpoint-stop";
    if (!run_folder_find(call->arena, call->operands.items[0], &folder, err) ||
        !client_call_folder(call->arena, folder, verb, NULL, &answer, err) ||
        !json_need_text(answer, "value", &id, err))
        return false;
    if (option_given(call, "stop"))
        await_end(folder);
    if (json_text(answer, "warning"))
        message_warning("%s", json_text(answer, "warning"));
    printf(option_wants_json(call) ? "{\"id\": \"%s\"}\n" : "%s\n", id);
    return true;
}

static bool run(struct invocation *call, struct error *err)
{
    struct strings doomed = option_values(call, "remove");
    bool lists = option_given(call, "list");
    bool saves = call->operands.count || option_given(call, "keep") || option_given(call, "stop");
    struct checkpoint_files files = {0};

    if (saves + lists + (doomed.count > 0) != 1 || (saves && call->operands.count == 0))
        return error_set(err, ERROR_USAGE,
                         "checkpoint needs exactly one of RUN, --list and --remove");
    if (saves)
        return make(call, err);
    if (!list_all(call->arena, &files, err))
        return false;
    if (lists)
        print_list(&files, option_wants_json(call));
    LIST_EACH (id, &doomed)
        if (!remove_one(&files, *id, err))
            return false;
    return true;
}

const struct command launch_command_checkpoint = {
    .name = "checkpoint",
    .group = GROUP_RUN,
    .summary = "save a run, to roll back to or to resume",
    .operands = "[RUN]",
    .description =
        "Saves the guest's memory, scratch, pending outputs and volumes, encrypted, and\n"
        "prints the checkpoint's id. It is destroyed with the run unless it is kept.",
    .examples = "id=$(hutch checkpoint agent)\n"
                "hutch checkpoint agent --stop\n"
                "hutch checkpoint --list",
    .options =
        (const struct command_option[]){
            {"keep", .help = "keep it after the run, for `hutch resume`"},
            {"stop", .help = "keep it, and end the run before a volume can change"},
            {"list", .help = "list the checkpoints"},
            {"remove", "ID", "destroy this checkpoint", 0, true},
            OPTION_FORMAT_JSON,
            {0},
        },
    .max_operands = 1,
    .run = run,
};
