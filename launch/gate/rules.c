/* The gate's decisions about names, connections and requests. */
#include "launch/gate/rules.h"

#include <string.h>

#include "base/text.h"
#include "launch/gate/protocol.h"

static bool compile_request(struct arena *arena, const char *text, struct http_rule *rule)
{
    size_t length = text[0] == '*' ? 1 : strspn(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZ-");

    rule->text = text;
    rule->method = arena_copy(arena, text, length);
    return length > 0 && text[length] == ' ' &&
           path_parse(bytes_of_text(text + length + 1), &rule->path) && !rule->path.is_ambiguous;
}

bool rules_compile(struct arena *arena, const struct plan *plan, struct rules *rules,
                   struct error *err)
{
    *rules = (struct rules){.plan = plan};
    for (size_t i = 0; i < plan->grants.count; i++) {
        const struct grant *grant = &plan->grants.items[i];

        LIST_EACH (text, &grant->destinations) {
            struct egress_rule *rule = list_push(arena, &rules->egress);
            *rule = (struct egress_rule){.grant = i, .text = *text};
            if (!pattern_parse(*text, &rule->pattern))
                return error_set(err, ERROR_INVALID, "grant %s has \"%s\", which is not HOST:PORT",
                                 grant->name, text_printable(*text).s);
        }
        LIST_EACH (text, &grant->requests) {
            struct http_rule *rule = list_push(arena, &rules->requests);
            rule->grant = i;
            if (!compile_request(arena, *text, rule))
                return error_set(err, ERROR_INVALID,
                                 "grant %s has \"%s\", which is not METHOD /PATH", grant->name,
                                 text_printable(*text).s);
        }
    }
    return true;
}

void rules_free(struct rules *rules)
{
    LIST_EACH (rule, &rules->requests)
        path_free(&rule->path);
}

static const struct grant *grant_at(const struct rules *rules, size_t index)
{
    return &rules->plan->grants.items[index];
}

static bool is_active(const struct rules *rules, size_t index)
{
    return (rules->active & GRANT_BIT(index)) != 0;
}

static bool covers(const struct egress_rule *rule, const struct destination *destination)
{
    return pattern_matches_host(&rule->pattern, &destination->host) &&
           (destination->port == 0 || destination->port == rule->pattern.destination.port);
}

static size_t specificity(const struct egress_rule *rule)
{
    return rule->pattern.is_wildcard ? strlen(rule->pattern.destination.host.s) : SIZE_MAX;
}

static bool decides(const struct rules *rules, const struct egress_rule *rule,
                    const struct destination *destination)
{
    if (!covers(rule, destination))
        return false;
    LIST_EACH (other, &rules->egress)
        if (other->pattern.destination.port == rule->pattern.destination.port &&
            covers(other, destination) && specificity(other) > specificity(rule))
            return false;
    return true;
}

static struct verdict allow(const struct rules *rules, size_t index, const char *rule)
{
    return (struct verdict){true, rule, grant_at(rules, index),
                            grant_at(rules, index)->requests.count > 0, GRANT_BIT(index)};
}

struct verdict rules_connect(const struct rules *rules, const struct destination *destination)
{
    struct verdict refusal = verdict_refuse("host-not-granted", NULL);
    const struct grant *dormant = NULL;

    LIST_EACH (rule, &rules->egress) {
        bool has_say = decides(rules, rule, destination);

        if (has_say && is_active(rules, rule->grant))
            return allow(rules, rule->grant, rule->text);
        if (has_say)
            dormant = grant_at(rules, rule->grant);
        else if (pattern_matches_host(&rule->pattern, &destination->host))
            refusal = verdict_refuse("port-not-granted", grant_at(rules, rule->grant));
    }
    return dormant ? verdict_refuse("grant-not-in-force", dormant) : refusal;
}

void rules_put_ports(const struct rules *rules, const struct host_name *host, struct buffer *out)
{
    LIST_EACH (rule, &rules->egress)
        if (pattern_matches_host(&rule->pattern, host))
            buffer_append(out, &rule->pattern.destination.port, sizeof(uint16_t));
}

static size_t egress_of(const struct rules *rules, size_t secret)
{
    return (size_t)(plan_grant(rules->plan, grant_at(rules, secret)->egress) - grant_at(rules, 0));
}

uint64_t rules_secrets_for(const struct rules *rules, const struct destination *destination)
{
    uint64_t covering = 0;
    uint64_t secrets = 0;

    LIST_EACH (rule, &rules->egress)
        if (covers(rule, destination))
            covering |= GRANT_BIT(rule->grant);
    for (size_t i = 0; i < rules->plan->grants.count; i++)
        if (grant_at(rules, i)->kind == GRANT_SECRET && (covering & GRANT_BIT(egress_of(rules, i))))
            secrets |= GRANT_BIT(i);
    return secrets;
}

static bool has_secret(const struct rules *rules, size_t egress)
{
    LIST_EACH (grant, &rules->plan->grants)
        if (text_equal(grant->egress, grant_at(rules, egress)->name))
            return true;
    return false;
}

/* A server that may have had a secret is read even while its own grant is not in force. */
const struct grant *rules_reader(const struct rules *rules, const struct destination *destination)
{
    const struct grant *reader = NULL;

    LIST_EACH (rule, &rules->egress) {
        const struct grant *grant = grant_at(rules, rule->grant);

        if (!decides(rules, rule, destination) ||
            (!is_active(rules, rule->grant) && !has_secret(rules, rule->grant)))
            continue;
        if (plan_needs_reading(rules->plan, grant))
            return grant;
        if (gate_reads_by_default(grant, rule->text))
            reader = grant;
    }
    return reader;
}

/* What one egress grant, in force and for the right destination, says to a request. */
static struct verdict ask_grant(const struct rules *rules, size_t index, const char *egress_rule,
                                const struct request_facts *request)
{
    const struct grant *grant = grant_at(rules, index);

    if (grant->quota && rules->admitted[index] >= grant->quota)
        return verdict_refuse("grant-quota", grant);
    if (grant->quota && request->wants_websocket)
        return verdict_refuse("uncounted-websocket", grant);
    if (grant->requests.count == 0)
        return allow(rules, index, egress_rule);
    if (request->path->is_ambiguous || request->may_hide_another)
        return verdict_refuse("ambiguous-request", grant);
    LIST_EACH (rule, &rules->requests)
        if (rule->grant == index && path_matches(&rule->path, request->path) &&
            (text_equal(rule->method, "*") || text_equal(rule->method, request->method)))
            return allow(rules, index, rule->text);
    return verdict_refuse("request-not-granted", grant);
}

/* The first verdict of the grants in ASKED that allows the request, or else the last. */
static struct verdict ask_grants(const struct rules *rules, uint64_t asked,
                                 const struct destination *destination,
                                 const struct request_facts *request)
{
    struct verdict verdict = verdict_refuse("grant-not-in-force", NULL);

    LIST_EACH (rule, &rules->egress)
        if (!verdict.is_allowed && (asked & rules->active & GRANT_BIT(rule->grant)) &&
            covers(rule, destination))
            verdict = ask_grant(rules, rule->grant, rule->text, request);
    return verdict;
}

static uint64_t deciding_grants(const struct rules *rules, const struct destination *destination)
{
    uint64_t grants = 0;

    LIST_EACH (rule, &rules->egress)
        if (decides(rules, rule, destination))
            grants |= GRANT_BIT(rule->grant);
    return grants;
}

/* A secret goes only with requests that its own egress grant allows too. */
struct verdict rules_request(const struct rules *rules, const struct destination *destination,
                             const struct request_facts *request)
{
    struct verdict verdict =
        ask_grants(rules, deciding_grants(rules, destination), destination, request);

    for (size_t i = 0; i < rules->plan->grants.count && verdict.is_allowed; i++) {
        struct verdict before = verdict;

        if (!(request->secrets & GRANT_BIT(i)))
            continue;
        if (!is_active(rules, i))
            return verdict_refuse("grant-not-in-force", grant_at(rules, i));
        if (!request->is_encrypted)
            return verdict_refuse("secret-needs-tls", grant_at(rules, i));
        verdict = ask_grants(rules, GRANT_BIT(egress_of(rules, i)), destination, request);
        verdict.uses |= verdict.is_allowed ? before.uses | GRANT_BIT(i) : 0;
        verdict.has_judged_path |= before.has_judged_path;
    }
    return verdict;
}

struct verdict rules_count(const struct rules *rules, struct verdict verdict)
{
    for (size_t i = 0; i < rules->plan->grants.count; i++) {
        const struct grant *grant = grant_at(rules, i);

        if (grant->quota && verdict.uses & GRANT_BIT(i) && rules->admitted[i]++ >= grant->quota)
            return verdict_refuse("grant-quota", grant);
    }
    return verdict;
}
