/* No config.json of an engine gives the launcher a flag that widens, and any state can be read. */
#include <string.h>

#include "base/text.h"
#include "launch/oci/container.h"
#include "launch/oci/engine_cgroup.h"
#include "launch/oci/translate.h"
#include "tests/support/scratch.h"

static void check_flag(struct arena *arena, const char *flag, const struct limits *limits)
{
    const char *name = arena_copy(arena, flag, strcspn(flag, "="));
    struct strings narrowing =
        strings_split(arena, "--bind --bind-from --without --band --limit --note --tty", " ");
    struct error err;

    fuzz_require(strings_contain(&narrowing, name));
    for (size_t i = 0; i < LIMIT_COUNT; i++) {
        const char *start = arena_printf(arena, "--limit=%s=", limit_fields[i].name);
        uint64_t value = 0;

        if (text_starts_with(flag, start) &&
            quantity_parse(limit_fields[i].unit, flag + strlen(start), &value, &err))
            fuzz_require(value <= limits->value[i]);
    }
}

static void read_as_state(struct arena *arena, struct bytes text)
{
    AUTO_SCRATCH struct scratch folder = scratch_folder();
    AUTO_BUFFER struct buffer shown = {0};
    struct container container = {.id = "one", .folder = folder.path, .pidfd = -1};
    const cJSON *again = NULL;
    struct error err;

    scratch_put(arena, &folder, "state.json", text);
    if (container_load(arena, &container, &err)) {
        container_describe(arena, &container, &shown);
        fuzz_require(json_parse(arena, buffer_bytes(&shown), &again, &err));
    }
    container_close(&container);
}

/* It lies beneath the root of the cgroups, and is not that root. */
static void check_cgroup(struct arena *arena, const char *text)
{
    struct cgroup_name name;
    struct error err;

    if (!text || !engine_cgroup_parse(arena, text, &name, &err) || !name.path)
        return;

    struct cgroup cgroup = engine_cgroup_locate(arena, "0::/own", name.path);
    const char *folder = cgroup_unified_folder(&cgroup);
    fuzz_require(!folder || (text_starts_with(folder, "/sys/fs/cgroup/") &&
                             !text_ends_with(folder, "/") && !strstr(folder, "/..")));
}

/* A container's own process, run again, gets none of its variables but a terminal's. */
static void check_exec(struct arena *arena, const cJSON *config)
{
    struct translation translation;
    struct error err;

    if (translate_exec(arena, config, json_get(config, "process"), &(struct strings){0},
                       &translation, &err))
        LIST_EACH (flag, &translation.flags)
            fuzz_require(text_equal(*flag, "--tty") || text_starts_with(*flag, "--env-from=TERM="));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct arena lasting;
    static struct plan plan;
    AUTO_ARENA struct arena arena = {0};
    struct bytes text = {(const char *)data, size};
    struct translation translation;
    const cJSON *config = NULL;
    struct bytes sample;
    struct error err;

    if (!plan.name)
        fuzz_require(
            file_read(&lasting, scratch_sample(&arena, "plan-1.json"), MIB, &sample, &err) &&
            plan_parse(&lasting, sample, &plan, &err));
    if (!json_parse(&arena, text, &config, &err))
        return 0;
    read_as_state(&arena, text);
    check_cgroup(&arena, json_text(json_get(config, "linux"), "cgroupsPath"));
    check_exec(&arena, config);
    if (!config_is_pause(config) &&
        translate(&arena, config, "/nonexistent", &plan, &plan.limits, &translation, &err))
        LIST_EACH (flag, &translation.flags)
            check_flag(&arena, *flag, &plan.limits);
    return 0;
}
