/* The files that a step gets, and those that it leaves. */
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdlib.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <unistd.h>

#include "guest/stepper/stepper.h"

#define OUT "out"

/* musl's nftw() passes over what lies deeper than this, and no path has so many parts. */
#define DEPTH_MAX RECORD_NAME_MAX

static char piece[256 * 1024];

static size_t next_piece(uint64_t left)
{
    return left < sizeof piece ? (size_t)left : sizeof piece;
}

static void receive_file(const char *path, const struct step_record *record)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL, record->number);

    need(fd >= 0, "make", path);
    for (uint64_t left = record->content_size; left > 0;) {
        size_t size = next_piece(left);

        record_read(piece, size);
        errno = ENOSPC; /* which is what a short write means */
        need(write(fd, piece, size) == (ssize_t)size, "write", path);
        left -= size;
    }
    close(fd);
}

static void receive_link(const char *path, const struct step_record *record)
{
    size_t size = next_piece(record->content_size + 1) - 1;

    record_read(piece, size);
    piece[size] = '\0';
    need(symlink(piece, path) == 0, "make", path);
}

static int set_time(const char *path, const struct stat *status, int type, struct FTW *place)
{
    static const struct timespec times[2] = {{.tv_sec = STEP_TIME}, {.tv_sec = STEP_TIME}};

    (void)status, (void)type, (void)place;
    return utimensat(AT_FDCWD, path, times, AT_SYMLINK_NOFOLLOW);
}

const char *files_receive(void)
{
    static char name[RECORD_NAME_MAX + 1];
    struct step_record record;

    clearenv();
    setfsgid(STEP_USER_ID);
    setfsuid(STEP_USER_ID);
    do {
        record_read(&record, sizeof record);
        need(record.name_size < sizeof name, "take", "a long name");
        record_read(name, record.name_size);
        name[record.name_size] = '\0';

        if (record.kind == RECORD_FOLDER)
            need(mkdir(name + 1, record.number) == 0, "make", name);
        else if (record.kind == RECORD_FILE)
            receive_file(name + 1, &record);
        else if (record.kind == RECORD_LINK)
            receive_link(name + 1, &record);
        else if (record.kind == RECORD_VARIABLE)
            need(putenv(strdup(name)) == 0, "set", name);
        else if (record.kind == RECORD_WATCH)
            watch_add(name);
    } while (record.kind != RECORD_RUN);
    setfsuid(0);
    setfsgid(0);
    need(nftw(".", set_time, DEPTH_MAX, FTW_PHYS | FTW_DEPTH) == 0, "date", "the files");
    return name;
}

static void send_content(const char *path, uint64_t left)
{
    int fd = open(path, O_RDONLY);

    need(fd >= 0, "read", path);
    while (left > 0) {
        ssize_t size = read(fd, piece, next_piece(left));

        need(size > 0, "read", path);
        record_write(piece, (size_t)size);
        left -= (uint64_t)size;
    }
    close(fd);
}

static int send_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    const char *name = path + strlen(OUT);
    unsigned mode = status->st_mode & 07777;

    need(type != FTW_NS && type != FTW_DNR, "read", path);
    if (place->level == 0)
        return 0;
    if (S_ISLNK(status->st_mode)) {
        ssize_t size = readlink(path, piece, sizeof piece);

        need(size > 0, "read", path);
        record_send(RECORD_LINK, mode, name, (uint64_t)size);
        record_write(piece, (size_t)size);
    } else if (S_ISREG(status->st_mode)) {
        record_send(RECORD_FILE, mode, name, (uint64_t)status->st_size);
        send_content(path, (uint64_t)status->st_size);
    } else {
        record_send(S_ISDIR(status->st_mode) ? RECORD_FOLDER : RECORD_SPECIAL, mode, name, 0);
    }
    return 0;
}

void files_send(void)
{
    need(nftw(OUT, send_entry, DEPTH_MAX, FTW_PHYS) == 0, "read", "/" OUT);
}
