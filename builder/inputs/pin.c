/* Pinning and fetching, for every kind of input. */
#include <string.h>

#include "base/folder.h"
#include "builder/fetch/download.h"
#include "builder/fetch/url.h"
#include "builder/inputs/kinds.h"
#include "builder/local/local.h"
#include "builder/tree/content.h"

static const struct input_kind *const kinds[LOCK_INPUT_KINDS] = {
    [LOCK_INPUT_GIT] = &input_git, [LOCK_INPUT_URL] = &input_url, [LOCK_INPUT_IMAGE] = &input_image,
    [LOCK_INPUT_PIP] = &input_pip, [LOCK_INPUT_NPM] = &input_npm,
};

const char *input_describe(struct arena *arena, const struct lock_input *input)
{
    return arena_printf(arena, "%s %s", lock_input_kind_name(input->kind),
                        strstr(input->source, "://") ? url_shown(input->source).s
                                                     : text_printable(input->source).s);
}

bool input_local_path(const struct input_job *job, const char *relative, const char **path_out,
                      struct error *err)
{
    if (!job->folder) {
        error_set(err, ERROR_MISSING, "it lies beside the spec, and is not in the store");
        return error_help(err, "give the checkout with --spec, or a bundle with --sources");
    }
    *path_out = path_join(job->arena, job->folder, relative);
    return true;
}

bool input_read_list(const struct input_job *job, const struct lock_input *input,
                     struct bytes *list_out, struct error *err)
{
    const char *path = NULL;

    return input_local_path(job, input->source, &path, err) &&
           file_read(job->arena, path, PINS_SIZE_MAX, list_out, err);
}

bool input_check_may_guess(const struct input_job *job, const char *setting, struct error *err)
{
    if (job->folder)
        return true;
    error_set(err, ERROR_FAILED,
              "an image does not say where its packages came from, and their names may be private");
    return error_help(err, "set %s to the place that may be asked for them", setting);
}

bool input_refuse_unlisted(const struct lock_file *file, struct error *err)
{
    error_set(err, ERROR_MISSING, "%s is from no index, and is not in the store",
              text_printable(file->name).s);
    return error_help(err, "give the checkout with --spec, or a bundle with --sources");
}

bool input_pin(const struct input_job *job, struct lock_input *input, struct error *err)
{
    if (job->previous && !job->must_choose_anew &&
        pins_check_file(job->previous, job->folder, err)) {
        *input = *job->previous;
        return true;
    }
    if (!url_check_no_password(input->source, err))
        return false;
    return kinds[input->kind]->pin(job, input, err) ||
           error_wrap(err, "%s", input_describe(job->arena, input));
}

static const struct lock_file *first_absent(const struct store *store,
                                            const struct lock_input *input)
{
    LIST_EACH (file, &input->files)
        if (!store_has(store, &file->digest))
            return file;
    return NULL;
}

bool input_fetch(const struct input_job *job, const struct lock_input *input, struct error *err)
{
    if (!first_absent(job->store, input))
        return true;
    if (kinds[input->kind]->fetch(job, input, err)) {
        const struct lock_file *absent = first_absent(job->store, input);
        if (!absent)
            return true;
        error_set(err, ERROR_INVALID, "it no longer gives the locked %s, %s",
                  text_printable(absent->name).s, digest_text(&absent->digest).s);
    }
    if (!err->help[0] && err->kind != ERROR_FAILED)
        error_record_help(err, "if the source was meant to change, run `hutch lock --update`");
    return error_wrap(err, "%s", input_describe(job->arena, input));
}

bool input_find(const struct build *build, enum lock_input_kind kind, const char *source,
                const char *ref, const struct lock_input **input_out, struct error *err)
{
    *input_out = lock_find_input(build->lock, kind, source, ref);
    return *input_out || error_set(err, ERROR_INVALID, "the lock does not pin %s %s",
                                   lock_input_kind_name(kind), url_shown(source).s);
}

bool input_obtain(struct build *build, const struct lock_input *input, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    struct input_job job = {
        .arena = &arena, .store = build->store, .folder = build->spec->folder, .build = build};

    return input_fetch(&job, input, err);
}

bool input_provide(struct build *build, const struct lock_input *input, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};

    if (!input_obtain(build, input, err))
        return false;
    LIST_EACH (file, &input->files)
        if (!store_check(build->store, &file->digest, err))
            return error_wrap(err, "%s", input_describe(&arena, input));
    return true;
}

static bool read_local(struct arena *arena, const void *local, const char *path,
                       struct bytes *text_out, struct error *err)
{
    const struct node *file = local_node(local, path);

    if (!file || file->type != NODE_FILE)
        return error_set(err, ERROR_MISSING, "%s is not a file", text_printable(path).s);
    return content_read(arena, file, PINS_SIZE_MAX, text_out, err);
}

struct pins_reader input_local_reader(const struct tree *local)
{
    return (struct pins_reader){read_local, local};
}
