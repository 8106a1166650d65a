/* Reads what a launcher says about its run. */
#include "launch/snapshot/order.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

/* Above a plan's worth of bound values. */
#define ORDER_SIZE_MAX (16 * MIB)

bool order_binding_is(const cJSON *binding, const char *state)
{
    return text_equal(json_text(binding, "state"), state);
}

bool order_binding_is_fixed(const cJSON *binding)
{
    const char *kind = json_text(binding, "kind");
    return text_equal(kind, "input") || text_equal(kind, "env") || text_equal(kind, "volume");
}

/* The volumes are the last disks, in the order of their grants. */
static void name_volumes(struct order *order)
{
    const char *names[PLAN_VOLUMES_MAX];
    size_t count = 0;

    JSON_EACH (binding, json_get(order->json, "bindings"))
        if (text_equal(json_text(binding, "kind"), "volume") &&
            order_binding_is(binding, "active") &&
            count < SMALLER(PLAN_VOLUMES_MAX, order->disk_count))
            names[count++] = json_text(binding, "value");
    for (size_t i = 0; i < count; i++)
        order->disks[order->disk_count - count + i].volume = names[i];
}

static const char *reach(struct arena *arena, const cJSON *fd)
{
    return arena_printf(arena, "/proc/%d/fd/%d", getppid(), fd ? fd->valueint : -1);
}

/* The text goes into checkpoints, which may outlive the run. */
static bool take_secret(struct arena *arena, struct order *order, struct error *err)
{
    char *text = arena_copy(arena, order->text.data, order->text.size);

    if (!json_need_digest(order->json, "secret", &order->secret, err))
        return false;

    struct digest_text secret = digest_hex(&order->secret);
    char *place = strstr(text, secret.s);
    if (place)
        memset(place, '0', strlen(secret.s));
    order->text.data = text;
    return true;
}

static bool find_files(struct arena *arena, struct order *order, struct error *err)
{
    order->memory = reach(arena, json_get(order->json, "memory"));
    order->state = reach(arena, json_get(order->json, "state"));
    JSON_EACH (fd, json_get(order->json, "disks")) {
        const char *path = reach(arena, fd);
        struct stat status;

        if (order->disk_count == MACHINE_DISKS_MAX)
            return error_set(err, ERROR_INVALID, "the run has too many disks");
        if (stat(path, &status) < 0)
            return error_system(err, "can't reach the run's disks");
        order->disks[order->disk_count++] =
            (struct order_disk){.path = path, .size = (uint64_t)status.st_size};
    }
    name_volumes(order);
    return true;
}

static bool measure_machine(struct order *order, struct error *err)
{
    const cJSON *limits = json_get(order->json, "limits");
    struct hasher hasher = hasher_start();
    struct limits found = {0};

    if (!json_need_number(limits, limit_fields[LIMIT_CPUS].key, &found.millicpus, err) ||
        !json_need_number(limits, limit_fields[LIMIT_MEMORY].key, &found.memory, err) ||
        !json_need_number(limits, limit_fields[LIMIT_SCRATCH].key, &found.scratch, err))
        return false;
    order->guest_memory = found.memory + found.scratch;

    /* A part of a CPU is a whole one to the guest. The image says whether it has a network. */
    const uint64_t numbers[] = {(found.millicpus + 999) / 1000, found.memory, found.scratch,
                                MACHINE_LOW_MEMORY,
                                (uint64_t)cJSON_IsTrue(json_get(order->json, "emulate"))};
    hasher_add(&hasher, &order->image, sizeof order->image);
    hasher_add(&hasher, numbers, sizeof numbers);
    for (size_t i = 0; i < order->disk_count; i++) {
        hasher_add_text(&hasher, order->disks[i].volume ? "volume" : "inputs");
        hasher_add(&hasher, &order->disks[i].size, sizeof order->disks[i].size);
    }
    order->shape = hasher_finish(&hasher);
    return true;
}

bool order_read(struct arena *arena, const char *path, struct order *order_out, struct error *err)
{
    *order_out = (struct order){0};
    return file_read(arena, path, ORDER_SIZE_MAX, &order_out->text, err) &&
           json_parse(arena, order_out->text, &order_out->json, err) &&
           json_need_digest(order_out->json, "image", &order_out->image, err) &&
           take_secret(arena, order_out, err) && find_files(arena, order_out, err) &&
           measure_machine(order_out, err);
}

struct digest order_hash_host(const struct order *order, bool is_all)
{
    struct hasher hasher = hasher_start();

    JSON_EACH (file, json_get(order->json, "files")) {
        const char *role = json_text(file, "role");
        const char *digest = json_text(file, "digest");

        if (digest && (is_all || text_equal(role, "monitor") || text_equal(role, "firmware")))
            hasher_add_text(&hasher, digest);
    }
    return hasher_finish(&hasher);
}
