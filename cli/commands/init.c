/* hutch init: writes a first spec, or converts a bunnyfile. */
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/command.h"
#include "base/file.h"
#include "base/folder.h"
#include "base/message.h"
#include "base/text.h"
#include "spec/init/bunnyfile.h"
#include "spec/init/starter.h"
#include "spec/lint/report.h"

static bool check_vacant(struct arena *arena, const char *folder, struct error *err)
{
    const char *found = NULL;

    if (!spec_locate(arena, folder, &found, err))
        return err->kind == ERROR_MISSING;
    error_set(err, ERROR_FAILED, "%s exists already", found);
    return error_help(err, "edit it, or move it away first");
}

static bool convert(struct arena *arena, const char *bunnyfile, struct conversion *conversion,
                    struct error *err)
{
    struct bytes file = {0};

    return file_read(arena, bunnyfile, YAML_SIZE_MAX, &file, err) &&
           (bunnyfile_convert(arena, file, starter_name(arena, path_parent(arena, bunnyfile)),
                              conversion, err) ||
            error_wrap(err, "can't convert %s", bunnyfile));
}

static bool run(struct invocation *call, struct error *err)
{
    AUTO_BUFFER struct buffer starter = {0};
    AUTO_BUFFER struct buffer report = {0};
    struct arena *arena = call->arena;
    const char *bunnyfile = option_value(call, "from");
    const char *folder = bunnyfile ? path_parent(arena, bunnyfile) : operand_or(call, 0, ".");
    const char *path =
        text_equal(folder, ".") ? "hutch.yaml" : path_join(arena, folder, "hutch.yaml");
    struct conversion conversion = {0};

    if (bunnyfile && call->operands.count > 0)
        return error_set(err, ERROR_USAGE,
                         "--from writes beside the bunnyfile, and takes no FOLDER");
    if (!folder_exists(folder) && !bunnyfile && mkdir(folder, 0777) < 0)
        return error_system(err, "can't make the folder %s", text_printable(folder).s);
    if (!bunnyfile)
        starter_write(arena, folder, &starter);
    else if (!convert(arena, bunnyfile, &conversion, err))
        return false;
    struct bytes spec = bunnyfile ? bytes_of_text(conversion.spec) : buffer_bytes(&starter);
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
    .summary = "write a spec to start from",
    .operands = "[FOLDER]",
    .description =
        "Writes hutch.yaml in FOLDER (default: .), for the Python or Node script that it\n"
        "finds there, or else for a greeting. It never replaces a spec.",
    .examples = "hutch init\n"
                "hutch init triage\n"
                "hutch init --from bunnyfile",
    .options =
        (const struct command_option[]){
            {.name = "from",
             .value = "BUNNYFILE",
             .help = "convert a Linux bunnyfile, and write the spec beside it"},
            {0},
        },
    .max_operands = 1,
    .run = run,
};
