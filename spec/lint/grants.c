/* Rules about grants and bands taken together. The table's limits bound each loop over pairs. */
#include "base/suggest.h"
#include "base/text.h"
#include "spec/lint/checks.h"

/* Each takes one of the machine's few device slots. */
#define VOLUMES_MAX 4

static const struct element *accepted(const struct element *map, const char *key)
{
    const struct element *member = element_get(map, key);
    return member && member->value ? member : NULL;
}

const struct element *grant_mount(const struct element *grant)
{
    ELEMENT_EACH (member, grant)
        if (member->value && member->field->type == &type_guest_path)
            return member;
    return NULL;
}

static const struct element *grant_variable(const struct element *grant)
{
    return accepted(grant, accepted(grant, "env") ? "env" : "secret");
}

static void check_mount(struct document *document, const struct element *grants,
                        const struct element *grant)
{
    struct findings *findings = &document->findings;
    const struct element *mount = grant_mount(grant);

    if (!mount)
        return;
    const char *reserved = path_reserved_by(mount->value, false);
    if (reserved || path_is_within("/run/hutch", mount->value)) {
        struct finding *finding = finding_add(findings, RULE_RESERVED_PATH, mount->range,
                                              "a grant can't be mounted over or within %s",
                                              reserved ? reserved : mount->value);
        finding_help(findings, finding, "give it a folder of its own, such as %s",
                     mount->field->example);
        return;
    }
    for (const struct element *other = element_first(grants); other != grant; other = other->next) {
        const struct element *earlier = grant_mount(other);
        if (!earlier || (!path_is_within(mount->value, earlier->value) &&
                         !path_is_within(earlier->value, mount->value)))
            continue;
        struct finding *finding = finding_add(
            findings, RULE_OVERLAPPING_MOUNTS, mount->range,
            "%s overlaps %s, where the grant %s is mounted", text_printable(mount->value).s,
            text_printable(earlier->value).s, text_printable(other->key->text).s);
        finding_help(findings, finding, "give each grant a folder of its own");
    }
}

static void check_claims(struct document *document, const struct element *grants,
                         const struct element *grant)
{
    const struct element *variable = grant_variable(grant), *port = accepted(grant, "listen");
    const struct element *claim = variable ? variable : port;
    const char *rival = NULL;

    if (variable && element_get(element_get(document->yaml.root, "env"), variable->value))
        rival = "env";
    for (const struct element *other = element_first(grants); claim && other != grant;
         other = other->next) {
        const struct element *earlier =
            variable ? grant_variable(other) : accepted(other, "listen");
        if (earlier && text_equal(earlier->value, claim->value))
            rival =
                arena_printf(document->arena, "the grant %s", text_printable(other->key->text).s);
    }
    if (rival) {
        struct finding *finding = finding_add(&document->findings, RULE_CLAIMED_TWICE, claim->range,
                                              "%s is taken by %s already", claim->value, rival);
        finding_help(&document->findings, finding, "remove one of the two");
    }
}

/* The grant that REFERENCE names; or NULL, with a finding. */
static const struct element *follow(struct document *document, const struct element *reference)
{
    const struct element *grants = element_get(document->yaml.root, "grants");
    const struct element *grant = element_get(grants, reference->value);
    struct suggestion suggestion = {.typed = reference->value};

    if (grant)
        return grant;
    struct finding *finding = finding_add(&document->findings, RULE_UNKNOWN_GRANT, reference->range,
                                          "no grant is named %s", reference->value);
    if (!finding)
        return NULL;
    ELEMENT_EACH (other, grants)
        if (other->key)
            suggestion_consider(&suggestion, other->key->text);
    if (suggestion.best) {
        finding_help(&document->findings, finding, "did you mean %s?", suggestion.best);
        finding_fix(finding, FIX_GUESS,
                    edit_set_text(document->arena, &document->yaml, reference, suggestion.best));
    } else {
        finding_help(&document->findings, finding, "declare it under grants, or remove it here");
    }
    return NULL;
}

static void check_secret(struct document *document, const struct element *grant)
{
    const struct element *reference = accepted(grant, "for");
    const struct element *target = reference ? follow(document, reference) : NULL;

    if (target && !element_get(target, "egress")) {
        struct finding *finding =
            finding_add(&document->findings, RULE_UNKNOWN_GRANT, reference->range,
                        "%s is not an egress grant", reference->value);
        finding_help(&document->findings, finding,
                     "name the grant for the servers that may receive the secret");
    }
}

static void check_in_a_band(struct document *document, const struct element *grant)
{
    const char *name = grant->key->text, *companion = element_value(grant, "for");
    bool is_listed = false;

    LIST_EACH (band, &document->spec.bands) {
        if (!strings_contain(&band->grants, name))
            continue;
        if (!companion || strings_contain(&band->grants, companion))
            return;
        is_listed = true;
    }
    struct finding *finding = finding_add(
        &document->findings, RULE_UNUSED_GRANT, grant->key->range, "no band has the grant %s%s%s",
        text_printable(name).s, is_listed ? " together with " : "", is_listed ? companion : "");
    finding_help(&document->findings, finding, "add it to a band, or remove it");
}

static bool is_narrower(const struct spec_band *band, const struct spec_band *than)
{
    LIST_EACH (name, &band->grants)
        if (!strings_contain(&than->grants, *name))
            return false;
    return band->grants.count < than->grants.count;
}

/* An empty band is a way to stop everything, and never a place to start. */
static void check_default_band(struct document *document)
{
    const struct spec_band *first = document->spec.bands.items;

    LIST_EACH (band, &document->spec.bands) {
        if (band->grants.count == 0 || !is_narrower(band, first))
            continue;
        struct finding *finding =
            finding_add(&document->findings, RULE_WIDE_DEFAULT_BAND,
                        element_get(document->yaml.root, "bands")->first->key->range,
                        "a run starts in %s, which grants more than %s",
                        text_printable(first->name).s, text_printable(band->name).s);
        finding_help(&document->findings, finding, "put the narrowest band first");
        return;
    }
}

static void check_totals(struct document *document, const struct element *grants)
{
    struct findings *findings = &document->findings;
    uint64_t volumes = 0, workspaces = 0, outputs = 0, scratch = document->spec.limits.scratch;
    const struct element *last_output = NULL;

    ELEMENT_EACH (grant, grants) {
        const struct element *size = accepted(grant, "size");
        if (accepted(grant, "output") && size) {
            outputs += size->number;
            last_output = size;
        }
        if (accepted(grant, "workspace") && ++workspaces == 2) {
            struct finding *finding = finding_add(findings, RULE_TOO_LARGE, grant->key->range,
                                                  "there is more than one workspace");
            finding_help(findings, finding,
                         "bind one folder that holds both, or make the other an input");
        }
        if ((accepted(grant, "volume") || accepted(grant, "workspace")) &&
            ++volumes == VOLUMES_MAX + 1) {
            struct finding *finding =
                finding_add(findings, RULE_TOO_LARGE, grant->key->range,
                            "there are more than %d volumes and workspaces", VOLUMES_MAX);
            finding_help(findings, finding, "keep several folders on one volume");
        }
    }
    if (last_output && scratch && outputs > scratch) {
        struct finding *finding = finding_add(findings, RULE_SCRATCH_TOO_SMALL, last_output->range,
                                              "outputs may take %s, but limits.scratch is %s",
                                              units_size(outputs).s, units_size(scratch).s);
        finding_help(findings, finding, "raise limits.scratch, or lower size");
    }
}

void check_grants(struct document *document)
{
    const struct element *grants = element_get(document->yaml.root, "grants");
    bool names_are_known = true;

    /* Against grants that could not be read, every name in a band would seem unknown. */
    if (grants && (grants->kind != ELEMENT_MAP || !grants->field ||
                   (!grants->first && document->findings.errors)))
        return;
    ELEMENT_EACH (grant, grants) {
        check_mount(document, grants, grant);
        check_claims(document, grants, grant);
        check_secret(document, grant);
    }
    check_totals(document, grants);
    ELEMENT_EACH (band, element_get(document->yaml.root, "bands"))
        ELEMENT_EACH (reference, band)
            if (reference->value)
                names_are_known &= follow(document, reference) != NULL;
    if (document->spec.bands.count == 0 || !names_are_known)
        return;
    check_default_band(document);
    ELEMENT_EACH (grant, grants)
        check_in_a_band(document, grant);
}
