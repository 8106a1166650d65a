/* The last record of a run whose launcher died. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "launch/audit/audit.h"
#include "launch/audit/reader.h"

/* A reader or another sweep has the lock for a moment. One that was suspended is not waited for. */
#define LOCK_TRIES 200
#define LOCK_NAP_US 1000

static bool reopen(struct audit *audit, const char *label, struct error *err)
{
    const char *path = NULL;

    if (!audit_prepare(audit, label, &path, err))
        return false;

    AUTO_CLOSE int fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    for (unsigned tries = 0; fd >= 0 && tries < LOCK_TRIES; tries++) {
        if (flock(fd, LOCK_EX | LOCK_NB) == 0) {
            audit->path = path;
            audit->fd = take_fd(&fd);
            return true;
        }
        usleep(LOCK_NAP_US);
    }
    return error_system(err, "can't open the audit log %s", text_printable(path).s);
}

/* Takes up the chain after the LINES, which are whole. False if nothing may be added to them. */
static bool take_up(struct audit *audit, struct bytes lines)
{
    const cJSON *record = NULL;
    struct error ignored;

    if (lines.size == 0)
        return true;

    const char *before = memrchr(lines.data, '\n', lines.size - 1);
    const char *start = before ? before + 1 : lines.data;
    struct bytes last = {start, (size_t)(lines.data + lines.size - start)};

    audit->head = digest_of(last);
    return json_parse(&audit->arena, last, &record, &ignored) &&
           json_need_number(record, "sequence", &audit->count, &ignored) &&
           !text_equal(json_text(record, "event"), "end") &&
           !text_equal(json_text(record, "event"), "crash");
}

/* Damage before the last line is not looked for: no later record can hide it from a verifier. */
bool audit_note_crash(const char *label, struct error *err)
{
    AUTO_AUDIT struct audit audit = {0};
    struct bytes text;

    if (!reopen(&audit, label, err))
        return err->system_errno == ENOENT;
    if (!file_read(&audit.arena, audit.path, AUDIT_SIZE_MAX, &text, err))
        return false;

    const char *end = memrchr(text.data, '\n', text.size);
    struct bytes lines = {text.data, end ? (size_t)(end + 1 - text.data) : 0};
    if (!take_up(&audit, lines))
        return true;

    /* What half a record was to announce has not happened. */
    struct json_writer *record = audit_begin(&audit, "crash");
    if (lines.size < text.size) {
        json_put_number(record, "dropped_bytes", text.size - lines.size);
        if (ftruncate(audit.fd, (off_t)lines.size) < 0)
            return error_system(err, "can't mend %s", text_printable(audit.path).s);
    }
    return audit_commit_last(&audit, err);
}
