/* What network grants let out, and fields of theirs that exclude each other. */
#include <libpsl.h>
#include <string.h>

#include "base/text.h"
#include "spec/lint/checks.h"

/*
 * Beneath each lies a public suffix, which the list can't be asked for; or it is one that the
 * list of an older system lacks.
 */
static const char *const open_domains[] = {
    "blob.core.windows.net",
    "cloudapp.azure.com",
    "a.run.app",
    "cloudfunctions.net",
    "up.railway.app",
    "hf.space",
    "ngrok.app",
    "ngrok-free.app",
    "r2.dev",
    "trycloudflare.com",
};

/* Buckets and gateways have names at every depth beneath this. */
#define OPEN_THROUGHOUT ".amazonaws.com"

/* Ports that are known for plain text, or for protocols other than HTTP. */
static const char *const plain_ports[] = {":21",   ":22",   ":23",   ":25",   ":80",
                                          ":3306", ":5432", ":6379", ":8000", ":8080"};

static bool is_public_suffix(const char *domain)
{
    return psl_is_public_suffix2(psl_builtin(), domain, PSL_TYPE_ANY | PSL_TYPE_NO_STAR_RULE);
}

const char *destination_open_domain(struct arena *arena, const struct element *destination)
{
    if (!destination->value || destination->value[0] != '*')
        return NULL;

    const char *dotted = destination->value + strlen("*");
    dotted = arena_copy(arena, dotted, strcspn(dotted, ":"));

    /* The second finds the list's own wildcards, such as *.ck. */
    bool is_open = is_public_suffix(dotted + 1) ||
                   is_public_suffix(arena_printf(arena, "any%s", dotted)) ||
                   text_ends_with(dotted, OPEN_THROUGHOUT);
    for (size_t i = 0; i < COUNT_OF(open_domains); i++)
        is_open |=
            text_equal(open_domains[i], dotted + 1) || text_ends_with(open_domains[i], dotted);
    return is_open ? dotted + 1 : NULL;
}

static bool has_secret(const struct element *grants, const struct element *egress_grant)
{
    ELEMENT_EACH (grant, grants)
        if (egress_grant->key && text_equal(element_value(grant, "for"), egress_grant->key->text))
            return true;
    return false;
}

static void check_wildcard(struct document *document, const struct element *destination)
{
    const char *domain = destination_open_domain(document->arena, destination);

    if (!domain)
        return;
    struct finding *finding =
        finding_add(&document->findings, RULE_BROAD_WILDCARD, destination->range,
                    "*.%s covers the servers of anyone who has a name there", domain);
    finding_help(&document->findings, finding, "list the names that the application needs");
}

static void check_link_local(struct document *document, const struct element *destination)
{
    const char *text = destination->value;

    if (!text || !text_starts_with(text, "169.254.") || text[strspn(text, DIGITS ".")] != ':')
        return;
    struct finding *finding =
        finding_add(&document->findings, RULE_UNUSED_GRANT, destination->range,
                    "%s is a link-local address, which no guest can reach", text);
    finding_help(&document->findings, finding,
                 "for a cloud's credentials, use a grant of the kind secret or identity");
}

static void check_secret_ports(struct document *document, const struct element *reference,
                               const struct element *egress)
{
    ELEMENT_EACH (destination, egress) {
        for (size_t i = 0; destination->value && i < COUNT_OF(plain_ports); i++) {
            if (!text_ends_with(destination->value, plain_ports[i]))
                continue;
            struct finding *finding = finding_add(
                &document->findings, RULE_SECRET_WITHOUT_TLS, reference->range,
                "%s has %s, which is not a port for HTTPS", reference->value, destination->value);
            finding_help(&document->findings, finding,
                         "use the server's TLS port, usually 443, or give this destination a grant "
                         "of its own");
            return;
        }
    }
}

static void check_exclusions(struct document *document, const struct element *grants,
                             const struct element *grant)
{
    const struct element *passthrough = element_get(grant, "passthrough");
    const struct element *query = element_get(grant, "query");
    const char *reader = element_get(grant, "requests") ? "requests"
                         : element_get(grant, "quota")  ? "the quota"
                         : has_secret(grants, grant)    ? "this grant's secret"
                                                        : NULL;
    struct findings *findings = &document->findings;

    if (query && element_get(grant, "header"))
        finding_help(findings,
                     finding_add(findings, RULE_EXCLUSIVE_FIELDS, query->key->range,
                                 "a secret has one place, and this one has a header already"),
                     "remove one of the two, or declare a second secret for the other place");
    if (passthrough && passthrough->value && passthrough->number && reader)
        finding_help(findings,
                     finding_add(findings, RULE_EXCLUSIVE_FIELDS, passthrough->key->range,
                                 "passthrough leaves HTTP unread, and the gate must read it for %s",
                                 reader),
                     "give the hosts that need passthrough a grant of their own");
}

void check_network(struct document *document)
{
    const struct element *grants = element_get(document->yaml.root, "grants");

    ELEMENT_EACH (grant, grants) {
        const struct element *reference = element_get(grant, "for");

        check_exclusions(document, grants, grant);
        ELEMENT_EACH (destination, element_get(grant, "egress")) {
            if (!has_secret(grants, grant)) /* with one, it is an error */
                check_wildcard(document, destination);
            check_link_local(document, destination);
        }
        if (reference && reference->value)
            check_secret_ports(document, reference,
                               element_get(element_get(grants, reference->value), "egress"));
    }
}
