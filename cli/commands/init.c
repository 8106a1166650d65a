/* hutch init: writes a first spec, from what a folder holds. */
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/command.h"
#include "base/file.h"
#include "base/folder.h"
#include "base/message.h"
#include "base/text.h"
#include "spec/init/bunnyfile.h"
#include "spec/init/dockerfile/parse.h"
#include "spec/init/dockerfile/translate.h"
#include "spec/init/starter.h"
#include "spec/lint/report.h"
#include "spec/load/load.h"
#include "spec/pins/pins.h"

static bool check_vacant(struct arena *arena, const char *folder, struct error *err)
{
    const char *found = NULL;

    if (!spec_locate(arena, folder, &found, err))
        return err->kind == ERROR_MISSING;
    error_set(err, ERROR_FAILED, "%s exists already", found);
    return error_help(err, "edit it, or move it away first");
}

static bool is_named_dockerfile(const char *path)
{
    return strcasestr(basename(path), "dockerfile") || strcasestr(basename(path), "containerfile");
}

/* podman prefers the first, and Docker knows only the second. */
static const char *find_dockerfile(struct arena *arena, const char *folder)
{
    static const char *const names[] = {"Containerfile", "Dockerfile", "dockerfile"};

    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (file_exists(path_join(arena, folder, names[i])))
            return path_join(arena, folder, names[i]);
    return NULL;
}

static bool load_ignore(const struct outline *outline, const char *dockerfile,
                        struct dockerfile_request *request, struct error *err)
{
    struct arena *arena = outline->arena;
    const char *const paths[] = {arena_printf(arena, "%s.dockerignore", dockerfile),
                                 path_join(arena, outline->folder, ".containerignore"),
                                 path_join(arena, outline->folder, ".dockerignore")};
    struct text_file file;

    for (size_t i = 0; i < COUNT_OF(paths) && !request->ignore; i++) {
        if (!file_exists(paths[i]))
            continue;
        if (!text_file_load(arena, paths[i], DOCKERFILE_SIZE_MAX, &file, err))
            return false;
        request->ignore_name = basename(paths[i]);
        request->ignore = file.text.data;
    }
    return true;
}

static bool translate(const struct invocation *call, const char *path, struct bytes file,
                      struct outline *outline, struct error *err)
{
    struct dockerfile_request request = {.name = basename(path),
                                         .file = file,
                                         .target = option_value(call, "target"),
                                         .arguments = option_values(call, "build-arg")};

    LIST_EACH (argument, &request.arguments)
        if (!strchr(*argument, '='))
            return error_set(err, ERROR_USAGE, "--build-arg takes NAME=VALUE");
    return load_ignore(outline, path, &request, err) &&
           (dockerfile_translate(&request, outline, err) ||
            error_wrap(err, "can't translate %s", text_printable(path).s));
}

/* SOURCE is the file to start from, or NULL. */
static bool convert(const struct invocation *call, const char *folder, const char *source,
                    struct conversion *conversion, struct error *err)
{
    struct arena *arena = call->arena;
    struct outline outline = {arena, folder, .name = starter_name(arena, folder)};
    bool is_project = !source || starter_reads(basename(source));
    struct bytes file = {0};

    if (source && !file_read(arena, source, is_project ? PINS_SIZE_MAX : YAML_SIZE_MAX, &file, err))
        return false;

    bool is_dockerfile = !is_project && (is_named_dockerfile(source) || dockerfile_is_one(file));
    if (!is_dockerfile && (option_given(call, "target") || option_given(call, "build-arg")))
        return error_set(err, ERROR_USAGE, "--target and --build-arg are for a Dockerfile");
    if (!is_dockerfile && source && call->operands.count > 0)
        return error_set(err, ERROR_USAGE,
                         "--from writes beside that file, and takes a FOLDER "
                         "only with a Dockerfile");
    if (!is_dockerfile && !is_project)
        return bunnyfile_convert(arena, file, outline.name, conversion, err) ||
               error_wrap(err, "can't convert %s", text_printable(source).s);

    if (is_project)
        starter_survey(&outline, source ? basename(source) : NULL);
    else if (!translate(call, source, file, &outline, err))
        return false;
    starter_name_unused(&outline);
    *conversion = (struct conversion){outline_write(&outline), outline_report(&outline)};
    return true;
}

static bool run(struct invocation *call, struct error *err)
{
    AUTO_BUFFER struct buffer report = {0};
    struct arena *arena = call->arena;
    const char *from = option_value(call, "from");
    const char *folder = operand_or(call, 0, from ? path_parent(arena, from) : ".");
    const char *path =
        text_equal(folder, ".") ? "hutch.yaml" : path_join(arena, folder, "hutch.yaml");
    struct conversion conversion = {0};

    if (!folder_exists(folder) && !from &&
        !((mkdir(folder, 0777) == 0 ||
           error_system(err, "can't make the folder %s", text_printable(folder).s)) &&
          path_sync_name(folder, err)))
        return false;
    if (!convert(call, folder, from ? from : find_dockerfile(arena, folder), &conversion, err))
        return false;
    struct bytes spec = bytes_of_text(conversion.spec);
    if (!check_vacant(arena, folder, err) || !file_write(path, spec, 0644, DRAFT_KEEP, err))
        return false;

    LIST_EACH (note, &conversion.notes)
        message_note("%s", *note);
    struct document *document = document_read(arena, path, spec, SCRUTINY_FILES);
    report_text(document, report_style_for(STDERR_FILENO), &report);
    fputs(buffer_text(&report), stderr);
    message_note("wrote %s; %s", path,
                 document->findings.errors ? "mend the errors above, then build it"
                                           : "hutch build makes its image");
    return true;
}

const struct command command_init = {
    .name = "init",
    .group = GROUP_WRITE,
    .summary = "write a spec for a project",
    .operands = "[FOLDER]",
    .description =
        "Writes hutch.yaml in FOLDER (default: .), from the Dockerfile that it finds\n"
        "there, or else from a Go, Python or Node project, or a script. It says what it\n"
        "used and passed over, and marks what it could not translate. It runs and\n"
        "downloads nothing, and never replaces a spec.",
    .examples = "hutch init\n"
                "hutch init triage\n"
                "hutch init --from docker/Dockerfile --target production .\n"
                "hutch init --from package.json\n"
                "hutch init --from bunnyfile",
    .options =
        (const struct command_option[]){
            {.name = "from",
             .value = "FILE",
             .help = "start from this Dockerfile, lock, manifest or bunnyfile"},
            {.name = "target", .value = "STAGE", .help = "translate this stage, and not the last"},
            {.name = "build-arg",
             .value = "NAME=VALUE",
             .help = "give an ARG of the Dockerfile a value",
             .repeats = true},
            {0},
        },
    .max_operands = 1,
    .run = run,
};
