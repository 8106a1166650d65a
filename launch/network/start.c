/* Starts the gate with this run's grants, and works out what the guest's environment gains. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/process.h"
#include "base/text.h"
#include "guest/relay/paths.h"
#include "launch/chore.h"
#include "launch/gate/protocol.h"
#include "launch/network/channel.h"
#include "launch/run/narrow.h"
#include "verify/image.h"

/* OpenSSL and Go, curl, Python's requests, pip, git and Node each read a variable of their own. */
static const char *const trust_variables[] = {
    "SSL_CERT_FILE=" LINK_FOLDER LINK_CA_BUNDLE_FILE,
    "CURL_CA_BUNDLE=" LINK_FOLDER LINK_CA_BUNDLE_FILE,
    "REQUESTS_CA_BUNDLE=" LINK_FOLDER LINK_CA_BUNDLE_FILE,
    "PIP_CERT=" LINK_FOLDER LINK_CA_BUNDLE_FILE,
    "GIT_SSL_CAINFO=" LINK_FOLDER LINK_CA_BUNDLE_FILE,
    "NODE_EXTRA_CA_CERTS=" LINK_FOLDER LINK_CA_FILE,
};

/* launch/network/setup.h has the chore's arguments. */
static bool write_setup(struct arena *arena, const struct network *network, int out,
                        struct error *err)
{
    const struct image *image = &network->image->image;
    struct strings words = {0};

    *list_push(arena, &words) = arena_text(arena, digest_text(&network->policy->digest).s);
    *list_push(arena, &words) = network->lineage;
    LIST_EACH (binding, &network->permit->bindings)
        *list_push(arena, &words) = arena_printf(
            arena, "%d%d%s", binding->is_active, binding->is_gone,
            binding->value && binding->grant->kind >= GRANT_EGRESS ? binding->value : "");
    return fd_write(out, image->plan_text.data, image->plan_text.size, err) &&
           lseek(out, 0, SEEK_SET) == 0 && chore_run("gate-setup", &words, out, err);
}

static bool start_gate(struct arena *arena, struct network *network, struct error *err)
{
    const char *trust_store = getenv("SSL_CERT_FILE");
    const char *environment[] = {
        arena_printf(arena, "SSL_CERT_FILE=%s", trust_store ? trust_store : ""), NULL};
    const char *arguments[2] = {0};
    const char *folder;
    AUTO_CLOSE int setup = memfd_create("gate-setup", MFD_CLOEXEC);
    int events[2];

    if (!process_sibling(arena, "hutch-gate", &arguments[0], err) ||
        !home_folder(arena, HOME_STATE, "gate", &folder, err) ||
        !write_setup(arena, network, setup, err))
        return false;
    AUTO_CLOSE int shares =
        open(path_join(arena, folder, "shares-1"), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (shares < 0 || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, events) < 0)
        return error_system(err, "can't prepare the gate");
    network->events_fd = events[0];

    const int fds[GATE_FD_COUNT] = {setup, -1, STDERR_FILENO, events[1], shares};
    const struct process_plan plan = {arguments, environment, fds, GATE_FD_COUNT};
    bool has_started = process_start(&plan, &network->gate, err);
    fd_close(&events[1]);
    return has_started && channel_order(network, (struct bytes){0}, err);
}

bool network_start(struct arena *arena, struct network *network, struct error *err)
{
    const struct plan *plan = network->permit->plan;

    network->port_fd = network->link_fd = -1;
    LIST_EACH (binding, &network->permit->bindings) {
        const struct grant *grant = binding->grant;

        network->has_port |= grant->kind >= GRANT_EGRESS; /* network kinds come last */
        if (grant->kind == GRANT_SECRET && !binding->is_gone)
            *list_push(arena, &network->environment) =
                arena_printf(arena, "%s=%s", grant->variable, gate_placeholder(arena, plan, grant));
    }
    for (size_t i = 0; gate_inspects(plan) && i < COUNT_OF(trust_variables); i++)
        *list_push(arena, &network->environment) = trust_variables[i];
    return !network->has_port || start_gate(arena, network, err);
}
