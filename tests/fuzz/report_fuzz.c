/*
 * Whatever frames a guest sends about its workspace, asked or not, the worker writes only records
 * that can be read back, within the workspace's room, and never a file that is ignored.
 */
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/folder.h"
#include "base/text.h"
#include "launch/disks/input.h"
#include "launch/disks/input_lookup.h"
#include "launch/worker/session.h"
#include "tests/support/fuzz.h"
#include "workspace/change_set.h"

#define ROOM 1000
#define RULES \
    "\0=\0" \
    "0*.o\n2build\n\0"

static struct bytes disk;
static int live_records = -1, last_records = -1;

static void put_file(const char *top, const char *name, struct bytes content)
{
    AUTO_ARENA struct arena arena = {0};
    const char *path = path_join(&arena, top, name);
    struct error err;

    fuzz_require(folder_make(path_parent(&arena, path), 0700, &err) &&
                 file_write(path, content, 0600, DRAFT_PASSING, &err));
}

/* The folder "wide" takes several blocks. */
static void write_disk(void)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_CLOSE int fd = memfd_create("inputs", MFD_CLOEXEC);
    char top[] = "/dev/shm/hutch-fuzz-XXXXXX";
    struct error err;

    fuzz_require(mkdtemp(top));
    put_file(top, "copy/d/old", bytes_of_text("old"));
    put_file(top, "copy/kept.o", bytes_of_text("old"));
    for (int i = 0; i < 600; i++)
        put_file(top, arena_printf(&arena, "copy/wide/%d", i),
                 bytes_of_text(arena_printf(&arena, "%d", i)));
    put_file(top, "aside/" WIRE_ASIDE_RULES, (struct bytes){RULES, sizeof RULES});

    struct input input = {path_join(&arena, top, "copy"), .aside = path_join(&arena, top, "aside")};
    fuzz_require(input_disk_write(&arena, &(struct inputs){&input, 1, 1}, fd, &err) &&
                 input_disk_map(fd, &disk, &err) && folder_remove(top, &err));
    for (int i = 0; i < 700; i++)
        fuzz_require(!input_disk_find(disk, arena_printf(&arena, "0/wide/%d", i)).mode ==
                     (i >= 600));
    live_records = memfd_create("live", MFD_CLOEXEC);
    last_records = memfd_create("last", MFD_CLOEXEC);
}

static void check_report(const struct change_notice *notice)
{
    AUTO_ARENA struct arena arena = {0};
    struct change_set set = {&arena, .summary = {.run = "run", .folder = "/work"}};
    char *records = arena_array(&arena, notice->size + 1, 1);
    uint64_t size = 0, files = 0;
    struct error err;

    fuzz_require(
        fd_read_at(notice->is_last ? last_records : live_records, records, notice->size, 0, &err) &&
        change_set_parse(&set, (struct bytes){records, notice->size}, &err));
    LIST_EACH (change, &set.changes) {
        const struct path_state *before = &change->sides[SIDE_BEFORE],
                                *after = &change->sides[SIDE_AFTER];

        size += after->content.size;
        files += path_is_file_or_link(before) || path_is_file_or_link(after);
        fuzz_require(before->kind != PATH_ABSENT || !text_ends_with(change->path, ".o"));
        fuzz_require(before->content.size <= strlen("old"));
    }
    fuzz_require(size <= ROOM && files == notice->files);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct outputs outputs;
    struct error err;

    if (!disk.data)
        write_disk();

    _Atomic uint64_t room = 0;
    struct session session = {.wire.fd = -1,
                              .shared_room = &room,
                              .outputs = &outputs,
                              .phase = PHASE_RUNNING,
                              .guest.wire_version = WIRE_VERSION,
                              .changes = {0, ROOM, disk, last_records, .tell = check_report}};
    for (size_t done = 0, piece = 0; done < size && session.phase != PHASE_ENDED; done += piece) {
        if (!session.changes.is_open && (size + done) % 3 != 0)
            session_ask_for_changes(&session, fcntl(live_records, F_DUPFD_CLOEXEC, 0));
        piece = SMALLER(1 + (done ^ size) % 97, size - done);
        buffer_append(&session.wire.received, data + done, piece);
        if (!session_advance(&session, &err))
            break;
    }
    changes_close(&session.changes, false);
    session_free(&session);
    return 0;
}
