/* The tools. None binds a grant, moves a band, applies changes or names a path of the host. */
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "cli/mcp/server.h"

#define TIMEOUT_DEFAULT_SECONDS 120
#define TIMEOUT_MAX_SECONDS 86400

/* Of a text file, at a time. */
#define PAGE_SIZE (4 * MCP_CLIP_SIZE)

#define FIRST_SANDBOX "main"

#define PROPERTY(name, type, description) \
    "\"" name "\":{\"type\":\"" type "\",\"description\":\"" description "\"}"

static bool has_forks(const struct plan *plan)
{
    return plan->forks > 0;
}

const char *mcp_properties(struct arena *arena, const struct plan *plan,
                           const struct mcp_tool *tool)
{
    const char *own = tool->properties;
    const char *sandbox =
        PROPERTY("sandbox", "string",
                 "The name of a fork. The first sandbox, " FIRST_SANDBOX ", if not given.");

    if (!has_forks(plan))
        return own;
    return arena_printf(arena, "%.*s%s%s}", (int)strlen(own) - 1, own,
                        text_equal(own, "{}") ? "" : ",", sandbox);
}

static bool read_sandbox(struct mcp_job *job, struct error *err)
{
    const char *name = json_text(job->arguments, "sandbox");

    return !name || text_equal(name, FIRST_SANDBOX) ||
           (text_starts_with(name, CLIENT_FORK_PREFIX) &&
            text_to_number(name + strlen(CLIENT_FORK_PREFIX), &job->sandbox) && job->sandbox > 0) ||
           error_set(err, ERROR_INVALID, "there is no such sandbox") ||
           error_help(err, "give " FIRST_SANDBOX ", or a name that fork returned");
}

static bool has_type(const cJSON *value, const char *type)
{
    if (text_equal(type, "array")) {
        JSON_EACH (item, value)
            if (!cJSON_IsString(item))
                return false;
        return cJSON_IsArray(value);
    }
    if (text_equal(type, "number"))
        return cJSON_IsNumber(value) && value->valuedouble > 0;
    return text_equal(type, "boolean") ? cJSON_IsBool(value) : cJSON_IsString(value);
}

/* Some models send null for what they leave out. All that is required is text. */
bool mcp_check_arguments(const struct plan *plan, struct mcp_job *job, struct error *err)
{
    const cJSON *properties = NULL, *required = NULL;

    if (!json_parse(&job->arena, bytes_of_text(mcp_properties(&job->arena, plan, job->tool)),
                    &properties, err) ||
        !json_parse(&job->arena, bytes_of_text(job->tool->required), &required, err))
        return false;
    if (job->arguments && !cJSON_IsObject(job->arguments))
        return error_set(err, ERROR_INVALID, "the arguments are no object");
    JSON_EACH (argument, job->arguments) {
        const char *type = json_text(json_get(properties, argument->string), "type");
        if (!type)
            return error_set(err, ERROR_INVALID, "%s takes no argument \"%s\"", job->tool->name,
                             text_printable(argument->string).s);
        if (!cJSON_IsNull(argument) && !has_type(argument, type))
            return error_set(err, ERROR_INVALID, "\"%s\" must be of the type %s%s",
                             argument->string, type,
                             text_equal(type, "number") ? ", and above 0" : "");
    }
    JSON_EACH (name, required)
        if (!json_text(job->arguments, name->valuestring))
            return error_set(err, ERROR_INVALID, "\"%s\" is missing", name->valuestring);
    return read_sandbox(job, err);
}

static double number_or(const struct mcp_job *job, const char *key, double fallback, double most)
{
    const cJSON *value = json_get(job->arguments, key);

    return cJSON_IsNumber(value) ? SMALLER(value->valuedouble, most) : fallback;
}

static void set_timeout(struct mcp_job *job)
{
    double seconds = number_or(job, "timeout", TIMEOUT_DEFAULT_SECONDS, TIMEOUT_MAX_SECONDS);

    job->timeout_ms = LARGER((uint64_t)(1000 * seconds), 1);
}

static bool call_with(struct mcp_server *server, struct mcp_job *job, enum call_frame verb,
                      const char *key, struct bytes input, struct error *err)
{
    AUTO_BUFFER struct buffer parts = {0};

    request_add_part(&parts, CALL_ARGUMENT, json_text(job->arguments, key));
    return mcp_job_call(server, job, verb, &parts, input, err);
}

static const char *shell_of(const struct plan *plan)
{
    LIST_EACH (variable, &plan->env)
        if (text_starts_with(*variable, "SHELL="))
            return *variable + strlen("SHELL=");
    return "/bin/sh";
}

static bool begin_exec(struct mcp_server *server, struct mcp_job *job, struct error *err)
{
    AUTO_BUFFER struct buffer parts = {0};
    const char *command = json_text(job->arguments, "command");
    const char *folder = json_text(job->arguments, "workdir");
    const char *input = json_text(job->arguments, "stdin");

    if (!command == !json_first(json_get(job->arguments, "args")))
        return error_set(err, ERROR_INVALID, "give either \"command\" or \"args\"");
    if (command) {
        request_add_part(&parts, CALL_ARGUMENT, shell_of(&server->plan));
        request_add_part(&parts, CALL_ARGUMENT, "-c");
        request_add_part(&parts, CALL_ARGUMENT, command);
    }
    JSON_EACH (argument, json_get(job->arguments, "args"))
        request_add_part(&parts, CALL_ARGUMENT, argument->valuestring);
    if (folder)
        request_add_part(&parts, CALL_FOLDER, folder);
    set_timeout(job);
    return mcp_job_call(server, job, CALL_EXEC, &parts,
                        input ? bytes_of_text(input) : (struct bytes){0}, err);
}

static bool begin_python(struct mcp_server *server, struct mcp_job *job, struct error *err)
{
    set_timeout(job);
    return call_with(server, job, CALL_EVAL, "code", (struct bytes){0}, err);
}

static bool begin_read(struct mcp_server *server, struct mcp_job *job, struct error *err)
{
    return call_with(server, job, CALL_READ, "path", (struct bytes){0}, err);
}

static const char *next_line(const char *line)
{
    const char *end = strchrnul(line, '\n');

    return end + (*end == '\n');
}

static bool show_file(struct mcp_server *server, struct mcp_job *job, struct error *err)
{
    const char *line = buffer_text(&job->file);
    uint64_t first = LARGER((uint64_t)number_or(job, "offset", 1, MCP_FILE_MAX), 1);
    uint64_t end = first + LARGER((uint64_t)number_or(job, "limit", MCP_FILE_MAX, MCP_FILE_MAX), 1);
    uint64_t number = 1;

    (void)server;
    if (mcp_add_image(job, buffer_bytes(&job->file)))
        return true;
    if (strlen(line) < job->file.size)
        return error_set(err, ERROR_INVALID, "it is a binary file of %zu bytes", job->file.size);
    for (; *line && number < first; number++)
        line = next_line(line);
    if (!*line && first > 1)
        return error_set(err, ERROR_INVALID, "its last line is number %" PRIu64, number - 1);

    for (; *line && number < end; number++, line = next_line(line)) {
        size_t size = (size_t)(next_line(line) - line);
        if (job->text.size > 0 && job->text.size + size > PAGE_SIZE)
            break;
        buffer_append(&job->text, line, SMALLER(size, PAGE_SIZE));
        if (size > PAGE_SIZE)
            mcp_add_note(job, "%zu bytes of this line are cut", size - PAGE_SIZE);
    }
    if (*line)
        mcp_add_note(job, "the file goes on at offset %" PRIu64, number);
    return true;
}

static bool write_back(struct mcp_server *server, struct mcp_job *job, struct bytes content,
                       struct error *err)
{
    if (content.size > MCP_FILE_MAX)
        return error_set(err, ERROR_INVALID, "the file would be larger than %s",
                         units_size(MCP_FILE_MAX).s);
    return call_with(server, job, CALL_WRITE, "path", content, err);
}

static bool begin_write(struct mcp_server *server, struct mcp_job *job, struct error *err)
{
    return write_back(server, job, bytes_of_text(json_text(job->arguments, "content")), err);
}

static bool confirm_write(struct mcp_server *server, struct mcp_job *job, struct error *err)
{
    (void)server;
    (void)err;
    mcp_add_note(job, "the file is written");
    return true;
}

static bool edit(struct mcp_server *server, struct mcp_job *job, struct error *err)
{
    AUTO_BUFFER struct buffer edited = {0};
    struct bytes rest = buffer_bytes(&job->file);
    struct bytes old = bytes_of_text(json_text(job->arguments, "old_text"));
    size_t count = 0;

    if (job->verb == CALL_WRITE)
        return confirm_write(server, job, err);
    for (const char *found = NULL; old.size && edited.size <= MCP_FILE_MAX &&
                                   (found = memmem(rest.data, rest.size, old.data, old.size));) {
        buffer_append(&edited, rest.data, (size_t)(found - rest.data));
        buffer_append_text(&edited, json_text(job->arguments, "new_text"));
        rest = (struct bytes){found + old.size, rest.size - (size_t)(found - rest.data) - old.size};
        count++;
    }
    buffer_append(&edited, rest.data, rest.size);
    if (count == 0)
        return error_set(err, ERROR_INVALID, "old_text is not in the file%s",
                         memchr(rest.data, '\r', rest.size) ? ", whose lines end with \\r\\n" : "");
    if (count > 1 && !cJSON_IsTrue(json_get(job->arguments, "replace_all")))
        return error_set(err, ERROR_INVALID, "old_text is in the file %zu times", count) ||
               error_help(err, "give more of the text around it, or set replace_all");
    return write_back(
        server, job, (struct bytes){arena_copy(&job->arena, edited.data, edited.size), edited.size},
        err);
}

static bool checkpoint(struct mcp_server *server, struct mcp_job *job, struct error *err)
{
    return server->ask(CLIENT_ASK_CHECKPOINT, job->sandbox, "", NULL, &job->text, err);
}

static bool roll_back(struct mcp_server *server, struct mcp_job *job, struct error *err)
{
    if (!server->ask(CLIENT_ASK_ROLLBACK, job->sandbox, json_text(job->arguments, "checkpoint"),
                     NULL, &job->text, err))
        return false;
    mcp_add_note(job, "the sandbox is as it was at that checkpoint");
    return true;
}

static bool list_changes(struct mcp_server *server, struct mcp_job *job, struct error *err)
{
    if (!server->ask(CLIENT_ASK_CHANGES, job->sandbox, "", NULL, &job->text, err))
        return false;
    if (job->text.size == 0)
        mcp_add_note(job, "nothing has changed");
    return true;
}

static bool make_fork(struct mcp_server *server, struct mcp_job *job, struct error *err)
{
    return server->ask(CLIENT_ASK_FORK, job->sandbox, "", NULL, &job->text, err) ||
           error_help(err, "the image allows %" PRIu64 " at once, and end_fork frees a place",
                      server->plan.forks);
}

static bool end_fork(struct mcp_server *server, struct mcp_job *job, struct error *err)
{
    AUTO_BUFFER struct buffer ended = {0};

    if (!server->ask(CLIENT_ASK_END_FORK, job->sandbox, "", NULL, &ended, err))
        return false;
    mcp_add_note(job, "now ended: %s", buffer_text(&ended));
    if (plan_workspace(&server->plan))
        mcp_add_note(
            job,
            "what each changed in the workspace is kept, apart from the changes of " FIRST_SANDBOX
            ". `changes` still shows it, and the user sees it with `hutch changes RUN`");
    return true;
}

static bool has_python(const struct plan *plan)
{
    return strings_contain(&plan->command, CALLS_WITH_PYTHON);
}

static bool has_workspace(const struct plan *plan)
{
    return plan_workspace(plan) != NULL;
}

#define PATH PROPERTY("path", "string", "A path in the sandbox.")
#define TIMEOUT PROPERTY("timeout", "number", "In seconds; 120 if not given.")

/* clang-format off */
const struct mcp_tool mcp_tools[] = {
    {"exec",
     "Runs a command in the sandbox, and returns its output and its exit status. Files persist "
     "between calls; the working folder and shell variables do not. Start a server with & at the "
     "end. At the timeout the command's whole process group is killed.",
     "{" PROPERTY("command", "string", "A line for the shell.") ","
     "\"args\":{\"type\":\"array\",\"items\":{\"type\":\"string\"},\"description\":"
     "\"In place of command: a program and its arguments, which need no shell.\"},"
     PROPERTY("workdir", "string", "The folder to start in.") ","
     PROPERTY("stdin", "string", "Text for the command to read.") "," TIMEOUT "}",
     "[]", .begin = begin_exec},
    {"python",
     "Runs Python in an interpreter that keeps its variables between calls, also after an error or "
     "a timeout. Returns what it printed, the value of a last expression, and matplotlib's figures.",
     "{" PROPERTY("code", "string", "The code to run.") "," TIMEOUT "}",
     "[\"code\"]", has_python, .begin = begin_python},
    {"read_file",
     "Reads a text file, a page at a time, or shows a PNG or JPEG image.",
     "{" PATH "," PROPERTY("offset", "number", "The first line, from 1.") ","
     PROPERTY("limit", "number", "The most lines.") "}",
     "[\"path\"]", NULL, true, true, begin_read, show_file},
    {"write_file",
     "Makes or replaces a file, and the folders above it.",
     "{" PATH "," PROPERTY("content", "string", "All of its text.") "}",
     "[\"path\",\"content\"]", NULL, false, true, begin_write, confirm_write},
    {"edit_file",
     "Replaces an exact text in a file. That text must be there once, unless replace_all is set.",
     "{" PATH "," PROPERTY("old_text", "string", "The text as it is now.") ","
     PROPERTY("new_text", "string", "What takes its place.") ","
     PROPERTY("replace_all", "boolean", "Whether to replace it wherever it is.") "}",
     "[\"path\",\"old_text\",\"new_text\"]", NULL, false, true, begin_read, edit},
    {"checkpoint",
     "Saves the whole sandbox: its files, its processes and Python's variables. Returns the "
     "checkpoint's name, for rollback. Make one before a risky step.",
     "{}", "[]", .takes_turns = true, .begin = checkpoint},
    {"rollback",
     "Takes the sandbox back to a checkpoint. What was done since is lost, calls that go on are "
     "ended, and what was sent over the network stays sent.",
     "{" PROPERTY("checkpoint", "string", "The name that checkpoint returned.") "}",
     "[\"checkpoint\"]", .takes_turns = true, .begin = roll_back},
    {"changes",
     "Shows as a patch how the workspace differs from the user's folder. Only the user can apply it.",
     "{}", "[]", has_workspace, true, true, .begin = list_changes},
    {"fork",
     "Starts a copy of a sandbox as it is now, with its files, processes and Python's variables, to "
     "try something beside it. Returns the fork's name, which the other tools take as sandbox. "
     "Nothing that a fork writes reaches another sandbox. Its changes to a workspace are kept for "
     "the user, as a separate set; all its other files end with it, also in outputs and volumes.",
     "{}", "[]", has_forks, .takes_turns = true, .begin = make_fork},
    {"end_fork",
     "Ends a fork and all forks of it, which frees their places.",
     "{}", "[\"sandbox\"]", has_forks, .takes_turns = true, .begin = end_fork},
    {0},
};
/* clang-format on */

const char *mcp_instructions(struct arena *arena, const struct plan *plan)
{
    const struct grant *workspace = plan_workspace(plan);
    struct strings destinations = {0};

    LIST_EACH (grant, &plan->grants)
        LIST_EACH (destination, &grant->destinations)
            *list_push(arena, &destinations) = *destination;
    return arena_printf(
        arena,
        "These tools work in a Linux sandbox, and not on the user's machine. Commands start in %s, "
        "as an ordinary user. /tmp and /home/app can be written, and end with the sandbox. %s%s%s"
        "%s%s. If a task needs more than that, ask the user.",
        plan->workdir, workspace ? "A copy of the user's project is in " : "",
        workspace ? workspace->path : "", workspace ? ", and the user reviews its changes. " : "",
        destinations.count ? "Of the network it may reach at most " : "It has no network",
        strings_join(arena, &destinations, ", "));
}
