/* Shows each local file to the table of credentials. */
#include "builder/local/screening.h"

#include "base/credential.h"
#include "base/parallel.h"
#include "base/text.h"
#include "builder/tree/content.h"
#include "spec/project/glob.h"
#include "spec/yaml/edit.h"

/* How many files the message names. `hutch lint` lists all. */
#define NAMED_MAX 20

struct screening_job {
    struct screening *screening;
    const struct tree *local;
};

static bool screen_file(void *context, size_t index, struct error *err)
{
    AUTO_BUFFER struct buffer head = {0};
    const struct screening_job *job = context;
    struct screened_file *file = &job->screening->files.items[index];
    const struct node *node = tree_find(job->local, file->key);

    if (!node || node->type != NODE_FILE || map_get(&job->screening->vouched, file->real))
        return true;
    file->found = credential_by_name(file->real);
    if (file->found)
        return true;

    size_t size = SMALLER(node->size, CREDENTIAL_HEAD_SIZE);
    if (!content_read_at(node, buffer_reserve(&head, size), size, 0, err))
        return false;
    buffer_commit(&head, size);
    file->found = credential_by_content(file->real, buffer_bytes(&head));
    return true;
}

static void describe(const struct screened_file *file, struct buffer *out)
{
    AUTO_ARENA struct arena arena = {0};

    if (!file->relative) {
        buffer_printf(out, "\n%s leads to %s, %s", text_printable(file->from).s,
                      text_printable(file->real).s, file->found);
        return;
    }
    const char *pattern = arena_printf(&arena, "/%s", glob_escape(&arena, file->relative));
    buffer_printf(out, "\n%s, %s: add %s to the `exclude` of `from: %s`",
                  text_printable(file->relative).s, file->found,
                  text_printable(yaml_scalar(&arena, pattern)).s, text_printable(file->from).s);
}

bool screening_run(struct screening *screening, const struct tree *local, struct error *err)
{
    AUTO_BUFFER struct buffer list = {0};
    size_t count = 0;

    if (!parallel_each(screening->files.count, screen_file,
                       &(struct screening_job){screening, local}, err))
        return false;
    LIST_EACH (file, &screening->files)
        if (file->found && ++count <= NAMED_MAX)
            describe(file, &list);
    if (count == 0)
        return true;
    if (count > NAMED_MAX)
        buffer_printf(&list, "\nand %zu more", count - NAMED_MAX);
    error_set(err, ERROR_INVALID, "whoever has the image could read these credentials:%s",
              buffer_text(&list));
    return error_help(err, "`hutch lint --fix` excludes them, and a grant passes one at launch. To "
                           "ship one all the same, keep it in the project and name that file in "
                           "the `from` of an entry");
}
