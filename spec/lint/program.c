/* Whether the command's program can start, as far as local files decide that. */
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/text.h"
#include "spec/lint/checks.h"
#include "spec/project/glob.h"

/* Linux reads this much of a script's first line. */
#define FIRST_LINE_MAX 256

static void refuse(struct document *document, const char *problem, const char *help)
{
    const struct element *program = element_get(document->yaml.root, "command")->first;
    struct finding *finding =
        finding_add(&document->findings, RULE_UNRUNNABLE_COMMAND, program->range, "%s %s",
                    text_printable(program->value).s, problem);
    finding_help(&document->findings, finding, "%s", help);
}

static void check_file(struct document *document, const char *path, const struct stat *status)
{
    AUTO_CLOSE int fd = -1;
    char line[FIRST_LINE_MAX + 1] = {0};

    if (S_ISDIR(status->st_mode))
        refuse(document, "is a folder", "name the program within it");
    if (!S_ISREG(status->st_mode) || (fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)) < 0 ||
        read(fd, line, FIRST_LINE_MAX) < 0)
        return;
    line[strcspn(line, "\n")] = '\0';
    if (!(status->st_mode & 0111))
        refuse(document, "is not executable",
               "run chmod +x on it, or put its interpreter before it");
    else if (text_starts_with(line, "\xef\xbb\xbf#!") ||
             (text_starts_with(line, "#!") && strchr(line, '\r')))
        refuse(document, "has a byte order mark or a Windows line end in its #! line",
               "save it as plain UTF-8 with LF line ends");
    else if (!text_starts_with(line, "#!") && !text_starts_with(line, "\177ELF"))
        refuse(document, "is neither a program nor a script that begins with #!",
               "put its interpreter before it");
}

/* Whether something that lint can't look into may put a file at PATH. */
static bool may_come_from_elsewhere(const struct spec *spec, const char *path)
{
    static const char *const packaged[] = {"/bin", "/etc",  "/lib", "/lib64",
                                           "/opt", "/sbin", "/usr", "/var"};

    LIST_EACH (file, &spec->files)
        if (file->source != SOURCE_LOCAL && path_is_within(path, file->to))
            return true;
    LIST_EACH (grant, &spec->grants)
        if (grant->path && path_is_within(path, grant->path))
            return true;
    for (size_t i = 0; i < COUNT_OF(packaged); i++)
        if (path_is_within(path, packaged[i]) &&
            (spec->packages.count > 0 || spec->pip || spec->files.count > 0))
            return true;
    return spec->base || spec->build.count > 0 || (spec->npm && strstr(path, "/node_modules/"));
}

void check_program(struct document *document)
{
    const struct spec *spec = &document->spec;
    const char *program = spec->command.count > 0 ? spec->command.items[0] : "";
    struct stat status;

    if (document->findings.errors > 0 || program[0] != '/' || strstr(program, "/.") ||
        strstr(program, "//"))
        return;
    LIST_EACH (file, &spec->files) {
        if (file->source != SOURCE_LOCAL || !path_is_within(program, file->to))
            continue;
        const char *inner = program + strlen(file->to);
        const char *path = path_join(document->arena, spec->folder, file->from);
        if (*inner)
            path = arena_printf(document->arena, "%s/%s", path, inner);
        if (!glob_excludes(&file->exclude, inner) && (*inner ? lstat : stat)(path, &status) == 0) {
            check_file(document, path, &status);
            return;
        }
    }
    if (!may_come_from_elsewhere(spec, program))
        refuse(document, "is not in the image",
               "correct the path, or add the package or the file that supplies it");
}
