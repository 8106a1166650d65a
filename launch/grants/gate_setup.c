/* Starts the gate with the plan, the policy, the secrets and the listeners of one run. */
#include "launch/grants/gate_setup.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/file.h"
#include "base/folder.h"
#include "guest/relay/paths.h"
#include "launch/gate/protocol.h"
#include "launch/grants/listener.h"

#define HOSTS "/etc/hosts"

/* OpenSSL and Go, curl, Python's requests, pip, git and Node each read a variable of their own. */
static const char *const trust_variables[] = {
    "SSL_CERT_FILE=" LINK_FOLDER LINK_CA_BUNDLE_FILE,
    "CURL_CA_BUNDLE=" LINK_FOLDER LINK_CA_BUNDLE_FILE,
    "REQUESTS_CA_BUNDLE=" LINK_FOLDER LINK_CA_BUNDLE_FILE,
    "PIP_CERT=" LINK_FOLDER LINK_CA_BUNDLE_FILE,
    "GIT_SSL_CAINFO=" LINK_FOLDER LINK_CA_BUNDLE_FILE,
    "NODE_EXTRA_CA_CERTS=" LINK_FOLDER LINK_CA_FILE,
};

bool gate_is_needed(const struct plan *plan)
{
    LIST_EACH (grant, &plan->grants)
        if (grant->kind == GRANT_EGRESS || grant->kind == GRANT_SECRET ||
            grant->kind == GRANT_IDENTITY || grant->kind == GRANT_LISTEN)
            return true;
    return false;
}

void gate_add_variables(struct arena *arena, const struct permit *permit, struct strings *variables)
{
    LIST_EACH (binding, &permit->bindings)
        if (binding->grant->kind == GRANT_SECRET && binding->value)
            *list_push(arena, variables) =
                arena_printf(arena, "%s=%s", binding->grant->variable,
                             gate_placeholder(arena, permit->plan, binding->grant));
    for (size_t i = 0; gate_inspects(permit->plan) && i < COUNT_OF(trust_variables); i++)
        *list_push(arena, variables) = trust_variables[i];
}

static void put_caps(struct json_writer *json, const char *key, const struct traffic_caps *caps)
{
    const char *const keys[] = {"connections", "rate", "bandwidth", "bytes"};
    const uint64_t values[] = {caps->connections, caps->rate, caps->bandwidth, caps->bytes};

    json_begin_object(json, key);
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (values[i] != LIMIT_NONE)
            json_put_number(json, keys[i], values[i]);
    json_end_object(json);
}

static void put_policy(struct json_writer *json, const struct policy *policy)
{
    json_put_text(json, "proxy", policy->proxy);
    json_put_bool(json, "proxy_resolves", policy->proxy_resolves);
    put_caps(json, "run", &policy->run_traffic);
    put_caps(json, "destination", &policy->destination_traffic);
    json_begin_array(json, "private");
    LIST_EACH (range, &policy->private_ranges)
        json_put_text(json, NULL, range->text);
    json_end_array(json);
}

/* For the gate's denials, which add a grant and "passthrough". */
static void put_amend_command(struct json_writer *json, const struct policy *policy,
                              const struct digest *image)
{
    AUTO_BUFFER struct buffer command = {0};

    buffer_printf(&command, "%s amend %s",
                  policy->has_system_policy ? "sudo hutch trust --system" : "hutch trust",
                  digest_text(image).s);
    json_put_text(json, "amend_command", buffer_text(&command));
}

struct gate_descriptors {
    int fds[GATE_FD_LAST + 1];
    size_t count;
};

static void close_descriptors(struct gate_descriptors *given)
{
    while (given->count > 0)
        fd_close(&given->fds[--given->count]);
}

static bool put_listeners(struct json_writer *json, const struct gate_client *gate,
                          struct gate_descriptors *given, struct error *err)
{
    json_begin_object(json, "listeners");
    LIST_EACH (binding, &gate->permit->bindings) {
        if (binding->grant->kind != GRANT_LISTEN || binding->is_gone)
            continue;
        if (!listener_bind(binding, gate->audit, &given->fds[given->count], err))
            return error_wrap(err, "grant %s", binding->grant->name);
        json_put_number(json, binding->grant->name, given->count++);
    }
    json_end_object(json);
    return true;
}

/* It is opened anew, so that the gate's locks on it are its own. */
static bool put_family(struct json_writer *json, int spending, struct gate_descriptors *given,
                       struct error *err)
{
    if (spending < 0)
        return true;
    json_put_number(json, "family", given->count);
    given->fds[given->count] = fd_reopen(spending, O_RDWR);
    return given->fds[given->count++] >= 0 || error_system(err, "can't prepare the gate");
}

static bool write_setup(const struct gate_launch *launch, const struct gate_client *gate,
                        struct gate_descriptors *given, struct error *err)
{
    CLEANUP(gate_secret_text_wipe) struct buffer setup = {0};
    AUTO_BUFFER struct buffer plan = {0};
    struct json_writer json = {.out = &setup};
    int out = given->fds[STDIN_FILENO];

    plan_write(gate->permit->plan, &plan);
    json_begin_object(&json, NULL);
    json_put_number(&json, "protocol", GATE_PROTOCOL);
    json_put_bytes(&json, "plan", buffer_bytes(&plan));
    put_policy(&json, launch->policy);
    put_amend_command(&json, launch->policy, gate->holder.image);
    gate_client_put_permit(&json, gate->permit);
    if (!put_family(&json, launch->spending, given, err) || !put_listeners(&json, gate, given, err))
        return false;
    gate_secrets_put(&json, gate->permit->plan, launch->secrets);
    json_end_object(&json);
    return (fd_write(out, setup.data, setup.size, err) && lseek(out, 0, SEEK_SET) == 0) ||
           error_wrap(err, "the gate's setup");
}

bool gate_start(struct arena *arena, const struct gate_launch *launch, struct gate_client *gate,
                struct error *err)
{
    const struct host_file *program = host_find(launch->host, "gate");
    const char *trust_store = getenv("SSL_CERT_FILE");
    CLEANUP(close_descriptors) struct gate_descriptors given = {{0}, 0};
    const char *folder = NULL;
    int ends[2];

    if (!program)
        return error_set(err, ERROR_MISSING, "hutch-gate is not installed beside hutch-launch");
    if (!home_folder(arena, HOME_STATE, "gate", &folder, err))
        return false;
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return error_system(err, "can't prepare the gate");

    AUTO_CLOSE int ours = ends[0];
    given = (struct gate_descriptors){
        {memfd_create("gate-setup", MFD_CLOEXEC), -1, fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0),
         ends[1], open(path_join(arena, folder, "shares-1"), O_RDWR | O_CREAT | O_CLOEXEC, 0600)},
        GATE_FD_COUNT};
    if (given.fds[GATE_SHARES_FD] < 0)
        return error_system(err, "can't prepare the gate");
    if (!write_setup(launch, gate, &given, err))
        return false;

    /* An empty file if the host has none: without it, c-ares 1.18 does not know localhost. */
    AUTO_CLOSE int hosts =
        file_exists(HOSTS) ? open(HOSTS, O_RDONLY | O_CLOEXEC) : memfd_create("hosts", MFD_CLOEXEC);
    struct jail_plan plan = jail_plan_own("gate", launch->facts);
    plan.shares_network = true;
    *list_push(arena, &plan.mounts) = (struct jail_mount){HOSTS, HOSTS, hosts, JAIL_READ_ONLY};

    /* The gate's working folder is its new root. */
    char *store = trust_store && *trust_store ? realpath(trust_store, NULL) : NULL;
    const char *variable =
        arena_printf(arena, "SSL_CERT_FILE=%s", store ? store : (trust_store ? trust_store : ""));
    free(store);

    const struct jail_command command = {(const char *[]){program->path, NULL},
                                         (const char *[]){variable, NULL},
                                         program->fd,
                                         given.fds,
                                         given.count,
                                         launch->cgroup};
    if (!jail_start(&plan, &command, &gate->jailed, err))
        return false;
    gate->fd = take_fd(&ours);
    gate->pending = GATE_STARTS;
    gate->owes_permit = false;
    return true;
}
