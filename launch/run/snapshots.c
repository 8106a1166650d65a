/*
 * The launcher's share of snapshots. It describes the run and hands over a descriptor; hutch-host
 * does the rest, so the launcher never holds a snapshot's key or reads one of its bytes.
 */
#include <sys/mman.h>

#include "launch/chore.h"
#include "launch/run/run.h"
#include "verify/sealed.h"

/* launch/snapshot/order.c reads this. */
static bool order(const struct run *run, const char *chore, int out, struct error *err)
{
    AUTO_BUFFER struct buffer text = {0};
    struct json_writer json = {.out = &text};

    json_begin_object(&json, NULL);
    json_put_digest(&json, "image", &run->verified.image.digest);
    json_put_text(&json, "path", run->request->image);
    json_put_text(&json, "checkpoint", run->checkpoint);
    json_put_text(&json, "lineage", run->network.lineage);
    json_put_text(&json, "from", run->request->from);
    json_put_text(&json, "folder", run->folder.path);
    json_put_text(&json, "band", run->permit.band ? run->permit.band->name : NULL);
    json_put_bool(&json, "terminal", run->request->wants_terminal);
    json_put_bool(&json, "emulate", run->request->wishes.emulate);
    json_put_bool(&json, "warm", run->monitor_plan.machine.start == MACHINE_IS_WARM);
    json_put_digest(&json, "secret", &run->secret);
    json_put_number(&json, "memory", (uint32_t)run->monitor.memory_fd);
    json_put_number(&json, "state", (uint32_t)run->state_fd);
    result_put_limits(&json, "limits", &run->permit.limits);
    host_put_files(&json, &run->host);
    json_begin_array(&json, "bindings");
    LIST_EACH (binding, &run->permit.bindings) {
        json_begin_object(&json, NULL);
        run_put_binding(&json, binding);
        json_end_object(&json);
    }
    json_end_array(&json);
    json_begin_array(&json, "disks");
    for (size_t i = 0; i < run->data.disks.count; i++)
        json_put_number(&json, NULL, (uint64_t)run->data.disks.items[i].fd);
    json_end_array(&json);
    json_end_object(&json);
    return chore_feed(chore, buffer_bytes(&text), out, err);
}

bool snapshot_save(struct run *run, const char *chore, struct error *err)
{
    struct error ignored;
    bool is_saved = order(run, chore, run->monitor.qmp.fd, err);

    if (!is_saved && !order(run, "recover", run->monitor.qmp.fd, &ignored))
        jail_end(&run->monitor.jailed);
    return is_saved;
}

bool snapshot_load(struct run *run, const char *chore, struct error *err)
{
    fd_close(&run->state_fd);
    run->state_fd = memfd_create("state", MFD_CLOEXEC);
    return order(run, chore, run->state_fd, err);
}

/* The chore finds FD in its order: it is the monitor's `memory_fd`. */
static bool judge_memory(void *run, int fd, bool is_new, struct error *err)
{
    (void)fd;
    return snapshot_load(run, is_new ? "warm-load" : "warm-share", err);
}

/* The name only helps to find the right offer: it tells most shapes of machine apart. */
bool snapshot_load_warm(struct run *run, struct error *err)
{
    const struct limits *limits = &run->permit.limits;
    const char *name = arena_printf(
        run->arena, "warm-%s-%lu-%lu-%lu-%zu-%d", digest_hex(&run->verified.image.digest).s,
        (limits->millicpus + 999) / 1000, limits->memory, limits->scratch, run->data.disks.count,
        run->data.disks.items[0].is_writable);

    return sealed_obtain(run->folder.path, name, judge_memory, run, &run->monitor.memory_fd, err) &&
           ceilings_admit_copy(&run->policy, &run->ceilings, run->monitor.memory_fd, err);
}

bool snapshot_restore(struct run *run, struct error *err)
{
    bool is_restored = order(run, "restore", run->monitor.qmp.fd, err);

    fd_close(&run->state_fd);
    return is_restored;
}
