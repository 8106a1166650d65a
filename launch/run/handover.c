/* What a run gives `hutch fork`. */
#include "launch/run/handover.h"

#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "launch/run/client.h"

/* The two programs may be of different releases. */
#define HANDOVER_FORMAT 1

#define FILES_MAX (1 + FAMILY_FILES + MONITOR_LAYERS_MAX + MACHINE_DISKS_MAX)
#define FILE_SECONDS 30

/* It holds each variable, escaped. */
#define NOTE_SIZE_MAX (64 * MIB)

/* In the order in which they are sent, after the note. */
static size_t list_files(struct fork_handover *handover, int *files_out[FILES_MAX])
{
    size_t count = 0;

    files_out[count++] = &handover->secrets;
    for (size_t i = 0; i < FAMILY_FILES; i++)
        files_out[count++] = &handover->family_files[i];
    for (size_t i = 0; i < handover->layers.count; i++)
        files_out[count++] = &handover->layers.fds[i];
    for (size_t i = 0; i < handover->disks.count; i++)
        files_out[count++] = &handover->disks.items[i].fd;
    return count;
}

void handover_close(struct fork_handover *handover)
{
    int *files[FILES_MAX];

    for (size_t count = list_files(handover, files); count > 0;)
        fd_close(files[--count]);
}

static void put_terms(struct json_writer *json, const struct fork_handover *handover)
{
    control_begin(json);
    json_put_number(json, "handover", HANDOVER_FORMAT);
    json_put_text(json, "lineage", handover->lineage);
    if (handover->time != LIMIT_NONE)
        json_put_number(json, "time", handover->time);
    if (handover->end != LIMIT_NONE)
        json_put_number(json, "end", handover->end);
    json_put_number(json, "grace_ms", handover->grace_ms);
    json_put_number(json, "forks", handover->forks);
    json_put_bool(json, "emulate", handover->emulate);
    json_begin_array(json, "disks");
    LIST_EACH (disk, &handover->disks) {
        json_begin_object(json, NULL);
        json_put_number(json, "size", disk->size);
        json_put_text(json, "volume", disk->volume);
        json_put_bool(json, "writable", disk_is_writable(disk));
        json_end_object(json);
    }
    json_end_array(json);
}

bool handover_send(const struct fork_handover *handover, struct control_call *call,
                   struct error *err)
{
    AUTO_BUFFER struct buffer text = {0};
    AUTO_BUFFER struct buffer terms = {0};
    AUTO_CLOSE int note = memfd_create("note", MFD_CLOEXEC);
    struct json_writer json = {.out = &terms};
    struct fork_handover sent = *handover;
    int *files[1 + FILES_MAX] = {&note};
    size_t count = 1 + list_files(&sent, files + 1);

    checkpoint_note_write(&handover->note, &text);
    if (!fd_write(note, text.data, text.size, err) || lseek(note, 0, SEEK_SET) != 0)
        return error_wrap(err, "describing the run");
    put_terms(&json, handover);

    bool is_sent = control_send(call->fd, &json);
    for (size_t i = 0; is_sent && i < count; i++)
        is_sent = fd_send(call->fd, bytes_of_text("f"), files[i], 1);
    if (!is_sent)
        return error_system(err, "can't hand the guest over");
    fd_close(&call->fd);
    return true;
}

static bool read_terms(const cJSON *terms, struct fork_handover *handover, struct error *err)
{
    if (!json_need_version(terms, "handover", HANDOVER_FORMAT, err))
        return false;
    handover->time = json_number_or(terms, "time", LIMIT_NONE);
    handover->end = json_number_or(terms, "end", LIMIT_NONE);
    JSON_EACH (item, json_get(terms, "disks")) {
        if (handover->disks.count == MACHINE_DISKS_MAX)
            return error_set(err, ERROR_INVALID, "the run has too many disks");

        struct disk *disk = &handover->disks.items[handover->disks.count++];
        *disk = (struct disk){-1, .volume = json_text(item, "volume")};
        if (!json_need_number(item, "size", &disk->size, err) ||
            !json_need_bool(item, "writable", &disk->is_private, err))
            return false;
    }
    return json_need_text(terms, "lineage", &handover->lineage, err) &&
           json_need_number(terms, "grace_ms", &handover->grace_ms, err) &&
           json_need_number(terms, "forks", &handover->forks, err) &&
           json_need_bool(terms, "emulate", &handover->emulate, err);
}

static bool receive_file(int connection, int *fd_out, struct error *err)
{
    int fds[FDS_PER_MESSAGE_MAX];
    char byte = 0;

    if (!fd_await(connection, POLLIN, FILE_SECONDS) || fd_receive(connection, &byte, 1, fds) != 1 ||
        fds[0] < 0)
        return error_set(err, ERROR_FAILED, "the run ended before it had handed its guest over");
    *fd_out = fds[0];
    return true;
}

bool handover_fetch(struct arena *arena, const char *folder, uint64_t count,
                    struct fork_handover *handover, struct error *err)
{
    CLEANUP(client_close) struct control_client client = {-1, 0};
    AUTO_BUFFER struct buffer text = {0};
    AUTO_CLOSE int note = -1;
    const cJSON *terms = NULL;
    int *files[FILES_MAX];

    handover->parent_folder = folder;
    handover->is_for_one = count == 1;
    if (!client_open_call(arena, folder, "fork", arena_printf(arena, "%" PRIu64, count), &client,
                          &terms, err) ||
        !read_terms(terms, handover, err) || !receive_file(client.fd, &note, err) ||
        !fd_read_all(note, NOTE_SIZE_MAX, &text, err) ||
        !checkpoint_note_parse(arena, buffer_bytes(&text), &handover->note, err))
        return false;
    while (handover->layers.count < handover->note.layers.count)
        handover->layers.fds[handover->layers.count++] = -1;
    for (size_t i = 0, total = list_files(handover, files); i < total; i++)
        if (!receive_file(client.fd, files[i], err))
            return false;
    return true;
}
