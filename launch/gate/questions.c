/* What programs ask the guest's resolver about granted names. */
#include "launch/gate/questions.h"

#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "launch/gate/budget.h"

/* RFC 6335, with the underscore. */
#define SERVICE_MAX 16
#define SERVICE_PROTOCOL "._tcp."

/* Programs reach these with no lookup, at their own address. */
static bool is_fixed(const struct host_name *host)
{
    return host_is_address(host) || text_equal(host->s, "localhost");
}

/* NAME is what the relay is to call HOST. */
static void put_route(struct gate *gate, enum link_type type, uint16_t tag, const char *name,
                      const struct host_name *host)
{
    AUTO_BUFFER struct buffer ports = {0};

    rules_put_ports(&gate->rules, host, &ports);
    link_frames_put_named(&gate->link.frames, type, tag, name, buffer_bytes(&ports));
}

void questions_welcome(struct gate *gate)
{
    LIST_EACH (rule, &gate->rules.egress) {
        const struct host_name *host = &rule->pattern.destination.host;

        if (rule->pattern.is_wildcard)
            continue;
        if (is_fixed(host))
            put_route(gate, LINK_ROUTE, 0, host->s, host);
        else if (gate->link.frames.version == 1) /* a resumed guest may have its address already */
            aliases_add(&gate->aliases, host);
    }
}

struct host_name questions_subject(const struct dns_question *question)
{
    const char *name = question->name.s;
    size_t length = strcspn(name, ".");
    struct host_name subject;

    if (question->type == LINK_DNS_SRV && name[0] == '_' && length <= SERVICE_MAX &&
        text_starts_with(name + length, SERVICE_PROTOCOL))
        name += length + strlen(SERVICE_PROTOCOL);
    snprintf(subject.s, sizeof subject.s, "%s", name);
    return subject;
}

static void put_address(struct gate *gate, const struct dns_question *question, bool is_public)
{
    const struct host_name *host = &question->name;

    if (is_public && gate->link.frames.version == 1)
        put_route(gate, LINK_ANSWER, question->tag, aliases_add(&gate->aliases, host), host);
    else
        put_route(gate, is_public ? LINK_PUBLIC_ANSWER : LINK_ANSWER, question->tag, host->s, host);
}

static void put_records(struct gate *gate, const struct dns_question *question,
                        enum link_dns_result result, struct bytes records)
{
    AUTO_BUFFER struct buffer payload = {0};

    buffer_append(&payload, &(uint16_t){(uint16_t)result}, sizeof(uint16_t));
    buffer_append(&payload, records.data, records.size);
    link_frames_put(&gate->link.frames, LINK_RECORDS, question->tag, buffer_bytes(&payload));
}

void questions_deny(struct gate *gate, const struct dns_question *question)
{
    if (question->type == LINK_DNS_A)
        link_frames_put_named(&gate->link.frames, LINK_ANSWER, question->tag, "",
                              (struct bytes){0});
    else
        put_records(gate, question, LINK_DNS_NO_SUCH_NAME, (struct bytes){0});
}

/* LOOKUP is NULL if no query could be made. Why a name fails is told when a program connects. */
static void put_answer(struct gate *gate, const struct dns_question *question,
                       const struct lookup *lookup)
{
    bool is_public = true;

    for (size_t i = 0; lookup && i < lookup->found.count; i++)
        is_public &= address_classify(&lookup->found.items[i]) == ADDRESS_PUBLIC;
    if (question->type == LINK_DNS_A)
        put_address(gate, question, is_public);
    else if (lookup)
        put_records(gate, question, lookup->result, buffer_bytes(&lookup->records));
    else
        put_records(gate, question, LINK_DNS_FAILURE, (struct bytes){0});
}

static bool may_query(struct gate *gate, const struct dns_question *question,
                      const struct verdict *verdict)
{
    bool has_guests_text = verdict->rule[0] == '*' || question->type == LINK_DNS_SRV;
    struct gate_event event = {"resolve", verdict->grant, verdict->rule, question->name.s,
                               .detail = question->type == LINK_DNS_SRV   ? "SRV"
                                         : question->type == LINK_DNS_TXT ? "TXT"
                                                                          : NULL};

    return (!has_guests_text || budget_take_query(gate, verdict->grant)) &&
           record_event(&gate->plan, &event);
}

/* False if the answer has yet to come. */
static bool try_to_answer(struct gate *gate, const struct dns_question *question)
{
    struct destination destination = {questions_subject(question), 0};
    struct verdict verdict = rules_connect(&gate->rules, &destination);
    const struct lookup *lookup =
        resolver_find(&gate->resolver, &question->name, question->type, gate->now);
    struct lookup *spare = lookup ? NULL : resolver_spare(&gate->resolver);

    if (!verdict.is_allowed) {
        questions_deny(gate, question);
        return true;
    }
    if (spare && may_query(gate, question, &verdict)) {
        resolver_ask(&gate->resolver, spare, question->name.s, question->type);
        lookup = spare;
    }
    if (lookup ? lookup->is_pending : !spare)
        return false;
    put_answer(gate, question, lookup);
    return true;
}

void questions_take(struct gate *gate, const struct dns_question *question)
{
    /* Where the policy opens no private address, any that the gate connects to is public. */
    bool may_be_private = gate->policy.private_ranges.count > 0 && !gate->proxy_resolves;

    if (question->type == LINK_DNS_A && (is_fixed(&question->name) || !may_be_private))
        put_address(gate, question, !is_fixed(&question->name));
    else if (gate->question_count < QUESTIONS_MAX && !try_to_answer(gate, question))
        gate->questions[gate->question_count++] = *question;
}

void questions_advance(struct gate *gate)
{
    for (size_t i = gate->question_count; i-- > 0;)
        if (try_to_answer(gate, &gate->questions[i]))
            gate->questions[i] = gate->questions[--gate->question_count];
}
