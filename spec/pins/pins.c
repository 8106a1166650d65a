/* Whether a lock is current with the files of pins that a spec names. */
#include "spec/pins/pins.h"

#include "base/file.h"
#include "base/folder.h"
#include "base/text.h"
#include "spec/pins/package_lock.h"
#include "spec/pins/requirements.h"

bool pins_revision(struct arena *arena, enum lock_input_kind kind, struct bytes text,
                   const char **revision_out, struct error *err)
{
    struct requirements requirements;
    struct npm_packages packages;

    if (kind == LOCK_INPUT_PIP) {
        if (!requirements_parse(arena, text, &requirements, err))
            return false;
        *revision_out = requirements_revision(arena, &requirements);
        return true;
    }
    if (!package_lock_parse(arena, text, &packages, err))
        return false;
    *revision_out = package_lock_revision(arena, &packages);
    return true;
}

/* That is no change in the file. The build refuses to go on without bundled packages. */
static bool was_pinned_in_format_1(struct arena *arena, const struct lock_input *input,
                                   struct bytes text)
{
    struct npm_packages packages;
    struct error ignored;

    return input->kind == LOCK_INPUT_NPM &&
           package_lock_parse_format_1(arena, text, &packages, &ignored) &&
           text_equal(package_lock_revision(arena, &packages), input->revision);
}

bool pins_check_text(const struct lock_input *input, struct bytes text, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    const char *revision = NULL;

    if (was_pinned_in_format_1(&arena, input, text))
        return true;
    if (!pins_revision(&arena, input->kind, text, &revision, err))
        return error_wrap(err, "%s", text_printable(input->source).s);
    if (text_equal(revision, input->revision))
        return true;
    error_set(err, ERROR_INVALID, "%s has changed since it was locked",
              text_printable(input->source).s);
    return error_help(err, "run `hutch lock`, and review the change");
}

bool pins_check_file(const struct lock_input *input, const char *folder, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    struct bytes text;

    if (input->kind != LOCK_INPUT_PIP && input->kind != LOCK_INPUT_NPM)
        return true;
    return file_read(&arena, path_join(&arena, folder, input->source), PINS_SIZE_MAX, &text, err) &&
           pins_check_text(input, text, err);
}
