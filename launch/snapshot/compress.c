/* Threads take a piece each, compress it, and write in the order in which they took. */
#include "launch/snapshot/compress.h"

#include <pthread.h>
#include <stdatomic.h>

#include "base/parallel.h"

/* More would wait for the source, or for the cipher. */
#define THREADS_MAX 4

struct compression {
    piece_source *source;
    void *context;
    struct snapshot_file *file;
    uint64_t size_max;

    pthread_mutex_t taking; /* guards the source, and these */
    uint64_t taken;
    bool is_dry;

    pthread_mutex_t putting; /* guards the file, and these */
    pthread_cond_t turn;
    uint64_t put;
    atomic_bool has_failed;
    struct error *err;
};

/* A piece on its way. Even one that failed takes its turn, so the first error is the one told. */
struct piece_in_hand {
    uint64_t number;
    struct snapshot_piece piece;
    struct buffer room, packed;
    bool is_sound;
    struct error err;
};

static bool take(struct compression *shared, struct piece_in_hand *hand)
{
    char *room = buffer_reserve(&hand->room, SNAPSHOT_PIECE_MAX);

    pthread_mutex_lock(&shared->taking);
    bool is_taken = !shared->is_dry && !shared->has_failed;
    if (is_taken) {
        hand->number = shared->taken++;
        hand->is_sound = shared->source(shared->context, room, &hand->piece, &hand->err);
        shared->is_dry = !hand->is_sound || hand->piece.content.size == 0;
    }
    pthread_mutex_unlock(&shared->taking);
    return is_taken;
}

static bool store(struct compression *shared, struct piece_in_hand *hand)
{
    return hand->piece.content.size == 0 ||
           (snapshot_put_packed(shared->file, buffer_bytes(&hand->packed), &hand->err) &&
            snapshot_check_size(shared->file, shared->size_max, &hand->err));
}

static void put(struct compression *shared, struct piece_in_hand *hand)
{
    pthread_mutex_lock(&shared->putting);
    while (shared->put != hand->number)
        pthread_cond_wait(&shared->turn, &shared->putting);
    if (!shared->has_failed && !(hand->is_sound && store(shared, hand))) {
        *shared->err = hand->err;
        shared->has_failed = true;
    }
    shared->put++;
    pthread_cond_broadcast(&shared->turn);
    pthread_mutex_unlock(&shared->putting);
}

static void *work(void *shared)
{
    ZSTD_CCtx *compressor = ZSTD_createCCtx();
    struct piece_in_hand hand = {0};

    while (take(shared, &hand)) {
        if (hand.is_sound && !compressor)
            hand.is_sound = error_set(&hand.err, ERROR_FAILED, "zstd can't start");
        hand.is_sound =
            hand.is_sound && snapshot_pack(compressor, hand.piece, &hand.packed, &hand.err);
        put(shared, &hand);
    }
    ZSTD_freeCCtx(compressor);
    buffer_free(&hand.room);
    buffer_free(&hand.packed);
    return NULL;
}

bool snapshot_fill(piece_source *source, void *context, struct snapshot_file *file,
                   uint64_t size_max, struct error *err)
{
    struct compression shared = {source,
                                 context,
                                 file,
                                 size_max,
                                 .taking = PTHREAD_MUTEX_INITIALIZER,
                                 .putting = PTHREAD_MUTEX_INITIALIZER,
                                 .turn = PTHREAD_COND_INITIALIZER,
                                 .err = err};
    long wanted = (long)SMALLER(parallel_processors(), THREADS_MAX) - 1;
    pthread_t helpers[THREADS_MAX];
    long count = 0;

    while (count < wanted && pthread_create(&helpers[count], NULL, work, &shared) == 0)
        count++;
    work(&shared);
    while (count > 0)
        pthread_join(helpers[--count], NULL);
    return !shared.has_failed;
}
