/* Opens the samples of the formats that pass between hutch's own programs, or lie in its cache. */
#include "tests/support/urunc_settings.h" /* first, since cmocka has a `fail` too */

#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>
#include <zstd.h>

#include "base/cursor.h"
#include "base/folder.h"
#include "base/text.h"
#include "builder/debian/index.h"
#include "builder/store/checksum.h"
#include "builder/store/store.h"
#include "launch/audit/audit.h"
#include "launch/gate/instructions.h"
#include "launch/gate/protocol.h"
#include "launch/gate/setup.h"
#include "launch/oci/container.h"
#include "launch/run/run.h"
#include "tests/support/keys.h"
#include "tests/support/samples.h"

static struct arena arena;
static struct error err;

static uint64_t bit_of(const struct gate *gate, const char *grant)
{
    return GRANT_BIT(gate_index_of(gate, plan_grant(&gate->plan, grant)));
}

TEST(a_gate_takes_its_setup_and_its_shares)
{
    static struct gate gate;
    static char shares[256 * KIB];
    struct bytes packed = sample_read(&arena, "shares-1.zst");
    struct destination destination;
    const cJSON *message = NULL;

    assert_int_equal(ZSTD_decompress(shares, sizeof shares, packed.data, packed.size),
                     sizeof shares);
    assert_int_equal(dup2(memfd_create("shares", 0), GATE_SHARES_FD), GATE_SHARES_FD);
    assert_succeeds(fd_write(GATE_SHARES_FD, shares, sizeof shares, &err), &err);
    assert_succeeds(setup_gate(&gate, sample_read(&arena, "gate-2/setup.json"), &err), &err);
    assert_int_equal(gate.policy.run_traffic.connections, 64);
    assert_string_equal(gate.policy.private_ranges.items[0].text, "10.1.0.0/16");
    assert_true(gate.rules.active & bit_of(&gate, "api"));

    /* The file was left 1,000 s after a boot, when half of that second's rate was spent. */
    assert_true(destination_parse(bytes_of_text("api.example.org:443"), &destination));
    struct meter meter = {&shares_find(&gate.shares, &destination)->rate,
                          gate.policy.destination_traffic.rate, 1000};
    assert_int_equal(meter_available(&meter, 1000000000), 5);

    struct strings messages =
        strings_split(&arena, sample_read(&arena, "gate-2/to-gate.jsonl").data, "\n");
    LIST_EACH (text, &messages) {
        assert_succeeds(json_parse(&arena, bytes_of_text(*text), &message, &err), &err);
        if (text_equal(json_text(message, "instruction"), "permit"))
            instructions_apply_permit(&gate, message);
    }
    assert_false(gate.rules.active & bit_of(&gate, "api"));
    assert_true(gate.rules.active & bit_of(&gate, "web"));
}

TEST(a_supervisor_takes_a_gates_messages)
{
    AUTO_AUDIT struct audit audit = {
        .path = "log", .fd = memfd_create("log", MFD_CLOEXEC), .key = test_key(1)};
    struct strings messages =
        strings_split(&arena, sample_read(&arena, "gate-2/to-supervisor.jsonl").data, "\n");
    struct permit permit = {0};
    int ends[2];

    assert_int_equal(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends), 0);
    LIST_EACH (message, &messages)
        assert_true(send(ends[0], *message, strlen(*message), 0) > 0);

    struct gate_client client = {&permit, &audit, .fd = ends[1], .owed_link = -1};
    for (size_t i = 0; i < messages.count; i++) {
        client.pending = GATE_PERMITS;
        assert_succeeds(gate_client_serve(&client, true, 0, &err), &err);
    }
    assert_int_equal(audit.count, 3);
    assert_contains(buffer_text(&audit.details), "\"bytes_sent\":6,\"bytes_received\":5");
}

/* Its jail is closed, its guest has booted and exited with 3, and then comes its summary. */
TEST(a_supervisor_takes_a_workers_messages)
{
    static struct run run = {.stage = STAGE_BOOTING, .gate = GATE_CLIENT_INIT};
    struct cursor sample = cursor_over(sample_read(&arena, "worker-1"));
    int ends[2];

    assert_int_equal(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends), 0);
    run.worker.fd = ends[1];
    while (sample.rest.size > 0) {
        struct bytes message = cursor_take(&sample, sample.rest.data[0] == WORKER_SUMMARY
                                                        ? sizeof(struct worker_summary)
                                                        : sizeof(struct worker_notice));
        assert_true(send(ends[0], message.data, message.size, 0) > 0);
        worker_hear(&run);
    }
    assert_true(run.worker.is_confined && run.worker.has_summary);
    assert_int_equal(run.ending.kind, ENDING_EXIT);
    assert_int_equal(run.ending.status, 3);
    assert_int_equal(run.worker.summary.stream_bytes[WIRE_STDOUT], strlen("to stdout\n"));
}

TEST(the_init_for_urunc_takes_its_settings)
{
    char given[] = "more";
    struct settings settings;

    if (!settings_try(&arena, unit_sample(&arena, "urunc-settings-1"), (char *[]){given, NULL},
                      &settings))
        unit_fail("the settings were refused");
    assert_string_equal(settings.arguments[1], "two words");
    assert_string_equal(settings.arguments[2], "more");
    assert_string_equal(settings.variables[0], "TZ=UTC");
    assert_string_equal(settings.workdir, "/app");
    assert_int_equal(settings.scratch, 64 * MIB);
    assert_true(settings.has_network);
}

TEST(a_containers_state_opens)
{
    struct container container = {.id = "sample", .folder = ".", .pidfd = -1};

    assert_int_equal(symlink(unit_sample(&arena, "container-1.json"), "state.json"), 0);
    assert_succeeds(container_load(&arena, &container, &err), &err);
    assert_string_equal(container.bundle, "/run/bundles/sample");
    assert_string_equal(json_text(container.annotations, "hutch.band"), "act");
    assert_string_equal(container_status(&arena, &container), "stopped");
}

TEST(the_store_gives_what_an_earlier_hutch_fetched)
{
    struct bytes content = bytes_of_text("An input that a lock pins.\n");
    struct digest digest = digest_of(content);
    struct bytes found;
    struct store store;

    assert_succeeds(folder_make("store", 0700, &err), &err);
    assert_int_equal(symlink(unit_sample(&arena, "store-1/sha256"), "store/sha256"), 0);
    assert_succeeds(store_open_at(&arena, "store", &store, &err) &&
                        store_read(&arena, &store, &digest, KIB, &found, &err),
                    &err);
    assert_string_equal(found.data, content.data);
}

TEST(a_table_of_debians_packages_opens)
{
    struct bytes rows = sample_read(&arena, "table-2");
    struct debian_index index = {0};
    struct lock_package package;

    assert_succeeds(
        index_add_table(&arena, &index, "trixie", arena_copy(&arena, rows.data, rows.size), &err) &&
            index_finish(&arena, &index, &err) &&
            index_pin(&arena, map_get(&index.newest, "sample"), &package, &err),
        &err);
    assert_string_equal(package.version, "1.0-1");
}

TEST(the_checksums_of_a_cached_file_and_folder_hold)
{
    assert_true(checksum_holds(sample_path(&arena, "checksum-1/file"), NULL));
    assert_true(checksum_holds(sample_path(&arena, "checksum-1/folder"), tree_new(&arena)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_gate_takes_its_setup_and_its_shares),
        cmocka_unit_test(a_supervisor_takes_a_gates_messages),
        cmocka_unit_test(a_supervisor_takes_a_workers_messages),
        cmocka_unit_test(the_init_for_urunc_takes_its_settings),
        cmocka_unit_test(a_containers_state_opens),
        cmocka_unit_test(the_store_gives_what_an_earlier_hutch_fetched),
        cmocka_unit_test(a_table_of_debians_packages_opens),
        cmocka_unit_test(the_checksums_of_a_cached_file_and_folder_hold),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
