/* What a hermetic step sees, as bubblewrap's arguments. */
#include "builder/hermetic/sandbox.h"

#include <string.h>

#include "base/folder.h"
#include "base/parallel.h"
#include "base/process.h"
#include "base/text.h"
#include "builder/hermetic/execute.h"

#define USER "builder"
#define USER_ID "1000"
#define HOST_NAME "hutch"

static const char isolation[] =
    "bwrap --unshare-all --unshare-user --cap-drop ALL --new-session --die-with-parent --clearenv "
    "--uid " USER_ID " --gid " USER_ID " --hostname " HOST_NAME;

static const char fixed_environment[] =
    "PATH=" SANDBOX_PATH " HOME=/tmp USER=" USER " LANG=C.UTF-8 TZ=UTC";

static const struct {
    const char *name, *binding; /* NULL if it does not come from the stage */
} folders[] = {
    {"build", "--bind"}, {"tmp", "--bind"}, {"in", "--ro-bind"}, {"kit", "--ro-bind"},
    {"out", NULL},       {"proc", NULL},    {"dev", NULL},
};

static const struct {
    const char *path, *content;
} files[] = {
    {"/etc/passwd", USER ":x:" USER_ID ":" USER_ID "::/tmp:/bin/sh\n"},
    {"/etc/group", USER ":x:" USER_ID ":\n"},
    {"/etc/hosts", "127.0.0.1 localhost " HOST_NAME "\n"},
};

bool sandbox_furnish(struct tree *tree, struct error *err)
{
    struct node folder = node_folder(NULL);

    for (size_t i = 0; i < COUNT_OF(folders); i++)
        if (!tree_add(tree, folders[i].name, &folder, 0, err))
            return false;
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        struct node file = node_file(bytes_of_text(files[i].content), 0644, NULL);
        if (!tree_add(tree, files[i].path, &file, TREE_KEEP, err))
            return false;
    }
    return true;
}

/* Adds an option with one value, or with two. */
static void add(struct arena *arena, struct strings *command, const char *option, const char *first,
                const char *second)
{
    *list_push(arena, command) = option;
    *list_push(arena, command) = first;
    if (second)
        *list_push(arena, command) = second;
}

static void add_variables(struct arena *arena, struct strings *command, const struct strings *all)
{
    LIST_EACH (variable, all) {
        size_t length = strcspn(*variable, "=");
        const char *value = (*variable)[length] ? *variable + length + 1 : "";

        add(arena, command, "--setenv", arena_copy(arena, *variable, length), value);
    }
}

struct strings sandbox_environment(struct arena *arena, const struct step *step,
                                   unsigned processors)
{
    struct strings all = strings_split(arena, fixed_environment, " ");

    *list_push(arena, &all) = arena_printf(arena, "SOURCE_DATE_EPOCH=%d", SANDBOX_TIME);
    *list_push(arena, &all) = arena_printf(arena, "JOBS=%u", processors + step->is_varied);
    LIST_EACH (variable, &step->environment)
        *list_push(arena, &all) = *variable;
    return all;
}

static const char *const *make_command(struct arena *arena, const struct sandbox *sandbox,
                                       const struct step *step)
{
    struct strings command = strings_split(arena, isolation, " ");
    struct strings variables = sandbox_environment(arena, step, parallel_processors());

    if (sandbox->toolchain)
        add(arena, &command, "--ro-bind", sandbox->toolchain, "/");
    else
        add(arena, &command, "--bind", sandbox->stage, "/");
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        if (folders[i].binding)
            add(arena, &command, folders[i].binding,
                path_join(arena, sandbox->stage, folders[i].name),
                path_join(arena, "/", folders[i].name));
    if (sandbox->builds_in_memory)
        add(arena, &command, "--tmpfs", "/build", NULL);
    add(arena, &command, "--bind", sandbox->out, "/out");
    add(arena, &command, "--dev", "/dev", NULL);
    add(arena, &command, "--proc", "/proc", NULL);
    /* When hutch runs as root, the step's user owns the host's kernel settings. */
    add(arena, &command, "--remount-ro", "/proc", NULL);
    add(arena, &command, "--chdir", "/build", NULL);
    add_variables(arena, &command, &variables);
    add(arena, &command, "/bin/sh", "-c", SANDBOX_LINE);
    *list_push(arena, &command) = NULL;
    return command.items;
}

static bool add_to_log(void *log, const void *data, size_t size, struct error *err)
{
    return step_log_add(log, (struct bytes){data, size}, err);
}

static bool find_bubblewrap(struct arena *arena, struct error *err)
{
    return process_find(arena, "bwrap") ||
           error_set(err, ERROR_MISSING, "can't run bwrap: it is not installed") ||
           error_help(err, "install the package bubblewrap");
}

bool sandbox_execute(const struct sandbox *sandbox, const struct step *step, struct step_log *log,
                     int *status_out, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    const struct execution execution = {
        .title = step->title,
        .arguments = make_command(&arena, sandbox, step),
        /* The step can read bubblewrap's own environment in /proc, so that is empty too. */
        .environment = (const char *[]){NULL},
        .feed = step->feed,
        .read = add_to_log,
        .reader = log,
        .errors = -1,
    };

    return find_bubblewrap(&arena, err) && execution_run(&execution, log, status_out, err);
}

bool sandbox_try(struct arena *arena, struct error *err)
{
    struct strings command = strings_split(
        arena, arena_printf(arena, "%s --ro-bind / / --dev /dev --proc /proc /bin/true", isolation),
        " ");
    struct process_output output;

    *list_push(arena, &command) = NULL;
    return find_bubblewrap(arena, err) &&
           process_capture(arena, command.items, (struct bytes){0}, MIB, &output, err) &&
           (output.status == 0 ||
            error_set(err, ERROR_FAILED, "a build step can't start: %.*s",
                      (int)strcspn(output.errors.data, "\n"), output.errors.data));
}
