/* queue.c on memory.c, with no stand-in: each buffer of a small queue lies in a small RAM. */
#include "monitor/devices/queue.h"
#include "tests/proofs/proof.h"

#define RAM_BOUND (2 * PAGE_BYTES)

struct queue nondet_queue(void);

int main(void)
{
    static struct error err;
    struct memory memory = any_memory(RAM_BOUND);
    struct queue queue = nondet_queue();
    struct chain chain;
    uint32_t watched = nondet_32();
    bool interrupts = false;

    if (!queue_start(&queue, &memory, &err) ||
        !queue_want_notifications(&queue, &memory, nondet_bool(), &err) ||
        !queue_take(&queue, &memory, &chain, &err) || !chain.is_present)
        return 0;

    size_t count = chain.readable.count + chain.writable.count;
    possible(count == QUEUE_SIZE_MAX, "a chain that fills the queue");
    if (watched < count) {
        struct iovec part = chain.parts[watched];
        claim(__CPROVER_same_object(part.iov_base, memory.bytes) &&
                  lies_in(__CPROVER_POINTER_OFFSET(part.iov_base), part.iov_len, 0, memory.size),
              "each buffer lies in the guest's memory");
    }
    return queue_finish(&queue, &memory, chain.head, nondet_32(), &interrupts, &err);
}
