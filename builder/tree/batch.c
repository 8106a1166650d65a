/* Gathering small writes. */
#include "builder/tree/batch.h"

#include "base/file.h"
#include "base/units.h"

#define BATCH_SIZE (256 * KIB)

void batch_free(struct batch *batch)
{
    buffer_free(&batch->pending);
}

bool batch_flush(struct batch *batch, struct error *err)
{
    bool is_written = fd_write(batch->fd, batch->pending.data, batch->pending.size, err);

    buffer_clear(&batch->pending);
    return is_written;
}

bool batch_add(void *context, const void *data, size_t size, struct error *err)
{
    struct batch *batch = context;

    buffer_append(&batch->pending, data, size);
    return batch->pending.size < BATCH_SIZE || batch_flush(batch, err);
}
