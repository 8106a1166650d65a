/* Threads take a piece each, compress it, and write in the order in which they took. */
#include "launch/snapshot/pour.h"

#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

/* More would wait for the source, or for the cipher. */
#define THREADS_MAX 4

struct pouring {
    pour_source *source;
    void *context;
    struct vault *vault;
    uint64_t size_max;

    pthread_mutex_t taking; /* guards the source, and these */
    uint64_t taken;
    bool is_dry;

    pthread_mutex_t putting; /* guards the vault, and these */
    pthread_cond_t turn;
    uint64_t put;
    atomic_bool has_failed;
    struct error *err;
};

/* A piece on its way. Even one that failed takes its turn, so the first error is the one told. */
struct load {
    uint64_t number;
    struct vault_piece piece;
    struct buffer room, packed;
    bool is_sound;
    struct error err;
};

static bool take(struct pouring *pouring, struct load *load)
{
    char *room = buffer_reserve(&load->room, VAULT_PIECE_MAX);

    pthread_mutex_lock(&pouring->taking);
    bool is_taken = !pouring->is_dry && !pouring->has_failed;
    if (is_taken) {
        load->number = pouring->taken++;
        load->is_sound = pouring->source(pouring->context, room, &load->piece, &load->err);
        pouring->is_dry = !load->is_sound || load->piece.content.size == 0;
    }
    pthread_mutex_unlock(&pouring->taking);
    return is_taken;
}

static bool store(struct pouring *pouring, struct load *load)
{
    return load->piece.content.size == 0 ||
           (vault_put_packed(pouring->vault, buffer_bytes(&load->packed), &load->err) &&
            vault_check_size(pouring->vault, pouring->size_max, &load->err));
}

static void put(struct pouring *pouring, struct load *load)
{
    pthread_mutex_lock(&pouring->putting);
    while (pouring->put != load->number)
        pthread_cond_wait(&pouring->turn, &pouring->putting);
    if (!pouring->has_failed && !(load->is_sound && store(pouring, load))) {
        *pouring->err = load->err;
        pouring->has_failed = true;
    }
    pouring->put++;
    pthread_cond_broadcast(&pouring->turn);
    pthread_mutex_unlock(&pouring->putting);
}

static void *work(void *pouring)
{
    ZSTD_CCtx *compressor = ZSTD_createCCtx();
    struct load load = {0};

    while (take(pouring, &load)) {
        if (load.is_sound && !compressor)
            load.is_sound = error_set(&load.err, ERROR_FAILED, "zstd can't start");
        load.is_sound =
            load.is_sound && vault_pack(compressor, load.piece, &load.packed, &load.err);
        put(pouring, &load);
    }
    ZSTD_freeCCtx(compressor);
    buffer_free(&load.room);
    buffer_free(&load.packed);
    return NULL;
}

bool pour(pour_source *source, void *context, struct vault *vault, uint64_t size_max,
          struct error *err)
{
    struct pouring pouring = {source,
                              context,
                              vault,
                              size_max,
                              .taking = PTHREAD_MUTEX_INITIALIZER,
                              .putting = PTHREAD_MUTEX_INITIALIZER,
                              .turn = PTHREAD_COND_INITIALIZER,
                              .err = err};
    long wanted = SMALLER(sysconf(_SC_NPROCESSORS_ONLN), THREADS_MAX) - 1;
    pthread_t helpers[THREADS_MAX];
    long count = 0;

    while (count < wanted && pthread_create(&helpers[count], NULL, work, &pouring) == 0)
        count++;
    work(&pouring);
    while (count > 0)
        pthread_join(helpers[--count], NULL);
    return !pouring.has_failed;
}
