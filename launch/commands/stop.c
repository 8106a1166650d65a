/* hutch stop: ends a run, and waits until it is gone. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/command.h"
#include "base/file.h"
#include "base/folder.h"
#include "base/message.h"
#include "base/text.h"
#include "launch/run/client.h"
#include "launch/run/detach.h"

#define DEFAULT_GRACE "10s"

/* A run that is starting or ending does not answer yet, or any more: try for half a minute. */
#define RETRY_US 20000
#define ATTEMPTS_MAX 1500

/* After its last messages, a supervisor may wait for ever for someone to read its --result. */
#define LAST_WORDS_ATTEMPTS 100

/* What a detached run has lost or left is on its stderr, where nobody is looking. */
static void point_to_messages(struct arena *arena, const char *label)
{
    const char *path = NULL;
    struct error ignored;
    struct stat status;

    if (!home_path(arena, HOME_STATE, path_join(arena, DETACHED_FOLDER, label), &path, &ignored))
        return;

    AUTO_CLOSE int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    for (unsigned i = 0; fd >= 0 && i < LAST_WORDS_ATTEMPTS && flock(fd, LOCK_SH | LOCK_NB) < 0;
         i++)
        usleep(RETRY_US);
    if (fd >= 0 && fstatat(fd, DETACHED_STDERR, &status, 0) == 0 && status.st_size > 0)
        message_note("the run has left messages; see `hutch wait %s`", run_label_name(label));
}

static bool run_stop(struct invocation *call, struct error *err)
{
    const char *grace = option_given(call, "grace") ? option_value(call, "grace") : DEFAULT_GRACE;
    const char *folder = NULL;
    const cJSON *answer = NULL;
    uint64_t grace_ms = 0;

    if (!units_parse_duration(grace, &grace_ms, err))
        return error_set(err, ERROR_USAGE, "--grace is \"%s\", and must be a duration such as 30s",
                         text_printable(grace).s);
    if (!run_folder_find(call->arena, call->operands.items[0], &folder, err))
        return false;

    /* The launcher holds the folder's lock to the last. */
    AUTO_CLOSE int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    const char *argument = arena_printf(call->arena, "%" PRIu64, grace_ms);
    for (unsigned i = 0; i < ATTEMPTS_MAX; i++) {
        if (fd < 0 || flock(fd, LOCK_SH | LOCK_NB) == 0)
            return true;
        if (client_call_folder(call->arena, folder, "stop", argument, &answer, err)) {
            if (json_text(answer, "value"))
                message_warning("%s", json_text(answer, "value"));
            if (TEMP_FAILURE_RETRY(flock(fd, LOCK_SH)) < 0)
                return error_system(err, "can't wait for the run");
            point_to_messages(call->arena, strrchr(folder, '/') + 1);
            return true;
        }
        usleep(RETRY_US);
    }
    return false;
}

const struct command launch_command_stop = {
    .name = "stop",
    .group = GROUP_RUN,
    .summary = "end a run",
    .operands = "RUN",
    .description =
        "Sends the application SIGTERM, and kills it if it is still there after --grace.\n"
        "The guest then syncs its volumes and hands back its outputs. `--grace 0s` ends\n"
        "the guest at once, and says what that lost. Returns when nothing of the run is\n"
        "left. RUN is its name or id.",
    .examples = "hutch stop web\n"
                "hutch stop web --grace 0s",
    .options =
        (const struct command_option[]){
            {"grace", "DURATION",
             .help = "how long the application may take; " DEFAULT_GRACE " by default"},
            {0},
        },
    .min_operands = 1,
    .max_operands = 1,
    .run = run_stop,
};
