/* Packs a file or a folder of the host for a guest, without what no guest may read. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <unistd.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/message.h"
#include "base/process.h"
#include "base/text.h"
#include "cli/client/caller.h"
#include "cli/drive/copy.h"
#include "launch/disks/input_content.h"
#include "launch/drive/client.h"

#define PIECE_SIZE (64 * KIB)

struct copy_packer {
    struct input_screen screen;
    struct buffer head; /* of the file in hand */
    int out;            /* -1 while it only looks */
};

/* Something on the host, held so that it can't be swapped for another once it was looked at. */
struct copy_source {
    int fd; /* O_PATH */
    const char *path;
    const char *inner; /* its path within the folder; "" for what was named */
    unsigned depth;
};

static bool send_frame(const struct copy_packer *packer, enum wire_type type, const void *fixed,
                       size_t size, const char *text, struct error *err)
{
    CLEANUP(wire_free) struct wire frame = {0};

    wire_send(&frame, type, 0, fixed, size, text);
    return packer->out < 0 || fd_write(packer->out, frame.queue.data, frame.queue.size, err);
}

static bool announce(const struct copy_packer *packer, const struct copy_source *source,
                     struct wire_entry entry, struct error *err)
{
    return send_frame(packer, WIRE_ENTRY, &entry, sizeof entry, source->inner, err);
}

static bool pack_file(struct copy_packer *packer, const struct copy_source *source,
                      const char *handle, const struct stat *status, struct error *err)
{
    uint64_t size = (uint64_t)status->st_size;
    AUTO_CLOSE int fd = open(handle, O_RDONLY | O_CLOEXEC | (size ? 0 : O_NONBLOCK));
    char piece[PIECE_SIZE];

    if (fd < 0)
        return error_system(err, "can't read");
    if (!input_content_read(fd, &packer->head, &size, err))
        return false;

    struct bytes head = buffer_bytes(&packer->head);
    if ((*source->inner && !input_screen_content(&packer->screen, source->inner, head)) ||
        packer->out < 0)
        return true;
    if (!announce(packer, source, (struct wire_entry){size, WIRE_ENTRY_FILE, status->st_mode}, err))
        return false;
    for (uint64_t done = 0, count = 0; done < size; done += count) {
        bool is_in_head = done < head.size;

        count = SMALLER((is_in_head ? head.size : size) - done, sizeof piece);
        if ((!is_in_head && !fd_read_at(fd, piece, count, done, err)) ||
            !send_frame(packer, WIRE_CONTENT, is_in_head ? head.data + done : piece, count, NULL,
                        err))
            return false;
    }
    return true;
}

static bool pack_link(const struct copy_packer *packer, const struct copy_source *source,
                      struct error *err)
{
    char target[WIRE_LINK_MAX];
    ssize_t size = readlinkat(source->fd, "", target, sizeof target);

    return (size > 0 || error_system(err, "can't read")) &&
           announce(packer, source, (struct wire_entry){(uint64_t)size, WIRE_ENTRY_LINK, 0}, err) &&
           send_frame(packer, WIRE_CONTENT, target, (size_t)size, NULL, err);
}

static bool pack(struct copy_packer *packer, const struct copy_source *source, struct error *err);

static bool pack_content(struct copy_packer *packer, const struct copy_source *source,
                         const char *handle, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    struct strings names = {0};

    if (source->depth > INPUT_DEPTH_MAX)
        return error_set(err, ERROR_INVALID, "folders are nested more than %d deep at %s",
                         INPUT_DEPTH_MAX, text_printable(source->path).s);
    if (!folder_list(&arena, handle, &names, err))
        return error_wrap(err, "%s", text_printable(source->path).s);
    LIST_EACH (name, &names) {
        AUTO_CLOSE int fd = openat(source->fd, *name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
        const struct copy_source child = {
            fd, path_join(&arena, source->path, *name),
            path_join(&arena, *source->inner ? source->inner : ".", *name), source->depth + 1};

        if (!pack(packer, &child, err))
            return false;
    }
    return true;
}

static bool pack(struct copy_packer *packer, const struct copy_source *source, struct error *err)
{
    AUTO_BUFFER struct buffer handle = {0};
    struct stat status;

    if (source->fd < 0 || fstat(source->fd, &status) < 0)
        return error_system(err, "can't open %s", text_printable(source->path).s);
    if (*source->inner && !input_screen_name(&packer->screen, source->inner, &status))
        return true;
    buffer_printf(&handle, "/proc/self/fd/%d", source->fd);
    if (S_ISDIR(status.st_mode))
        return announce(packer, source, (struct wire_entry){0, WIRE_ENTRY_FOLDER, status.st_mode},
                        err) &&
               pack_content(packer, source, handle.data, err);
    if (S_ISREG(status.st_mode) || S_ISLNK(status.st_mode))
        return (S_ISLNK(status.st_mode) ? pack_link(packer, source, err)
                                        : pack_file(packer, source, handle.data, &status, err)) ||
               error_wrap(err, "copying %s", text_printable(source->path).s);
    if (source->depth == 0)
        return error_set(err, ERROR_INVALID, "%s is neither a regular file nor a folder",
                         text_printable(source->path).s);
    if (packer->out >= 0)
        message_warning("%s is left out: it is no file, folder or link", source->path);
    return true;
}

static bool pack_all(struct copy_packer *packer, struct input *input, struct error *err)
{
    AUTO_CLOSE int fd = open(input->path, O_PATH | O_CLOEXEC);

    return (fd < 0 || input_screen_begin(&packer->screen, input, err)) &&
           pack(packer, &(struct copy_source){fd, input->path, "", 0}, err);
}

static bool refuse_keys(const struct input *input, struct error *err)
{
    const struct withheld_files *keys = &input->found.keys;

    return keys->count == 0 ||
           error_set(err, ERROR_INVALID, "there is a private key in %s, at %s",
                     text_printable(input->path).s, text_printable(keys->named.items[0].path).s) ||
           error_help(err, "move it out of that folder, or name it with --include");
}

static void report_withheld(const struct input *input)
{
    const struct input_findings *found = &input->found;

    if (found->own.count + found->credentials.count + found->keys.count > 0)
        message_note("these are left out:");
    input_name_withheld(input, &found->own);
    input_name_withheld(input, &found->credentials);
    input_name_withheld(input, &found->keys);
    if (found->credentials.count > 0)
        message_detail("to let the guest read one, name it with --include, or copy it by itself");
}

static void packer_free(struct copy_packer *packer)
{
    buffer_free(&packer->head);
    fd_close(&packer->out);
}

/* A first pass only looks, so that a key, or a link that gives a file away, is found in time. */
bool copy_in(struct arena *arena, const struct drive_copy *copy, int *status_out, struct error *err)
{
    CLEANUP(packer_free) struct copy_packer packer = {.screen.arena = arena, .out = -1};
    AUTO_CLIENT struct client_process client = CLIENT_PROCESS_INIT;
    AUTO_BUFFER struct buffer parts = {0};
    AUTO_CLOSE int reader = -1;
    struct input input = {copy->source, .include = copy->include};

    request_add_part(&parts, CALL_ARGUMENT, copy->target);
    request_add_part(&parts, CALL_ARGUMENT, copy->name);
    request_add_part(&parts, CALL_HAS_INPUT, "");
    if (!reserved_find_own(arena, &packer.screen.own, err) || !pack_all(&packer, &input, err) ||
        !refuse_keys(&input, err) || !process_pipe(&reader, &packer.out, err))
        return false;

    const struct client_plan plan = {strings_split(arena, CLIENT_SEND, " "),
                                     .fds = {reader, -1, STDERR_FILENO}};
    if (!drive_call(copy->run, CALL_UNPACK, buffer_bytes(&parts), plan, &client, err))
        return false;
    fd_close(&reader);
    fcntl(packer.out, F_SETPIPE_SZ, CALL_WINDOW);

    /* A client that has stopped reading has said why. */
    signal(SIGPIPE, SIG_IGN);
    bool is_packed = pack_all(&packer, &input, err);
    if (!is_packed && err->system_errno != EPIPE)
        return false;
    fd_close(&packer.out);
    *status_out = client_process_wait(&client);
    if (*status_out == STATUS_FINE && !is_packed)
        return error_set(err, ERROR_FAILED, "the guest did not take all of it");
    report_withheld(&input);
    return true;
}
