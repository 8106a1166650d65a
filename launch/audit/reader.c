/* Checking a run's record: each line's signature, its place in the chain, and the ending. */
#include "launch/audit/reader.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/file.h>

#include "base/cursor.h"
#include "base/file.h"
#include "base/text.h"
#include "launch/audit/audit.h"

#define LINE_END "\"}\n"
#define HEX_SIZE (2 * KEY_SIGNATURE_SIZE)
#define TRAILER_SIZE (strlen(AUDIT_SIGNATURE_MARK) + HEX_SIZE + strlen(LINE_END))

/* The trailer is compared whole, so that no byte of a line can change unnoticed. */
static bool is_signed(struct arena *arena, struct bytes line, const struct public_key *key)
{
    struct cursor cursor = cursor_over(line);
    struct bytes body = cursor_take(&cursor, line.size - TRAILER_SIZE);
    uint8_t signature[KEY_SIGNATURE_SIZE] = {0};
    char hex[HEX_SIZE + 1];

    if (cursor.overrun ||
        sodium_hex2bin(signature, sizeof signature, cursor.rest.data + strlen(AUDIT_SIGNATURE_MARK),
                       HEX_SIZE, NULL, NULL, NULL) < 0)
        return false;

    const char *trailer =
        arena_printf(arena, AUDIT_SIGNATURE_MARK "%s" LINE_END,
                     sodium_bin2hex(hex, sizeof hex, signature, sizeof signature));
    return memcmp(cursor.rest.data, trailer, TRAILER_SIZE) == 0 && key_verify(key, body, signature);
}

static bool check_record(struct arena *arena, struct bytes line, const struct public_key *key,
                         const struct audit_verdict *so_far, const cJSON **record_out,
                         struct error *err)
{
    const char *text = NULL;
    uint64_t sequence = 0;

    if (line.size > 1 && line.data[line.size - 2] == '\r')
        return error_set(err, ERROR_UNTRUSTED, "its line end was changed to CRLF");
    if (!is_signed(arena, line, key))
        return error_set(err, ERROR_UNTRUSTED, "it was edited, or signed by a key other than %s",
                         key_id_text(key).s);
    if (!json_parse(arena, line, record_out, err) ||
        !json_need_version(*record_out, "version", AUDIT_FORMAT, err) ||
        !json_need_number(*record_out, "sequence", &sequence, err) ||
        !json_need_text(*record_out, "run", &text, err) ||
        !json_need_text(*record_out, "time", &text, err) ||
        !json_need_text(*record_out, "event", &text, err))
        return false;
    if (sequence != so_far->count + 1)
        return error_set(err, ERROR_UNTRUSTED,
                         "it holds record %" PRIu64 ": records were removed, repeated or reordered",
                         sequence);
    if (!text_equal(json_text(*record_out, "previous"),
                    so_far->count ? digest_text(&so_far->head).s : NULL))
        return error_set(err, ERROR_UNTRUSTED, "it comes from another log");
    return so_far->state == AUDIT_CUT_OFF ||
           error_set(err, ERROR_UNTRUSTED, "it follows the ending");
}

struct audit_verdict audit_check(struct arena *arena, struct bytes text,
                                 const struct public_key *key,
                                 void (*show)(struct bytes line, const cJSON *record))
{
    struct audit_verdict verdict = {.state = AUDIT_CUT_OFF};
    struct cursor cursor = cursor_over(text);
    const char *end = NULL;
    struct error err;

    while (cursor.rest.size > 0 && (end = memchr(cursor.rest.data, '\n', cursor.rest.size))) {
        AUTO_ARENA struct arena scratch = {0};
        struct bytes line = cursor_take(&cursor, (uint64_t)(end + 1 - cursor.rest.data));
        const cJSON *record = NULL;

        if (!check_record(&scratch, line, key, &verdict, &record, &err)) {
            verdict.state = AUDIT_ALTERED;
            verdict.problem =
                arena_printf(arena, "line %" PRIu64 ": %s", verdict.count + 1, err.message);
            return verdict;
        }
        if (verdict.count++ == 0)
            verdict.run = arena_text(arena, json_text(record, "run"));
        verdict.head = digest_of(line);
        if (text_equal(json_text(record, "event"), "end"))
            verdict.state = AUDIT_ENDED;
        if (text_equal(json_text(record, "event"), "crash"))
            verdict.state = AUDIT_CRASHED;
        if (show)
            show(line, record);
    }
    if (cursor.rest.size > 0 && verdict.state != AUDIT_CUT_OFF) {
        verdict.state = AUDIT_ALTERED;
        verdict.problem = "text follows the ending";
    } else if (verdict.state == AUDIT_CUT_OFF) {
        verdict.problem = arena_printf(arena, "it stops %s record %" PRIu64 ", with no ending",
                                       cursor.rest.size ? "inside" : "before", verdict.count + 1);
    }
    return verdict;
}

/* The lock is not kept: a reader may be suspended, and whoever notes a crash needs it. */
static bool is_held_by_run(int fd)
{
    if (flock(fd, LOCK_SH | LOCK_NB) < 0)
        return errno == EWOULDBLOCK;
    flock(fd, LOCK_UN);
    return false;
}

/* Reads to the end, or to just past AUDIT_SIZE_MAX. */
static bool read_log(const char *path, struct buffer *text, bool *is_live_out, struct error *err)
{
    AUTO_CLOSE int fd = -1;
    uint64_t size = 0;

    if (!file_open(path, &fd, &size, err))
        return false;
    /* This comes first, so a run that ends meanwhile has its ending read. */
    *is_live_out = is_held_by_run(fd);
    return fd_read_all(fd, AUDIT_SIZE_MAX, text, err) || text->size > AUDIT_SIZE_MAX;
}

struct audit_verdict audit_check_file(struct arena *arena, const char *path,
                                      const struct public_key *key,
                                      void (*show)(struct bytes line, const cJSON *record))
{
    AUTO_BUFFER struct buffer text = {0};
    bool is_live = false;
    struct error err;

    if (!read_log(path, &text, &is_live, &err))
        return (struct audit_verdict){AUDIT_UNREADABLE, .problem = arena_text(arena, err.message)};

    /* Padding must not hide an alteration, so the start of a log that is too large is judged. */
    struct audit_verdict verdict = audit_check(arena, buffer_bytes(&text), key, show);
    if (text.size > AUDIT_SIZE_MAX && verdict.state != AUDIT_ALTERED) {
        verdict.state = AUDIT_UNREADABLE;
        verdict.problem =
            arena_printf(arena, "it is larger than the limit of %s", units_size(AUDIT_SIZE_MAX).s);
    } else if (is_live && verdict.state == AUDIT_CUT_OFF) {
        verdict.state = AUDIT_RUNNING;
        verdict.problem = NULL;
    }
    return verdict;
}
