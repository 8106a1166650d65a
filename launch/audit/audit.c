/* Writing a run's record: one signed JSON line per event, each naming the one before it. */
#include "launch/audit/audit.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/text.h"

#define AUDIT_FOLDER "audit"

/* How often one record has happened, or how many of an event came past its budget. */
struct audit_tally {
    struct digest details;
    uint64_t first; /* the sequence number of the record that is repeated; 0 for an overflow */
    uint64_t count, written;
};

struct counted_event {
    const char *name;
    struct LIST_OF(
        struct audit_tally) tallies; /* one for each record of its budget, then the overflow */
};

static void put_time(struct json_writer *json)
{
    char text[sizeof "2026-01-02T15:04:05.000Z" + 16];
    struct timespec now;
    struct tm parts;

    clock_gettime(CLOCK_REALTIME, &now);
    size_t length = strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%S", gmtime_r(&now.tv_sec, &parts));
    snprintf(text + length, sizeof text - length, ".%03ldZ", now.tv_nsec / 1000000);
    json_put_text(json, "time", text);
}

static bool append(struct audit *audit, const char *event, const char *details, struct error *err)
{
    AUTO_BUFFER struct buffer line = {0};
    struct json_writer json = {.out = &line};
    uint8_t signature[KEY_SIGNATURE_SIZE];
    char hex[2 * KEY_SIGNATURE_SIZE + 1];

    if (!audit->path)
        return error_set(err, ERROR_FAILED, "the audit log is not open");
    json_begin_object(&json, NULL);
    json_put_number(&json, "version", AUDIT_FORMAT);
    json_put_text(&json, "run", audit->run);
    json_put_number(&json, "sequence", audit->count + 1);
    put_time(&json);
    json_put_text(&json, "event", event);
    json_put_raw(&json, "details", details);
    json_put_text(&json, "previous", audit->count ? digest_text(&audit->head).s : NULL);
    key_sign(&audit->key, buffer_bytes(&line), signature);
    buffer_printf(&line, AUDIT_SIGNATURE_MARK "%s\"}\n",
                  sodium_bin2hex(hex, sizeof hex, signature, sizeof signature));

    /* Half a line would spoil every record after it, should the disk have room again. */
    off_t end = lseek(audit->fd, 0, SEEK_END);
    if (!fd_write(audit->fd, line.data, line.size, err))
        return error_wrap(err, "the audit log %s%s", text_printable(audit->path).s,
                          ftruncate(audit->fd, end) < 0 ? " is cut off" : "");
    audit->head = digest_of(buffer_bytes(&line));
    audit->count++;
    return true;
}

struct json_writer *audit_begin(struct audit *audit, const char *event)
{
    audit->event = event;
    audit->writer = (struct json_writer){.out = &audit->details};
    buffer_clear(&audit->details);
    json_begin_object(&audit->writer, NULL);
    return &audit->writer;
}

void audit_put_keyed_hash(struct audit *audit, const char *key, struct bytes text)
{
    static const char purpose[] = "hutch audit value";
    uint8_t secret[crypto_generichash_KEYBYTES];
    struct digest hash;

    crypto_generichash(secret, sizeof secret, (const uint8_t *)purpose, sizeof purpose,
                       audit->key.bytes, crypto_sign_SEEDBYTES);
    crypto_generichash(hash.bytes, sizeof hash.bytes, (const uint8_t *)text.data, text.size, secret,
                       sizeof secret);
    sodium_memzero(secret, sizeof secret);
    json_put_text(&audit->writer, key, digest_hex(&hash).s);
}

bool audit_commit(struct audit *audit, struct error *err)
{
    json_end_object(&audit->writer);
    return append(audit, audit->event, buffer_text(&audit->details), err);
}

static bool write_tally(struct audit *audit, const char *event, struct audit_tally *tally,
                        struct error *err)
{
    AUTO_BUFFER struct buffer details = {0};
    struct json_writer json = {.out = &details};

    json_begin_object(&json, NULL);
    json_put_text(&json, "event", event);
    if (tally->first)
        json_put_number(&json, "record", tally->first);
    json_put_number(&json, "count", tally->count);
    json_end_object(&json);
    if (!append(audit, tally->first ? "repeated" : "overflow", buffer_text(&details), err))
        return false;
    tally->written = tally->count;
    return true;
}

static struct counted_event *find_event(struct audit *audit)
{
    LIST_EACH (event, &audit->counted)
        if (text_equal(event->name, audit->event))
            return event;
    list_push(&audit->arena, &audit->counted)->name = arena_text(&audit->arena, audit->event);
    return &audit->counted.items[audit->counted.count - 1];
}

bool audit_commit_counted(struct audit *audit, struct error *err)
{
    struct counted_event *event = find_event(audit);
    struct digest details = digest_of(buffer_bytes(&audit->details));

    /* Each tenfold is written at once, so that a crash loses only the last digits of a count. */
    LIST_EACH (tally, &event->tallies)
        if (!tally->first || digest_equal(&tally->details, &details))
            return ++tally->count < 10 * tally->written ||
                   write_tally(audit, event->name, tally, err);
    if (!audit_commit(audit, err))
        return false;
    *list_push(&audit->arena, &event->tallies) = (struct audit_tally){details, audit->count, 1, 1};
    if (event->tallies.count == AUDIT_EVENT_BUDGET)
        *list_push(&audit->arena, &event->tallies) = (struct audit_tally){0};
    return true;
}

bool audit_commit_last(struct audit *audit, struct error *err)
{
    LIST_EACH (event, &audit->counted)
        LIST_EACH (tally, &event->tallies)
            if (tally->count > tally->written && !write_tally(audit, event->name, tally, err))
                return false;
    return audit_commit(audit, err) &&
           (fdatasync(audit->fd) == 0 ||
            error_system(err, "can't sync the audit log %s", text_printable(audit->path).s)) &&
           path_sync_name(audit->path, err);
}

bool audit_sync(const char *label, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    const char *path = NULL;

    return home_path(&arena, HOME_STATE,
                     arena_printf(&arena, AUDIT_FOLDER "/%s" AUDIT_SUFFIX, label), &path, err) &&
           file_sync(path, err) && path_sync_name(path, err);
}

bool audit_prepare(struct audit *audit, const char *label, const char **path_out, struct error *err)
{
    const char *folder = NULL;

    if (!key_load_host(KEY_AUDIT, &audit->key, err) ||
        !home_folder(&audit->arena, HOME_STATE, AUDIT_FOLDER, &folder, err))
        return false;
    audit->run = arena_copy(&audit->arena, label, strcspn(label, "."));
    *path_out = arena_printf(&audit->arena, "%s/%s" AUDIT_SUFFIX, folder, label);
    return true;
}

/* The log is locked before it has a name, so nobody can hold it up or take it for a dead run's. */
bool audit_open(const char *label, const char *name, struct audit *audit, struct error *err)
{
    AUTO_DRAFT struct draft draft = {0};
    const char *path = NULL;

    if (!audit_prepare(audit, label, &path, err) ||
        !draft_open(&draft, path_parent(&audit->arena, path), 0600, err))
        return false;
    if (flock(draft.fd, LOCK_EX | LOCK_NB) < 0 || fcntl(draft.fd, F_SETFL, O_APPEND) < 0)
        return error_system(err, "can't open the audit log %s", text_printable(path).s);
    if (!draft_link(&draft, path, DRAFT_KEEP, err))
        return false;
    audit->path = path;
    audit->fd = take_fd(&draft.fd);

    struct json_writer *record = audit_begin(audit, "open");
    json_put_text(record, "name", name);
    json_put_number(record, "uid", geteuid());
    json_put_text(record, "key", key_text(&audit->key.public).s);
    return audit_commit(audit, err);
}

void audit_close(struct audit *audit)
{
    if (audit->path)
        fd_close(&audit->fd);
    secret_key_wipe(&audit->key);
    buffer_free(&audit->details);
    arena_free(&audit->arena);
    *audit = (struct audit){0};
}

bool audit_list(struct arena *arena, const char **folder_out, struct strings *labels_out,
                struct error *err)
{
    struct strings names = {0};

    *labels_out = (struct strings){0};
    if (!home_path(arena, HOME_STATE, AUDIT_FOLDER, folder_out, err) ||
        (!folder_list(arena, *folder_out, &names, err) && err->system_errno != ENOENT))
        return false;
    LIST_EACH (name, &names)
        if (text_ends_with(*name, AUDIT_SUFFIX))
            *list_push(arena, labels_out) =
                arena_copy(arena, *name, strlen(*name) - strlen(AUDIT_SUFFIX));
    return true;
}
