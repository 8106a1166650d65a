/* The audit log: what is written verifies, no change goes unnoticed, and floods are counted. */
#include <signal.h>
#include <sys/resource.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/text.h"
#include "launch/audit/audit.h"
#include "launch/audit/reader.h"
#include "launch/run/client.h"
#include "tests/support/unit.h"

static struct arena arena;
static struct error err;
static struct public_key key;

static void start(struct run_folder *run, struct audit *audit)
{
    assert_succeeds(run_folder_create(&arena, NULL, run, &err) &&
                        audit_open(run->label, run->name, audit, &err),
                    &err);
    key = audit->key.public;
}

static bool deny(struct audit *audit, const char *event, uint64_t port)
{
    json_put_number(audit_begin(audit, event), "port", port);
    return audit_commit_counted(audit, &err);
}

static struct bytes content(const char *path)
{
    struct bytes text;

    assert_succeeds(file_read(&arena, path, AUDIT_SIZE_MAX, &text, &err), &err);
    return text;
}

static struct bytes finish(struct audit *audit)
{
    audit_begin(audit, "end");
    assert_succeeds(audit_commit_last(audit, &err), &err);
    return content(audit->path);
}

static struct audit_verdict check(struct bytes text)
{
    return audit_check(&arena, text, &key, NULL);
}

/* Four records: open, two events, end. */
static struct bytes short_log(void)
{
    AUTO_RUN_FOLDER struct run_folder run = {0};
    AUTO_AUDIT struct audit audit = {0};

    start(&run, &audit);
    json_put_text(audit_begin(&audit, "bind"), "value", "a\n\"\x1b\xff" AUDIT_SIGNATURE_MARK);
    assert_succeeds(audit_commit(&audit, &err) && deny(&audit, "denied", 1), &err);

    struct bytes text = finish(&audit);
    struct audit_verdict verdict = check(text);
    assert_int_equal(verdict.state, AUDIT_ENDED);
    assert_int_equal(verdict.count, 4);
    assert_true(digest_equal(&verdict.head, &audit.head));
    return text;
}

TEST(no_byte_can_change)
{
    struct bytes text = short_log();
    char *copy = arena_copy(&arena, text.data, text.size);

    /* This bit also turns a hexadecimal digit into its capital. */
    for (size_t at = 0; at < text.size; at++) {
        copy[at] ^= 0x20;
        assert_int_equal(check((struct bytes){copy, text.size}).state,
                         at + 1 < text.size ? AUDIT_ALTERED : AUDIT_CUT_OFF);
        copy[at] ^= 0x20;
    }
}

TEST(every_prefix_is_cut_off)
{
    struct bytes text = short_log();

    for (size_t size = 0; size < text.size; size++)
        assert_int_equal(check((struct bytes){text.data, size}).state, AUDIT_CUT_OFF);
}

TEST(lines_cannot_move_go_or_come_from_elsewhere)
{
    static const struct {
        const char *order, *problem; /* digits pick lines of one log, and letters of another */
    } rows[] = {
        {"123", "line 1: it holds record 2"},      {"023", "line 2: it holds record 3"},
        {"0213", "line 2: it holds record 3"},     {"01123", "line 3: it holds record 2"},
        {"0b23", "line 2: it comes from another"}, {"01233", "line 5: it holds record 4"},
    };
    struct strings ours = strings_split(&arena, short_log().data, "\n");
    struct strings theirs = strings_split(&arena, short_log().data, "\n");

    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        AUTO_BUFFER struct buffer text = {0};

        for (const char *pick = rows[i].order; *pick; pick++)
            buffer_printf(&text, "%s\n",
                          *pick < 'a' ? ours.items[*pick - '0'] : theirs.items[*pick - 'a']);
        struct audit_verdict verdict = check(buffer_bytes(&text));
        assert_int_equal(verdict.state, AUDIT_ALTERED);
        assert_contains(verdict.problem, rows[i].problem);
    }
}

TEST(another_key_is_refused)
{
    struct bytes text = short_log();
    struct secret_key other;

    assert_succeeds(key_load_host(KEY_IDENTITY, &other, &err), &err);
    assert_contains(audit_check(&arena, text, &other.public, NULL).problem,
                    "signed by a key other");
}

TEST(repeats_are_counted)
{
    AUTO_RUN_FOLDER struct run_folder run = {0};
    AUTO_AUDIT struct audit audit = {0};

    start(&run, &audit);
    for (unsigned i = 0; i < 12345; i++)
        assert_succeeds(deny(&audit, "denied", 443), &err);
    assert_contains(content(audit.path).data,
                    "{\"event\":\"denied\",\"record\":2,\"count\":10000}");

    struct bytes text = finish(&audit);
    assert_contains(text.data, "{\"event\":\"denied\",\"record\":2,\"count\":12345}");
    assert_int_equal(check(text).count, 8);
}

TEST(a_flood_of_one_event_is_bounded_and_hides_no_other)
{
    AUTO_RUN_FOLDER struct run_folder run = {0};
    AUTO_AUDIT struct audit audit = {0};

    start(&run, &audit);
    for (unsigned port = 0; port < AUDIT_EVENT_BUDGET + 50000; port++)
        assert_succeeds(deny(&audit, "denied", port), &err);
    assert_succeeds(deny(&audit, "allowed", 443), &err);

    struct bytes text = finish(&audit);
    assert_contains(text.data, "\"overflow\",\"details\":{\"event\":\"denied\",\"count\":50000}");
    assert_contains(text.data, "\"allowed\",\"details\":{\"port\":443}");
    assert_in_range(audit.count, AUDIT_EVENT_BUDGET, AUDIT_EVENT_BUDGET + 10);
}

TEST(a_record_that_does_not_fit_fails_and_spoils_nothing)
{
    AUTO_RUN_FOLDER struct run_folder run = {0};
    AUTO_AUDIT struct audit audit = {0};
    struct rlimit before;

    start(&run, &audit);
    signal(SIGXFSZ, SIG_IGN);
    getrlimit(RLIMIT_FSIZE, &before);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){content(audit.path).size + 10, before.rlim_max});
    bool was_written = deny(&audit, "allowed", 443);
    was_written |= deny(&audit, "allowed", 443); /* what was not written is no repeat */
    setrlimit(RLIMIT_FSIZE, &before);

    assert_false(was_written);
    assert_contains(err.message, "the audit log");
    assert_int_equal(check(finish(&audit)).state, AUDIT_ENDED);
}

TEST(the_sweep_tells_a_crash_from_a_clean_end)
{
    for (int ends = 0; ends < 2; ends++) {
        struct run_folder run = {0};
        struct audit audit = {0};
        const char *runs = NULL;
        struct strings live;

        start(&run, &audit);
        const char *path = arena_text(&arena, audit.path);
        assert_succeeds(run_folder_sweep(&arena, &runs, &live, &err), &err);
        assert_int_equal(live.count, 1);
        if (ends)
            finish(&audit);

        /* This is all that the kernel does for a launcher that was killed. */
        audit_close(&audit);
        fd_close(&run.fd);
        assert_succeeds(run_folder_sweep(&arena, &runs, &live, &err), &err);
        assert_int_equal(live.count, 0);
        assert_false(file_exists(run.path));
        assert_int_equal(check(content(path)).state, ends ? AUDIT_ENDED : AUDIT_CRASHED);
    }
}

TEST(the_sweep_ends_a_log_that_is_empty_or_has_half_a_record)
{
    for (int kept = 0; kept < 2; kept++) {
        struct run_folder run = {0};
        struct audit audit = {0};
        const char *runs = NULL;
        struct strings live;

        start(&run, &audit);
        const char *path = arena_text(&arena, audit.path);
        assert_succeeds(kept ? fd_write(audit.fd, "{\"vers", 6, &err) : ftruncate(audit.fd, 0) == 0,
                        &err);
        audit_close(&audit);
        run.awaits_record = true;
        run_folder_remove(&run);
        assert_int_equal(check(content(path)).state, AUDIT_CUT_OFF);

        assert_succeeds(run_folder_sweep(&arena, &runs, &live, &err), &err);
        assert_int_equal(check(content(path)).state, AUDIT_CRASHED);
        assert_int_equal(check(content(path)).count, kept + 1);
        assert_int_equal(strstr(content(path).data, "\"dropped_bytes\":6") != NULL, kept);
    }
}

static size_t count_runs(const char *runs)
{
    struct strings labels;

    assert_succeeds(folder_list(&arena, runs, &labels, &err), &err);
    return labels.count;
}

TEST(a_start_sweeps_a_sample_and_misses_no_name)
{
    const size_t count = 8 * (size_t)RUN_FOLDER_SAMPLE;
    struct run_folder *live = arena_array(&arena, count, sizeof *live);
    struct run_folder again = {0};
    const char *path = NULL;

    for (size_t i = 0; i < count; i++)
        assert_succeeds(run_folder_create(&arena, NULL, &live[i], &err), &err);
    for (size_t i = 0; i < count; i += RUN_FOLDER_SAMPLE / 2) {
        assert_succeeds(run_folder_find(&arena, live[i].id, &path, &err), &err);
        assert_string_equal(path, live[i].path);
        assert_fails_with(run_folder_create(&arena, live[i].id, &again, &err), &err, "already");
    }

    for (size_t i = 0; i < count; i++)
        fd_close(&live[i].fd);
    assert_succeeds(run_folder_create(&arena, NULL, &again, &err), &err);
    assert_int_equal(count_runs(path_parent(&arena, path)), count - RUN_FOLDER_SAMPLE + 1);
    assert_succeeds(run_folder_sweep(&arena, &path, &(struct strings){0}, &err), &err);
    assert_int_equal(count_runs(path), 1);
    run_folder_remove(&again);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_byte_can_change),
        cmocka_unit_test(a_start_sweeps_a_sample_and_misses_no_name),
        cmocka_unit_test(every_prefix_is_cut_off),
        cmocka_unit_test(lines_cannot_move_go_or_come_from_elsewhere),
        cmocka_unit_test(another_key_is_refused),
        cmocka_unit_test(repeats_are_counted),
        cmocka_unit_test(a_flood_of_one_event_is_bounded_and_hides_no_other),
        cmocka_unit_test(a_record_that_does_not_fit_fails_and_spoils_nothing),
        cmocka_unit_test(the_sweep_tells_a_crash_from_a_clean_end),
        cmocka_unit_test(the_sweep_ends_a_log_that_is_empty_or_has_half_a_record),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
