/* Finding, loading and saving a spec's file. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/text.h"
#include "spec/lint/report.h"
#include "spec/load/load.h"

bool spec_locate(struct arena *arena, const char *path_or_folder, const char **path_out,
                 struct error *err)
{
    static const char *const names[] = {"hutch.yaml", "hutch.yml", "hutch.json"};
    bool is_here = path_or_folder[0] == '.' && !path_or_folder[1];
    const char *found = folder_exists(path_or_folder) ? NULL : path_or_folder;

    for (size_t i = 0; found != path_or_folder && i < COUNT_OF(names); i++) {
        const char *path = is_here ? names[i] : path_join(arena, path_or_folder, names[i]);
        if (!file_exists(path))
            continue;
        if (found) {
            error_set(err, ERROR_INVALID, "both %s and %s could be the spec", found, path);
            return error_help(err, "remove one, or name the file");
        }
        found = path;
    }
    if (!found) {
        error_set(err, ERROR_MISSING, "there is no hutch.yaml in %s",
                  is_here ? "this folder" : path_or_folder);
        return error_help(err, "hutch init writes one to start from");
    }
    *path_out = found;
    return true;
}

bool document_load(struct arena *arena, const char *path_or_folder, enum scrutiny scrutiny,
                   struct document **document_out, struct error *err)
{
    AUTO_CLOSE int fd = -1;
    const char *path = NULL;
    uint64_t size = 0;

    if (!spec_locate(arena, path_or_folder, &path, err) || !file_open(path, &fd, &size, err))
        return false;

    /* One byte past the limit is enough for the finding that says so. */
    size = SMALLER(size, YAML_SIZE_MAX + 1);
    char *file = arena_array(arena, size + 1, 1);
    if (!fd_read_at(fd, file, size, 0, err))
        return error_wrap(err, "reading %s", path);
    *document_out = document_read(arena, path, (struct bytes){file, size}, scrutiny);
    return true;
}

static bool load_without_errors(struct arena *arena, const char *path_or_folder,
                                enum scrutiny scrutiny, struct spec *spec_out, struct error *err)
{
    AUTO_BUFFER struct buffer report = {0};
    struct document *document = NULL;

    if (!document_load(arena, path_or_folder, scrutiny, &document, err))
        return false;
    *spec_out = document->spec;
    if (document->findings.errors == 0)
        return true;
    report_text(document, report_style_for(STDERR_FILENO), &report);
    fputs(buffer_text(&report), stderr);
    return error_set(err, ERROR_INVALID, "%s has %s", document->path,
                     findings_tally(arena, document->findings.errors, 0));
}

bool spec_load(struct arena *arena, const char *path_or_folder, struct spec *spec_out,
               struct error *err)
{
    return load_without_errors(arena, path_or_folder, SCRUTINY_FORM, spec_out, err);
}

bool spec_refuse_leaks(const struct spec *spec, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    struct spec again;

    return load_without_errors(&arena, spec->path, SCRUTINY_TEXT, &again, err);
}

DEFINE_CLEANUP(char *, free)

bool document_save(const struct document *document, struct bytes file, struct error *err)
{
    CLEANUP(auto_free) char *path = realpath(document->path, NULL);
    struct stat status;

    if (!path || stat(path, &status) != 0)
        return error_system(err, "can't change %s", document->path);
    return file_write(path, file, status.st_mode & 0777, DRAFT_REPLACE, err);
}
