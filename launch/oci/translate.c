/* From an engine's config.json to the launcher's flags. An engine's settings can only narrow. */
#include "launch/oci/translate.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "base/folder.h"
#include "base/text.h"
#include "launch/oci/resources.h"
#include "verify/container.h"

/* What Docker, podman, containerd or CRI-O grant unasked. A guest gets none of them either. */
static const char *const default_capabilities[] = {
    "CAP_AUDIT_WRITE", "CAP_CHOWN",   "CAP_DAC_OVERRIDE",     "CAP_FOWNER",     "CAP_FSETID",
    "CAP_KILL",        "CAP_MKNOD",   "CAP_NET_BIND_SERVICE", "CAP_NET_RAW",    "CAP_SETFCAP",
    "CAP_SETGID",      "CAP_SETPCAP", "CAP_SETUID",           "CAP_SYS_CHROOT",
};

/* What engines mount unasked: a kernel file system of this type, or else a file of their own. */
static const struct {
    const char *path, *type;
} default_mounts[] = {
    {"/proc", "proc"},
    {"/sys", "sysfs"},
    {"/sys/fs/cgroup", "cgroup"},
    {"/sys/fs/cgroup", "cgroup2"},
    {"/dev", "tmpfs"},
    {"/dev/pts", "devpts"},
    {"/dev/mqueue", "mqueue"},
    {"/dev/shm", NULL},
    {"/dev/termination-log", NULL},
    {"/etc/hostname", NULL},
    {"/etc/hosts", NULL},
    {"/etc/resolv.conf", NULL},
    {"/run", "tmpfs"},
    {"/run/.containerenv", NULL},
    {"/run/secrets", NULL},
    {"/tmp", "tmpfs"},
    {"/var/tmp", "tmpfs"},
    {"/var/run/secrets/kubernetes.io/serviceaccount", NULL},
};

struct job {
    struct arena *arena;
    const cJSON *config;
    const char *bundle;
    const struct plan *plan;
    struct strings without;
    struct translation *out;
};

#define add_flag(job, ...) \
    (*list_push((job)->arena, &(job)->out->flags) = arena_printf((job)->arena, __VA_ARGS__))

static bool holds(const cJSON *array, const char *text)
{
    JSON_EACH (item, array)
        if (text_equal(cJSON_GetStringValue(item), text))
            return true;
    return false;
}

bool config_is_pause(const cJSON *config)
{
    const cJSON *annotations = json_get(config, "annotations");

    return text_equal(json_text(annotations, "io.kubernetes.cri.container-type"), "sandbox") ||
           text_equal(json_text(annotations, "io.kubernetes.cri-o.ContainerType"), "sandbox");
}

const cJSON *config_network(const cJSON *config)
{
    JSON_EACH (namespace, json_get(json_get(config, "linux"), "namespaces"))
        if (text_equal(json_text(namespace, "type"), "network"))
            return namespace;
    return NULL;
}

static bool is_default_capability(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(default_capabilities); i++)
        if (text_equal(name, default_capabilities[i]))
            return true;
    return false;
}

static bool check_capabilities(const cJSON *process, struct error *err)
{
    JSON_EACH (set, json_get(process, "capabilities")) {
        JSON_EACH (capability, set) {
            const char *name = cJSON_GetStringValue(capability);
            if (!is_default_capability(name))
                return error_set(err, ERROR_UNTRUSTED,
                                 "privileged mode and added capabilities are refused, and the "
                                 "engine asks for %s",
                                 text_printable(name ? name : "one without a name").s);
        }
    }
    return true;
}

/* Refuses what no microVM can be given, whatever its image: privileges and devices. */
static bool check_privileges(const cJSON *config, struct error *err)
{
    const cJSON *device = json_first(json_get(json_get(config, "linux"), "devices"));

    if (!check_capabilities(json_get(config, "process"), err))
        return false;
    if (!device)
        return true;
    return error_set(
        err, ERROR_UNTRUSTED, "devices are refused, and the engine asks for %s",
        text_printable(json_text(device, "path") ? json_text(device, "path") : "one").s);
}

/* The record of a run has a line for each kind of thing that was dropped. */
static void note_dropped(struct job *job, const char *what, const struct strings *names)
{
    if (names->count > 0)
        add_flag(job, "--note=dropped the engine's %s: %.4000s", what,
                 strings_join(job->arena, names, " "));
}

static void bind_grant(struct job *job, const struct grant *grant, const char *value)
{
    if (!strings_contain(&job->without, grant->name))
        add_flag(job, "--bind=%s=%s", grant->name, value);
}

static bool bind_mount(struct job *job, const struct grant *grant, const cJSON *mount,
                       struct error *err)
{
    const cJSON *options = json_get(mount, "options");
    const char *source = json_text(mount, "source");

    if (!source || !(text_equal(json_text(mount, "type"), "bind") || holds(options, "bind") ||
                     holds(options, "rbind")))
        return error_set(err, ERROR_INVALID, "the grant %s needs a bind mount or a volume at %s",
                         grant->name, text_printable(grant->path).s);
    if (grant->kind != GRANT_INPUT && holds(options, "ro"))
        return error_set(err, ERROR_INVALID,
                         "the grant %s writes, and its mount at %s is read-only", grant->name,
                         text_printable(grant->path).s);
    source = path_join(job->arena, job->bundle, source);

    /* A volume is a disk that hutch keeps, so the engine's folder only lends it a name. */
    struct digest name = digest_of(bytes_of_text(source));
    bind_grant(job, grant,
               grant->kind == GRANT_VOLUME
                   ? arena_printf(job->arena, "oci-%.16s", digest_hex(&name).s)
                   : source);
    return true;
}

static bool is_default_mount(const char *path, const char *type)
{
    for (size_t i = 0; i < COUNT_OF(default_mounts); i++)
        if (text_equal(path, default_mounts[i].path) &&
            (!default_mounts[i].type || text_equal(type, default_mounts[i].type)))
            return true;
    return false;
}

static bool translate_mounts(struct job *job, struct error *err)
{
    struct strings dropped = {0};

    JSON_EACH (mount, json_get(job->config, "mounts")) {
        const struct grant *granted = NULL;
        const char *path = NULL;

        if (!json_need_text(mount, "destination", &path, err))
            return error_wrap(err, "a mount");
        struct strings parts = strings_split(job->arena, path, "/");
        path = arena_printf(job->arena, "/%s", strings_join(job->arena, &parts, "/"));
        LIST_EACH (grant, &job->plan->grants)
            granted = text_equal(grant->path, path) ? grant : granted;

        if (granted && !bind_mount(job, granted, mount, err))
            return false;
        if (granted)
            continue;
        if (!is_default_mount(path, json_text(mount, "type"))) {
            error_set(err, ERROR_UNTRUSTED,
                      "the mount at %s is refused: the image has no grant there",
                      text_printable(path).s);
            return error_help(err, "declare an input, output or volume grant in the spec");
        }
        *list_push(job->arena, &dropped) = path;
        if (text_equal(path, "/etc/resolv.conf") && json_text(mount, "source"))
            job->out->resolver = path_join(job->arena, job->bundle, json_text(mount, "source"));
    }
    note_dropped(job, "mounts", &dropped);
    return true;
}

/* The value of the last variable that has the name of the grant, or of the grant's variable. */
static const char *take_value(const struct grant *grant, const struct strings *variables,
                              bool *is_taken)
{
    const char *value = NULL;

    for (size_t i = 0; i < variables->count; i++) {
        const char *variable = variables->items[i];
        size_t length = strcspn(variable, "=");
        const char *names[] = {grant->variable, grant->name};

        for (size_t j = 0; j < COUNT_OF(names) && variable[length]; j++) {
            if (strlen(names[j]) == length && strncmp(names[j], variable, length) == 0) {
                value = variable + length + 1;
                is_taken[i] = true;
            }
        }
    }
    return value;
}

/*
 * Any user can read a command line, so the launcher gets a value in its environment. That is under
 * a name of hutch's choosing, never one such as LD_PRELOAD.
 */
static const char *hand_over(struct job *job, const char *value)
{
    const char *name = arena_printf(job->arena, "HUTCH_SECRET_%zu", job->out->secrets.count);

    *list_push(job->arena, &job->out->secrets) = arena_printf(job->arena, "%s=%s", name, value);
    return name;
}

static bool translate_variables(struct job *job, struct error *err)
{
    const cJSON *process = json_get(job->config, "process");
    struct strings variables = {0};
    struct strings dropped = {0};

    if (json_get(process, "env") && !json_need_strings(job->arena, process, "env", &variables, err))
        return false;
    bool *is_taken = arena_array(job->arena, variables.count, sizeof *is_taken);
    LIST_EACH (grant, &job->plan->grants) {
        const char *value = grant->variable ? take_value(grant, &variables, is_taken) : NULL;

        if (!value || strings_contain(&job->without, grant->name))
            continue;
        const char *name = hand_over(job, value);
        add_flag(job, "--bind-from=%s=env:%s", grant->name, name);
    }
    for (size_t i = 0; i < variables.count; i++)
        if (!is_taken[i])
            *list_push(job->arena, &dropped) =
                arena_copy(job->arena, variables.items[i], strcspn(variables.items[i], "="));
    note_dropped(job, "variables", &dropped);
    return true;
}

static void translate_limits(struct job *job, const struct limits *limits)
{
    struct engine_resources asked = resources_of_config(job->config);
    uint64_t ram = asked.memory ? asked.memory : LIMIT_NONE;

    if (asked.millicpus && asked.millicpus < limits->millicpus)
        add_flag(job, "--limit=cpus=%s", units_fraction(asked.millicpus).s);
    /* Memory and scratch together are the guest's RAM, and shrink in proportion. */
    if (ram < limits->memory + limits->scratch) {
        __uint128_t share = (__uint128_t)ram * limits->scratch / (limits->memory + limits->scratch);
        add_flag(job, "--limit=scratch=%" PRIu64 "B", (uint64_t)share);
        add_flag(job, "--limit=memory=%" PRIu64 "B", ram - (uint64_t)share);
    }
}

/* For a pod on the host's network, the CRI still names a namespace: that of the pod's pause
 * process. */
static bool has_own_network(const cJSON *config)
{
    const char *path = json_text(config_network(config), "path");
    struct stat theirs, ours;

    if (!path || !*path)
        return config_network(config) != NULL;
    return stat(path, &theirs) == 0 && stat("/proc/self/ns/net", &ours) == 0 &&
           (theirs.st_dev != ours.st_dev || theirs.st_ino != ours.st_ino);
}

/* A published port is the engine's to forward. On the host's own network it stays on loopback. */
static void translate_listeners(struct job *job)
{
    const char *address = has_own_network(job->config) ? "*:" : "";

    LIST_EACH (grant, &job->plan->grants)
        if (grant->kind == GRANT_LISTEN)
            bind_grant(job, grant, arena_printf(job->arena, "%s%" PRIu64, address, grant->port));
}

static bool translate_process(struct job *job, struct error *err)
{
    const cJSON *process = json_get(job->config, "process");
    struct strings capabilities = {0};
    struct strings hooks = {0};
    struct strings words;

    if (!json_need_strings(job->arena, process, "args", &words, err))
        return false;
    if (words.count == 0 || !text_equal(words.items[0], CONTAINER_ENTRY_POINT))
        return error_set(err, ERROR_UNTRUSTED,
                         "another entry point is refused: an image runs the command in its spec");
    job->out->arguments = (struct strings){words.items + 1, words.count - 1, words.count - 1};
    if (cJSON_IsTrue(json_get(process, "terminal")))
        add_flag(job, "--tty");

    JSON_EACH (capability, json_get(json_get(process, "capabilities"), "bounding"))
        *list_push(job->arena, &capabilities) = capability->valuestring;
    JSON_EACH (stage, json_get(job->config, "hooks"))
        JSON_EACH (hook, stage)
            if (json_text(hook, "path"))
                *list_push(job->arena, &hooks) = json_text(hook, "path");
    note_dropped(job, "capabilities", &capabilities);
    note_dropped(job, "hooks", &hooks);
    return true;
}

bool translate(struct arena *arena, const cJSON *config, const char *bundle,
               const struct plan *plan, const struct limits *limits,
               struct translation *translation_out, struct error *err)
{
    const char *band = json_text(json_get(config, "annotations"), ANNOTATION_BAND);
    const char *without = json_text(json_get(config, "annotations"), ANNOTATION_WITHOUT);
    struct job job = {
        arena,          config, bundle, plan, strings_split(arena, without ? without : "", ", "),
        translation_out};

    *translation_out = (struct translation){0};
    if (band)
        add_flag(&job, "--band=%s", band);
    LIST_EACH (name, &job.without)
        add_flag(&job, "--without=%s", *name);
    translate_limits(&job, limits);
    translate_listeners(&job);
    return check_privileges(config, err) && translate_process(&job, err) &&
           translate_mounts(&job, err) && translate_variables(&job, err);
}

/* The engine repeats the container's variables, which hold its secrets and were dropped before. */
static bool is_for_command(struct arena *arena, const char *variable, const cJSON *container,
                           const struct strings *secret_names)
{
    const char *name = arena_copy(arena, variable, strcspn(variable, "="));

    return !strings_contain(secret_names, name) && !holds(json_get(container, "env"), variable);
}

bool translate_exec(struct arena *arena, const cJSON *config, const cJSON *process,
                    const struct strings *secret_names, struct translation *translation_out,
                    struct error *err)
{
    const cJSON *container = json_get(config, "process");
    const char *folder = json_text(process, "cwd");
    bool has_terminal = cJSON_IsTrue(json_get(process, "terminal"));
    struct job job = {.arena = arena, .out = translation_out};
    struct strings variables = {0};

    *translation_out = (struct translation){0};
    if (!check_capabilities(process, err) ||
        !json_need_strings(arena, process, "args", &translation_out->arguments, err) ||
        (json_get(process, "env") && !json_need_strings(arena, process, "env", &variables, err)))
        return false;
    if (has_terminal)
        add_flag(&job, "--tty");
    if (folder && *folder && !text_equal(folder, json_text(container, "cwd")))
        add_flag(&job, "--workdir=%s", folder);
    LIST_EACH (variable, &variables) {
        int length = (int)strcspn(*variable, "=");

        if (!(*variable)[length] || !(is_for_command(arena, *variable, container, secret_names) ||
                                      (has_terminal && text_starts_with(*variable, "TERM="))))
            continue;
        const char *name = hand_over(&job, *variable + length + 1);
        add_flag(&job, "--env-from=%.*s=env:%s", length, *variable, name);
    }
    return true;
}

void translation_append(struct arena *arena, const struct translation *translation,
                        struct strings *command)
{
    LIST_EACH (flag, &translation->flags)
        *list_push(arena, command) = *flag;
    *list_push(arena, command) = "--";
    LIST_EACH (argument, &translation->arguments)
        *list_push(arena, command) = *argument;
    *list_push(arena, command) = NULL;
}
