/*
 * Whatever a guest sends, in whatever pieces, the worker's memory stays bounded, the ceilings
 * hold, and nothing appears but beneath the bound folder, or leads out of it.
 */
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/folder.h"
#include "base/text.h"
#include "launch/worker/session.h"
#include "tests/support/fuzz.h"

#define OUTPUT_LIMIT 2000
#define GRANT_SIZE 1000
#define GRANT_FILES 20

static char top[64];
static uint64_t bytes_found;

static int check_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    char real[PATH_MAX];

    (void)kind;
    fuzz_require(place->level == 0 || text_equal(path + strlen(top), "/out") ||
                 text_starts_with(path + strlen(top), "/out/"));
    fuzz_require(S_ISDIR(status->st_mode) || S_ISREG(status->st_mode) || S_ISLNK(status->st_mode));
    fuzz_require(place->level == 0 || !realpath(path, real) ||
                 (text_starts_with(real, top) && path_is_within(real + strlen(top), "/out")));
    fuzz_require(!strcasestr(path, "/.git/"));
    fuzz_require(!strpbrk(path, "\033\n\r\a"));
    bytes_found += S_ISREG(status->st_mode) ? (uint64_t)status->st_size : 0;
    return 0;
}

static void check_notice(const struct output_notice *notice)
{
    fuzz_require(notice->grant == 0 && notice->fate < OUTPUT_FATES);
}

/* Plays the worker's part between two reads. */
static void respond(struct session *session)
{
    if (session->phase == PHASE_READY)
        session_start(session, WIRE_START, (struct bytes){0}, (struct wire_start){0}, "/");
    buffer_clear(&session->wire.queue);
    if (session_input_room(session) >= 4)
        session_send_input(session, bytes_of_text("data"));
    buffer_consume(&session->streams[WIRE_STDOUT].waiting,
                   session->streams[WIRE_STDOUT].waiting.size / 2);
    session_settle(session);
}

static void converse(struct session *session, const uint8_t *data, size_t size)
{
    struct error err;

    /* The first piece has the length of WIRE_READY, and the others vary. */
    for (size_t done = 0, piece = size > 4 && data[4] ? 12 : 8; done < size;
         done += piece, piece = 1 + (done ^ size) % 97) {
        buffer_append(&session->wire.received, data + done, SMALLER(piece, size - done));
        if (!session_advance(session, &err) || session->phase == PHASE_ENDED)
            return;
        fuzz_require(session->wire.received.size - session->wire.taken <
                     sizeof(struct wire_header) + WIRE_PAYLOAD_MAX);
        respond(session);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_ARENA struct arena arena = {0};
    static struct outputs outputs;
    _Atomic uint64_t room = OUTPUT_LIMIT;
    struct session session = {
        .wire.fd = -1, .outputs = &outputs, .output_limit = OUTPUT_LIMIT, .shared_room = &room};
    const struct session_stream *streams = session.streams;
    struct error err;

    /* In memory, where a sync costs nothing. */
    snprintf(top, sizeof top, "/dev/shm/hutch-fuzz-XXXXXX");
    fuzz_require(mkdtemp(top));
    fuzz_require(folder_make(path_join(&arena, top, "out"), 0700, &err));
    AUTO_CLOSE int folder = open(path_join(&arena, top, "out"), O_RDONLY | O_CLOEXEC);
    outputs = (struct outputs){
        .grants = {{{true, true, GRANT_SIZE, GRANT_FILES}, folder, .host_path = "/out"}},
        .active = 1,
        .overwrite = size % 2,
        .batch_max = 1 + size % 16,
        .tag = "tag",
        .tell = check_notice,
    };

    converse(&session, data, size);
    fuzz_require(streams[WIRE_STDOUT].total + streams[WIRE_STDERR].total <= OUTPUT_LIMIT);
    for (size_t i = 0; i < WIRE_STREAMS; i++)
        fuzz_require(streams[i].total - streams[i].credited <= WIRE_WINDOW);
    outputs_finish(&outputs);
    session_free(&session);

    bytes_found = 0;
    fuzz_require(nftw(top, check_entry, 16, FTW_PHYS) == 0 && bytes_found <= GRANT_SIZE);
    fuzz_require(folder_remove(top, &err));
    return 0;
}
