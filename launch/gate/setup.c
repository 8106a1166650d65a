/* Turns the supervisor's setup document into a gate. */
#include "launch/gate/setup.h"

#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>

#include "base/text.h"
#include "launch/gate/instructions.h"
#include "launch/gate/protocol.h"

static struct traffic_caps caps_of(const cJSON *caps)
{
    return (struct traffic_caps){.connections = json_number_or(caps, "connections", LIMIT_NONE),
                                 .rate = json_number_or(caps, "rate", LIMIT_NONE),
                                 .bandwidth = json_number_or(caps, "bandwidth", LIMIT_NONE),
                                 .bytes = json_number_or(caps, "bytes", LIMIT_NONE)};
}

/* The operator named the proxy, so its addresses are not checked. */
static bool find_proxy(struct gate *gate, const char *url, struct error *err)
{
    const char *start = url + strnlen(url, strlen("http://"));
    const char *colon = text_starts_with(url, "http://") ? strrchr(start, ':') : NULL;
    uint64_t port;

    if (!colon ||
        !text_to_number(arena_copy(&gate->arena, colon + 1, strcspn(colon + 1, "/")), &port) ||
        port > UINT16_MAX)
        return error_set(err, ERROR_INVALID, "the policy's proxy is not http://HOST:PORT");
    size_t brackets = *start == '[' && colon > start + 1;
    const char *host =
        arena_copy(&gate->arena, start + brackets, (size_t)(colon - start) - 2 * brackets);

    gate->proxy = resolver_query(&gate->resolver, host);
    gate->proxy_port = (uint16_t)port;
    return gate->proxy.count > 0 ||
           error_set(err, ERROR_FAILED, "can't resolve the policy's proxy, %s: %s",
                     text_printable(host).s, gate->proxy.fault);
}

static bool read_policy(struct gate *gate, const cJSON *setup, struct error *err)
{
    struct policy *policy = &gate->policy;
    const char *proxy = json_text(setup, "proxy");
    struct strings ranges;

    if (!json_need_strings(&gate->arena, setup, "private", &ranges, err))
        return false;
    LIST_EACH (range, &ranges)
        if (!address_range_parse(*range, list_push(&gate->arena, &policy->private_ranges), err))
            return false;
    policy->run_traffic = caps_of(json_get(setup, "run"));
    policy->destination_traffic = caps_of(json_get(setup, "destination"));
    gate->proxy_resolves = proxy && cJSON_IsTrue(json_get(setup, "proxy_resolves"));
    return !proxy || find_proxy(gate, proxy, err);
}

static bool bind_grant(struct gate *gate, size_t index, const cJSON *setup, struct error *err)
{
    const struct grant *grant = &gate->plan.grants.items[index];
    const char *value = json_text(json_get(setup, "secrets"), grant->name);
    uint64_t listener = 0;

    if (grant->kind == GRANT_SECRET)
        gate->secrets.placeholders[index] = gate_placeholder(&gate->arena, &gate->plan, grant);
    if (grant->kind == GRANT_SECRET && value)
        return secrets_bind(&gate->arena, &gate->secrets, index, value, err);
    if (grant->kind == GRANT_SECRET && (gate->rules.active & GRANT_BIT(index)))
        return error_set(err, ERROR_USAGE, "it has no value");
    if (json_need_number(json_get(setup, "listeners"), grant->name, &listener, err) &&
        listener >= GATE_FD_COUNT && listener <= GATE_FD_LAST)
        gate->grants[index].listener = (int)listener;
    return true;
}

static bool find_spending(struct gate *gate, const cJSON *setup, struct error *err)
{
    uint64_t fd = json_number_or(setup, "family", LIMIT_NONE);

    gate->family_connections.fd = fd <= GATE_FD_LAST ? (int)fd : -1;
    gate->spent = fd == LIMIT_NONE ? &gate->own_spending
                                   : mmap(NULL, sizeof *gate->spent, PROT_READ | PROT_WRITE,
                                          MAP_SHARED, gate->family_connections.fd, 0);
    if (gate->spent == MAP_FAILED)
        return error_system(err, "can't map the budget that the run shares with its forks");
    gate->rules.admitted = gate->spent->requests;
    return true;
}

bool setup_gate(struct gate *gate, struct bytes document, struct error *err)
{
    const cJSON *setup;
    const char *plan;

    gate->wake_at = gate->finish_by = NEVER;
    gate->link.fd = gate->resolver.epoll = -1;
    for (size_t i = 0; i < PLAN_GRANTS_MAX; i++)
        gate->grants[i] = (struct grant_state){.listener = -1, .renew_at = NEVER};
    if (!json_parse(&gate->arena, document, &setup, err) ||
        !json_need_version(setup, "protocol", GATE_PROTOCOL, err) ||
        !json_need_text(setup, "plan", &plan, err) ||
        !json_need_text(setup, "amend_command", &gate->amend_command, err) ||
        !plan_parse(&gate->arena, bytes_of_text(plan), &gate->plan, err))
        return error_wrap(err, "hutch-gate can't read what this supervisor gave it");
    if (!rules_compile(&gate->arena, &gate->plan, &gate->rules, err) ||
        !find_spending(gate, setup, err) || !resolver_start(&gate->resolver, err) ||
        !read_policy(gate, setup, err) || !shares_open(GATE_SHARES_FD, &gate->shares, err) ||
        (gate_inspects(&gate->plan) && !tls_start(&gate->tls, json_text(setup, "authority"), err)))
        return false;
    instructions_apply_permit(gate, setup);

    gate->secrets.grants = gate->plan.grants.items;
    LIST_EACH (grant, &gate->plan.grants)
        if (!bind_grant(gate, gate_index_of(gate, grant), setup, err))
            return error_wrap(err, "grant %s", grant->name);
    gate->epoll = epoll_create1(EPOLL_CLOEXEC);
    return gate->epoll >= 0 || error_system(err, "can't make the gate's event queue");
}
