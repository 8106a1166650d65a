/* A virtio disk. */
#include "monitor/devices/block.h"

#include <linux/virtio_blk.h>
#include <string.h>

#include "monitor/devices/rule.h"

#define SECTOR_BYTES 512

/* Such a request fits in the queue with its header and its status, and within CHAIN_BYTES_MAX. */
#define SEGMENTS_MAX 126
#define SEGMENT_BYTES_MAX 65536

/* One GiB. */
#define CLEARED_SECTORS_MAX ((uint32_t)1 << 21)

#define FEATURE(name) ((uint64_t)1 << VIRTIO_BLK_F_##name)

struct block block_make(uint64_t size, bool is_writable)
{
    const struct virtio_blk_config config = {
        .capacity = size / SECTOR_BYTES,
        .size_max = SEGMENT_BYTES_MAX,
        .seg_max = SEGMENTS_MAX,
        .max_discard_sectors = CLEARED_SECTORS_MAX,
        .max_discard_seg = 1,
        .discard_sector_alignment = 1,
        .max_write_zeroes_sectors = CLEARED_SECTORS_MAX,
        .max_write_zeroes_seg = 1,
        .write_zeroes_may_unmap = 1,
    };
    struct block block = {
        .virtio.model = {VIRTIO_ID_BLOCK, 1, FEATURE(SIZE_MAX) | FEATURE(SEG_MAX), {0}},
        .sectors = config.capacity,
        .is_writable = is_writable,
    };

    block.virtio.model.features |=
        is_writable ? FEATURE(FLUSH) | FEATURE(DISCARD) | FEATURE(WRITE_ZEROES) : FEATURE(RO);
    memcpy(block.virtio.model.config, &config, SMALLER(sizeof config, VIRTIO_CONFIG_BYTES));
    return block;
}

static enum block_verb verb_of(uint32_t type)
{
    switch (type) {
    case VIRTIO_BLK_T_IN:
        return BLOCK_READ;
    case VIRTIO_BLK_T_OUT:
        return BLOCK_WRITE;
    case VIRTIO_BLK_T_FLUSH:
        return BLOCK_FLUSH;
    case VIRTIO_BLK_T_DISCARD:
        return BLOCK_DISCARD;
    case VIRTIO_BLK_T_WRITE_ZEROES:
        return BLOCK_ZERO;
    default:
        return BLOCK_UNKNOWN;
    }
}

/* A request that is well formed, and asks for what the disk lacks, only fails. */
static void place(const struct block *block, uint64_t sector, uint64_t size,
                  struct block_request *request)
{
    if (size % SECTOR_BYTES != 0 || sector > block->sectors ||
        size / SECTOR_BYTES > block->sectors - sector ||
        (request->verb != BLOCK_READ && !block->is_writable)) {
        request->verb = BLOCK_REFUSE;
        return;
    }
    request->offset = sector * SECTOR_BYTES;
    request->size = size;
}

static bool understand(const struct block *block, struct block_request *request, struct error *err)
{
    struct chain *chain = &request->chain;
    struct virtio_blk_outhdr header;
    struct virtio_blk_discard_write_zeroes range;

    request->status = span_cut_last(&chain->writable);
    if (!span_read(&chain->readable, &header, sizeof header) || !request->status)
        return rule_broken(err, "a disk's request lacks its header or its status");
    request->verb = verb_of(header.type);

    switch (request->verb) {
    case BLOCK_READ:
    case BLOCK_WRITE:
        request->data = request->verb == BLOCK_READ ? chain->writable : chain->readable;
        place(block, header.sector, request->data.size, request);
        return true;
    case BLOCK_DISCARD:
    case BLOCK_ZERO:
        if (!span_read(&chain->readable, &range, sizeof range) || chain->readable.size != 0 ||
            range.num_sectors > CLEARED_SECTORS_MAX)
            return rule_broken(err, "a disk is to clear other than one range of at most 1 GiB");
        place(block, range.sector, (uint64_t)range.num_sectors * SECTOR_BYTES, request);
        return true;
    default:
        return true;
    }
}

bool block_take(struct block *block, struct memory *memory, struct block_request *request,
                struct error *err)
{
    request->verb = BLOCK_NONE;
    request->offset = request->size = 0;
    request->epoch = block->virtio.epoch;
    return virtio_take(&block->virtio, 0, memory, &request->chain, err) &&
           (!request->chain.is_present || understand(block, request, err));
}

bool block_finish(struct block *block, struct memory *memory, const struct block_request *request,
                  enum block_outcome outcome, struct error *err)
{
    static const uint8_t statuses[] = {[BLOCK_DONE] = VIRTIO_BLK_S_OK,
                                       [BLOCK_FAILED] = VIRTIO_BLK_S_IOERR,
                                       [BLOCK_UNSUPPORTED] = VIRTIO_BLK_S_UNSUPP};
    bool has_data = request->verb == BLOCK_READ && outcome == BLOCK_DONE;

    if (request->epoch != block->virtio.epoch)
        return true;
    *request->status = statuses[outcome];
    return virtio_finish(&block->virtio, 0, memory, &request->chain,
                         (has_data ? request->size : 0) + sizeof *request->status, err);
}
