/* Changes to a run's grants while it runs: revoking, moving between bands, and the end. */
#include <string.h>
#include <sys/socket.h>

#include "base/file.h"
#include "base/text.h"
#include "launch/audit/audit.h"
#include "launch/network/channel.h"
#include "launch/run/narrow.h"

/* The guest has had these since its start, and the host can't take them back or add them. */
static bool is_fixed(const struct grant *grant)
{
    return grant->kind == GRANT_INPUT || grant->kind == GRANT_ENV || grant->kind == GRANT_VOLUME;
}

/* A gate that fails an order is ended, so the order's aim is reached either way. */
static bool order_or_close(struct network *network, struct bytes order, struct error *err)
{
    struct error cause;

    return !network->gate || channel_order(network, order, &cause) ||
           channel_lose_gate(network, cause.message, err);
}

static bool enforce_permit(struct network *network, struct error *err)
{
    AUTO_BUFFER struct buffer order = {0};
    struct json_writer json = {.out = &order};

    json_begin_object(&json, NULL);
    json_put_text(&json, "instruction", "permit");
    channel_put_permit(&json, network->permit);
    json_end_object(&json);
    return order_or_close(network, buffer_bytes(&order), err);
}

bool network_revoke(struct network *network, const char *grant, struct error *err)
{
    const struct plan *plan = network->permit->plan;
    const struct grant *declared = plan_grant(plan, grant);

    if (!declared)
        return error_set(err, ERROR_MISSING, "%s declares no grant \"%s\"", plan->name,
                         text_printable(grant).s);

    struct binding *binding = &network->permit->bindings.items[declared - plan->grants.items];
    if (is_fixed(declared) && binding->is_active) {
        error_record(err, ERROR_USAGE, "the guest already holds the %s %s, so it can't be revoked",
                     grant_kind_name(declared->kind), grant);
        return error_help(err, "stop the run, and start the next with --without %s", grant);
    }
    binding->is_active = false;
    binding->is_gone = true;
    json_put_text(audit_begin(network->audit, "revoke"), "grant", grant);

    /* Taking a grant away is the one thing that happens even if it can't be recorded. */
    bool is_recorded = audit_commit(network->audit, err);
    return enforce_permit(network, err) && is_recorded;
}

static bool holds_in(const struct band *band, const struct binding *binding)
{
    return !binding->is_gone && strings_contain(&band->grants, binding->grant->name);
}

bool network_band(struct network *network, const char *band, struct error *err)
{
    struct permit *permit = network->permit;
    const struct band *next = plan_band(permit->plan, band);

    if (!next)
        return error_set(err, ERROR_MISSING, "%s declares no band \"%s\"", permit->plan->name,
                         text_printable(band).s);
    LIST_EACH (binding, &permit->bindings) {
        const struct grant *grant = binding->grant;
        if (is_fixed(grant) && binding->is_active != holds_in(next, binding)) {
            error_record(err, ERROR_USAGE,
                         "band %s would %s the %s %s, which is fixed at the start", band,
                         binding->is_active ? "take away" : "add", grant_kind_name(grant->kind),
                         grant->name);
            return error_help(err, "start a run with --band %s, or with --without %s", band,
                              grant->name);
        }
    }
    json_put_text(audit_begin(network->audit, "band"), "band", band);
    if (!audit_commit(network->audit, err))
        return false;
    permit->band = next;
    LIST_EACH (binding, &permit->bindings)
        binding->is_active = holds_in(next, binding);
    return enforce_permit(network, err);
}

bool network_make_link(struct network *network, struct error *err)
{
    int ends[2];

    if (!network->has_port)
        return true;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return error_system(err, "can't make the guest's link");
    fd_close(&network->port_fd);
    fd_close(&network->link_fd);
    network->port_fd = ends[0];
    network->link_fd = ends[1];
    return true;
}

bool network_attach(struct network *network, struct error *err)
{
    AUTO_CLOSE int link = take_fd(&network->link_fd);
    char text[] = "{\"instruction\":\"attach\"}";
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof link)] = {0};
    struct msghdr message = {.msg_iov = &(struct iovec){text, strlen(text)},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    struct cmsghdr *rights = CMSG_FIRSTHDR(&message);

    *rights = (struct cmsghdr){CMSG_LEN(sizeof link), SOL_SOCKET, SCM_RIGHTS};
    memcpy(CMSG_DATA(rights), &link, sizeof link);
    if (network->gate)
        sendmsg(network->events_fd, &message, MSG_NOSIGNAL | MSG_DONTWAIT);
    return order_or_close(network, (struct bytes){0}, err);
}

bool network_finish(struct network *network, struct error *err)
{
    bool has_finished =
        order_or_close(network, bytes_of_text("{\"instruction\":\"finish\",\"linger\":true}"), err);

    network_stop(network);
    return has_finished;
}
