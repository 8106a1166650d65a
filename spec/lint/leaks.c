/* Rules about a spec whose own text gives a credential away. No finding quotes a value. */
#include <string.h>

#include "base/credential.h"
#include "base/text.h"
#include "spec/lint/checks.h"
#include "spec/lint/credentials.h"

static bool mentions_token(const char *text)
{
    for (; *text; text += *text != '\0') {
        if (credential_is_token(text))
            return true;
        text += strcspn(text, " \t\n\"'=:/");
    }
    return false;
}

static void check_variable(struct document *document, const struct element *variable)
{
    const char *name = variable->key->value, *value = variable->value;

    if (!name || !value || !(credential_suspected(name, value) || mentions_token(value)))
        return;
    document_censor(document, variable->range);
    struct finding *finding =
        finding_add(&document->findings, RULE_CREDENTIAL_IN_ENV, variable->key->range,
                    "%s looks like a credential, and would be stored in the image", name);
    finding_help(&document->findings, finding,
                 "pass it at launch, with the grant {secret: %s, for: EGRESS_GRANT} or {env: %s}; "
                 "if it is none, write # hutch-ignore credential-in-env: REASON",
                 name, name);
}

/* TEXT is an argument of the command, or a step's script. */
static void check_words(struct document *document, const struct element *text)
{
    if (!text || !text->value ||
        !(mentions_token(text->value) || credential_by_content("", bytes_of_text(text->value))))
        return;
    document_censor(document, text->range);
    struct finding *finding =
        finding_add(&document->findings, RULE_CREDENTIAL_IN_ENV, element_handle(text),
                    "this holds a token or a private key, and would be stored in the image");
    finding_help(&document->findings, finding,
                 "pass it at launch, with a grant of the kind secret or env");
}

static void check_recipients(struct document *document, const struct element *secret,
                             const struct element *egress)
{
    ELEMENT_EACH (destination, egress) {
        const char *domain = destination_open_domain(document->arena, destination);
        if (!domain)
            continue;
        struct finding *finding =
            finding_add(&document->findings, RULE_SECRET_FOR_ANYONE, destination->range,
                        "anyone can get a name beneath %s, and would be sent the secret %s", domain,
                        text_printable(secret->key->text).s);
        finding_help(&document->findings, finding,
                     "name the servers that may have it, such as mine.%s, in a grant of their own",
                     domain);
    }
}

void check_leaks(struct document *document)
{
    const struct element *root = document->yaml.root, *env = element_get(root, "env");
    const struct element *grants = element_get(root, "grants");

    if (env && env->kind == ELEMENT_MAP)
        ELEMENT_EACH (variable, env)
            check_variable(document, variable);
    ELEMENT_EACH (argument, element_get(root, "command"))
        check_words(document, argument);
    ELEMENT_EACH (step, element_get(root, "build"))
        check_words(document, element_get(step, "run"));
    ELEMENT_EACH (grant, grants) {
        const char *name = grant->key ? element_value(grant, "for") : NULL;
        if (name)
            check_recipients(document, grant, element_get(element_get(grants, name), "egress"));
    }
}
