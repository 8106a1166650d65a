/* Spreading tasks that don't depend on each other over the host's processors. */
#include "base/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdint.h>

/* Each thread may hold an xz dictionary of some tens of MiB. */
#define THREADS_MAX 8

#define NONE_FAILED SIZE_MAX

struct parallel_queue {
    size_t count;
    parallel_task *task;
    void *context;
    atomic_size_t next;

    pthread_mutex_t lock; /* held to write the next two */
    atomic_size_t first_failed;
    struct error *err;
};

unsigned parallel_processors(void)
{
    cpu_set_t processors;

    if (sched_getaffinity(0, sizeof processors, &processors) < 0)
        return 1;
    return (unsigned)CPU_COUNT(&processors);
}

static void record_failure(struct parallel_queue *queue, size_t index, const struct error *err)
{
    pthread_mutex_lock(&queue->lock);
    if (index < queue->first_failed) {
        queue->first_failed = index;
        *queue->err = *err;
    }
    pthread_mutex_unlock(&queue->lock);
}

static void *work(void *context)
{
    struct parallel_queue *queue = context;
    struct error err = {0};

    for (size_t i = 0; queue->first_failed == NONE_FAILED && (i = queue->next++) < queue->count;)
        if (!queue->task(queue->context, i, &err))
            record_failure(queue, i, &err);
    return NULL;
}

bool parallel_each(size_t count, parallel_task *task, void *context, struct error *err)
{
    struct parallel_queue queue = {.count = count,
                                   .task = task,
                                   .context = context,
                                   .lock = PTHREAD_MUTEX_INITIALIZER,
                                   .first_failed = NONE_FAILED,
                                   .err = err};
    pthread_t helpers[THREADS_MAX - 1];
    size_t started = 0;

    /* With this thread that is one more than there are processors: one may wait for the disk. */
    size_t wanted = parallel_processors();
    while (started < SMALLER(wanted, COUNT_OF(helpers)) && started + 1 < count &&
           pthread_create(&helpers[started], NULL, work, &queue) == 0)
        started++;
    work(&queue);
    while (started > 0)
        pthread_join(helpers[--started], NULL);
    return queue.first_failed == NONE_FAILED;
}
