/* Writing a step's root, variables and command as records. */
#include "builder/machine/request.h"

#include <string.h>

#include "base/text.h"
#include "builder/hermetic/sandbox.h"
#include "builder/tree/batch.h"
#include "guest/stepper/records.h"

static bool put(struct batch *batch, struct step_record record, const char *name, struct error *err)
{
    record.name_size = (uint32_t)strlen(name);
    return batch_add(batch, &record, sizeof record, err) &&
           batch_add(batch, name, record.name_size, err);
}

/* The modes are those that tree_write_folder() gives a step on the host. */
static bool put_node(struct batch *batch, const struct node *node, struct error *err)
{
    if (node->type == NODE_FOLDER)
        return put(batch, (struct step_record){RECORD_FOLDER, .number = 0755}, node->path, err);
    if (node->type == NODE_LINK)
        return put(batch, (struct step_record){RECORD_LINK, .content_size = strlen(node->target)},
                   node->path, err) &&
               batch_add(batch, node->target, strlen(node->target), err);

    struct step_record file = {RECORD_FILE, node->mode & 0111 ? 0755 : 0644,
                               .content_size = node->size};
    return put(batch, file, node->path, err) && content_stream(node, batch_add, batch, err);
}

bool machine_request_write(void *context, int fd, struct error *err)
{
    const struct machine_request *request = context;
    AUTO_BATCH struct batch batch = {.fd = fd};

    TREE_EACH (node, request->root->top)
        if (!put_node(&batch, node, err))
            return error_wrap(err, "%s", text_printable(node->path).s);
    LIST_EACH (variable, &request->environment)
        if (!put(&batch, (struct step_record){.kind = RECORD_VARIABLE}, *variable, err))
            return false;
    LIST_EACH (message, &request->watched)
        if (!put(&batch, (struct step_record){.kind = RECORD_WATCH}, *message, err))
            return false;
    return put(&batch, (struct step_record){.kind = RECORD_RUN}, SANDBOX_LINE, err) &&
           batch_flush(&batch, err) &&
           (!request->feed.write || request->feed.write(request->feed.context, fd, err));
}
