/* A launcher's order for a snapshot, and a checkpoint's note under the right key, can be any bytes.
 */
#include <fcntl.h>

#include "launch/snapshot/checkpoint.h"
#include "launch/snapshot/order.h"
#include "tests/support/scratch.h"

static void read_as_order(struct arena *arena, struct bytes text)
{
    AUTO_CLOSE int fd = scratch_file(text);
    struct order order;
    struct error err;

    if (!order_read(arena, scratch_path(arena, fd), &order, &err))
        return;
    fuzz_require(order.disk_count <= MACHINE_DISKS_MAX && order.guest_memory <= 2 * UNITS_MAX);
    order_hash_host(&order, false);
}

static void read_as_note(struct arena *arena, struct bytes text)
{
    AUTO_SCRATCH struct scratch folder = scratch_folder();
    AUTO_CLOSE int fd = open(path_join(arena, folder.path, "one" CHECKPOINT_SUFFIX),
                             O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    AUTO_CHECKPOINT struct checkpoint checkpoint = CHECKPOINT_INIT;
    AUTO_VAULT struct vault vault = {0};
    struct vault_key key;
    struct order run = {0};
    struct error err;

    fuzz_require(json_parse(arena,
                            bytes_of_text(arena_printf(arena, "{\"folder\":\"%s\"}", folder.path)),
                            &run.json, &err));
    fuzz_require(checkpoint_key_in_run(&run, "one", &key, &err) &&
                 vault_create(&vault, fd, &key, &err) &&
                 vault_put(&vault, (struct vault_piece){VAULT_NOTE, 0, text}, &err));
    if (checkpoint_open(arena, "one", &run, &checkpoint, &err))
        fuzz_require(cJSON_IsObject(checkpoint.order));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_ARENA struct arena arena = {0};
    struct bytes text = {(const char *)data, SMALLER(size, VAULT_PIECE_MAX)};

    fuzz_require(sodium_init() >= 0);
    setenv("XDG_CONFIG_HOME", scratch_sample(&arena, "snapshot-1"), 1);
    read_as_order(&arena, text);
    read_as_note(&arena, text);
    return 0;
}
