/* A container's state between an engine's calls. */
#include "launch/oci/container.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/pidfd.h>
#include <unistd.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/json_writer.h"
#include "base/process.h"
#include "base/text.h"
#include "base/units.h"
#include "verify/json_tree.h"

/* It holds the annotations, of which Kubernetes allows 256 KiB. */
#define STATE_SIZE_MAX (4 * MIB)
#define STAT_FIELDS_BEFORE_START 19 /* in /proc/PID/stat, after the name */

void container_close(struct container *container)
{
    fd_close(&container->pidfd);
}

bool container_locate(struct arena *arena, const char *root, const char *id,
                      struct container *container, struct error *err)
{
    const char *runtime = process_is_system_root() ? NULL : getenv("XDG_RUNTIME_DIR");

    if (!*id || *id == '.' || strchr(id, '/'))
        return error_set(err, ERROR_USAGE, "\"%s\" can't name a container", text_printable(id).s);
    if (!root)
        root = path_join(arena, runtime ? runtime : "/run", "hutch-oci");
    *container = (struct container){.id = id, .folder = path_join(arena, root, id), .pidfd = -1};
    return folder_make(root, 0700, err);
}

/* When the process began, which tells it from a later one with its number. NULL if it is gone. */
static const char *start_time(struct arena *arena, pid_t pid)
{
    struct error ignored;
    struct bytes text;

    if (!file_read(arena, arena_printf(arena, "/proc/%d/stat", (int)pid), 4 * KIB, &text, &ignored))
        return NULL;
    const char *name_end = strrchr(text.data, ')');
    struct strings fields = strings_split(arena, name_end ? name_end + 1 : "", " ");
    return fields.count > STAT_FIELDS_BEFORE_START ? fields.items[STAT_FIELDS_BEFORE_START] : NULL;
}

static void put_common(struct json_writer *json, const struct container *container, pid_t pid)
{
    json_put_number(json, "pid", (uint64_t)pid);
    json_put_text(json, "bundle", container->bundle);
    if (container->annotations)
        json_put_tree(json, "annotations", container->annotations);
}

bool container_save(struct arena *arena, const struct container *container, struct error *err)
{
    AUTO_BUFFER struct buffer text = {0};
    struct json_writer json = {.out = &text, .indent_levels = 1};

    json_begin_object(&json, NULL);
    json_put_number(&json, "format", CONTAINER_STATE_FORMAT);
    json_put_text(&json, "start_time", start_time(arena, container->pid));
    put_common(&json, container, container->pid);
    json_put_strings(&json, "cgroups", &container->cgroups);
    json_begin_object(&json, "run");
    json_put_text(&json, "place", container->run.place);
    json_put_text(&json, "name", container->run.name);
    json_put_bool(&json, "executor", container->run.has_executor);
    json_put_strings(&json, "secrets", &container->run.secret_names);
    json_end_object(&json);
    json_end_object(&json);
    return file_write(path_join(arena, container->folder, "state.json"), buffer_bytes(&text), 0600,
                      DRAFT_KEEP, err);
}

/* A container that an earlier release made has neither member. */
static bool read_run(struct arena *arena, const cJSON *state, struct container *container,
                     struct error *err)
{
    const cJSON *run = json_get(state, "run");

    container->run = (struct container_run){json_text(run, "place"),
                                            json_text(run, "name"),
                                            cJSON_IsTrue(json_get(run, "executor")),
                                            {0}};
    return !run || (json_need_strings(arena, run, "secrets", &container->run.secret_names, err) &&
                    json_need_strings(arena, state, "cgroups", &container->cgroups, err));
}

bool container_load(struct arena *arena, struct container *container, struct error *err)
{
    const cJSON *state = NULL;
    uint64_t pid = 0;

    /* Engines look for these very words. */
    if (!json_load(arena, path_join(arena, container->folder, "state.json"), STATE_SIZE_MAX, &state,
                   err))
        return err->kind == ERROR_MISSING &&
               error_set(err, ERROR_MISSING, "container does not exist: %s",
                         text_printable(container->id).s);
    if (!json_need_version(state, "format", CONTAINER_STATE_FORMAT, err) ||
        !json_need_number(state, "pid", &pid, err) ||
        !json_need_text(state, "bundle", &container->bundle, err) ||
        !read_run(arena, state, container, err))
        return error_wrap(err, "the container's state");
    container->annotations = json_get(state, "annotations");
    container->pid = (pid_t)pid;

    /* The descriptor comes first, so that the process that was checked is the one that it holds. */
    container->pidfd = pidfd_open(container->pid, 0);
    const char *began = start_time(arena, container->pid);
    if (!began || !text_equal(began, json_text(state, "start_time")) ||
        poll(&(struct pollfd){container->pidfd, POLLIN, 0}, 1, 0) != 0)
        fd_close(&container->pidfd);
    return true;
}

const char *container_status(struct arena *arena, const struct container *container)
{
    if (container->pidfd < 0)
        return "stopped";
    return file_exists(path_join(arena, container->folder, CONTAINER_START_PIPE)) ? "created"
                                                                                  : "running";
}

void container_describe(struct arena *arena, const struct container *container, struct buffer *out)
{
    struct json_writer json = {.out = out, .indent_levels = 2};

    json_begin_object(&json, NULL);
    json_put_text(&json, "ociVersion", "1.0.2");
    json_put_text(&json, "id", container->id);
    json_put_text(&json, "status", container_status(arena, container));
    put_common(&json, container, container->pidfd < 0 ? 0 : container->pid);
    json_end_object(&json);
}
