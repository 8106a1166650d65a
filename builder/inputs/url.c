/* A `url` input: one file, pinned by the digest that it had when it was locked. */
#include "builder/fetch/url.h"

#include "builder/fetch/download.h"
#include "builder/inputs/kinds.h"

static bool download_from(const struct input_job *job, const char *url, struct download *download,
                          struct error *err)
{
    /* Without a checkout, the address is a stranger's. */
    *list_push(job->arena, &download->places) =
        (struct http_request){.url = url, .ignores_netrc = !job->folder};
    return download_all(job->store, &(struct downloads){download, 1, 1},
                        text_printable(download->name).s, err);
}

static bool pin(const struct input_job *job, struct lock_input *input, struct error *err)
{
    const char *name = url_file_name(job->arena, input->source);
    struct download download = {.name = name[0] ? name : "the file"};

    if (!download_from(job, input->source, &download, err))
        return false;
    *list_push(job->arena, &input->files) = (struct lock_file){
        arena_text(job->arena, text_printable(download.name).s), download.digest, download.size};
    return true;
}

static bool fetch(const struct input_job *job, const struct lock_input *input, struct error *err)
{
    const struct lock_file *file = input->files.items;
    struct download download = {
        .name = file->name, .is_pinned = true, .digest = file->digest, .size = file->size};

    return download_from(job, input->source, &download, err);
}

const struct input_kind input_url = {.pin = pin, .fetch = fetch};
