/* Whether a lock is current with the files of pins that a spec names. */
#include "spec/pins/pins.h"

#include <string.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/text.h"
#include "spec/pins/package_lock.h"
#include "spec/pins/python_list.h"

static bool read_in_folder(struct arena *arena, const void *folder, const char *path,
                           struct bytes *text_out, struct error *err)
{
    return file_read(arena, path_join(arena, folder, path), PINS_SIZE_MAX, text_out, err);
}

struct pins_reader pins_in_folder(const char *folder)
{
    return (struct pins_reader){read_in_folder, folder};
}

bool pins_revision(struct arena *arena, const struct pins_reader *reader,
                   const struct lock_input *input, const char **revision_out, struct error *err)
{
    struct npm_choice choice = {.has_dev = text_equal(input->ref, LOCK_REF_DEV)};
    struct python_list list;
    struct package_lock lock;
    struct bytes text;

    if (input->kind == LOCK_INPUT_PIP) {
        if (!python_list_load(arena, reader, input->source, &list, err))
            return false;
        *revision_out = python_list_revision(arena, &list);
        return true;
    }
    if (!package_lock_check_name(pins_file_name(input->source), err) ||
        !reader->read(arena, reader->context, input->source, &text, err) ||
        !package_lock_parse(arena, text, choice, &lock, err))
        return false;
    *revision_out = package_lock_revision(arena, &lock.packages);
    return true;
}

/* That is no change in the file. The build refuses to go on without bundled packages. */
static bool was_pinned_in_format_1(struct arena *arena, const struct pins_reader *reader,
                                   const struct lock_input *input)
{
    struct package_lock lock;
    struct error ignored;
    struct bytes text;

    return input->kind == LOCK_INPUT_NPM && !input->ref[0] &&
           reader->read(arena, reader->context, input->source, &text, &ignored) &&
           package_lock_parse(arena, text, (struct npm_choice){.is_format_1 = true}, &lock,
                              &ignored) &&
           text_equal(package_lock_revision(arena, &lock.packages), input->revision);
}

bool pins_check(const struct pins_reader *reader, const struct lock_input *input, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    const char *revision = NULL;

    if (was_pinned_in_format_1(&arena, reader, input))
        return true;
    if (!pins_revision(&arena, reader, input, &revision, err))
        return error_wrap(err, "%s", text_printable(input->source).s);
    if (text_equal(revision, input->revision))
        return true;
    error_set(err, ERROR_INVALID, "%s has changed since it was locked",
              text_printable(input->source).s);
    return error_help(err, "run `hutch lock`, and review the change");
}

bool pins_check_file(const struct lock_input *input, const char *folder, struct error *err)
{
    struct pins_reader reader = pins_in_folder(folder);

    return (input->kind != LOCK_INPUT_PIP && input->kind != LOCK_INPUT_NPM) ||
           pins_check(&reader, input, err);
}

const char *pins_path(struct arena *arena, const char *folder, const char *relative)
{
    struct strings parts =
        strings_split(arena, arena_printf(arena, "%s/%s", folder, relative), "/");
    struct strings kept = {0};

    LIST_EACH (part, &parts) {
        if (text_equal(*part, "..") && kept.count && !text_equal(kept.items[kept.count - 1], ".."))
            kept.count--;
        else if (!text_equal(*part, "."))
            *list_push(arena, &kept) = *part;
    }
    return kept.count ? strings_join(arena, &kept, "/") : ".";
}

const char *pins_file_name(const char *path)
{
    return strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
}

const char *spec_npm_place(struct arena *arena, const struct spec *spec)
{
    const char *project = path_parent(arena, spec->npm);
    const char *place = spec_files_place(arena, &spec->files, project);

    LIST_EACH (step, &spec->build) {
        if (place || !strings_contain(&step->uses, "npm"))
            continue;
        const char *manifest =
            spec_files_place(arena, &step->files, pins_path(arena, project, "package.json"));
        place = manifest ? path_parent(arena, manifest) : NULL;
    }
    return place;
}
