/* What the gate has its supervisor write in the audit log, and tell the operator. */
#include "launch/gate/record.h"

#include <string.h>

#include "base/map.h"
#include "base/text.h"
#include "launch/audit/audit.h"
#include "launch/gate/explain.h"
#include "launch/gate/rules.h"
#include "launch/gate/supervisor.h"

/* Enough to fix a spec by, and too few for a guest to drown a terminal. */
#define NOTICES_MAX 20

/* Of a guest's text in the record. */
#define RECORDED_TEXT_MAX 256

/* The rest of each event's budget in the log is kept for abridged records. */
#define WHOLE_RECORDS_MAX (AUDIT_EVENT_BUDGET / 2)

static struct digest notices[NOTICES_MAX];
static size_t notice_count;

static void put_if_any(struct json_writer *json, const char *key, const char *text)
{
    if (text)
        json_put_bytes(json, key, (struct bytes){text, strnlen(text, RECORDED_TEXT_MAX)});
}

static void write_event(const struct plan *plan, const struct gate_event *event,
                        struct buffer *packet)
{
    AUTO_ARENA struct arena arena = {0};
    struct json_writer json = {.out = packet};
    struct strings secrets = {0};

    for (size_t i = 0; i < plan->grants.count; i++)
        if (event->secrets & GRANT_BIT(i))
            *list_push(&arena, &secrets) = plan->grants.items[i].name;
    json_begin_object(&json, NULL);
    json_put_text(&json, "event", event->name);
    put_if_any(&json, "grant", event->grant ? event->grant->name : NULL);
    put_if_any(&json, "rule", event->rule);
    put_if_any(&json, "host", event->host);
    if (event->port)
        json_put_number(&json, "port", event->port);
    put_if_any(&json, "address", event->address);
    put_if_any(&json, "method", event->method);
    put_if_any(&json, "path", event->path);
    put_if_any(&json, "secrets", secrets.count ? strings_join(&arena, &secrets, " ") : NULL);
    put_if_any(&json, "detail", event->detail);
    json_end_object(&json);
}

/* True for a repeat, and for the first WHOLE_RECORDS_MAX different packets of the event NAME. */
static bool fits_whole(const char *name, struct bytes packet)
{
    static struct arena arena;
    static struct map records_by_name;
    struct map *records = map_get(&records_by_name, name);
    struct digest digest = digest_of(packet);
    struct digest_text key = digest_text(&digest);

    if (!records) {
        records = arena_new(&arena, struct map);
        map_put(&arena, &records_by_name, arena_text(&arena, name), records);
    }
    if (!map_get(records, key.s) && records->count < WHOLE_RECORDS_MAX)
        map_put(&arena, records, arena_text(&arena, key.s), records);
    return map_get(records, key.s) != NULL;
}

/* Keeps only what comes from the plan or from a short list, so that a guest can't vary it much. */
static struct gate_event abridge(const struct gate_event *event)
{
    AUTO_ARENA struct arena arena = {0};
    bool is_in_plan = event->grant && event->host &&
                      strings_contain(&event->grant->destinations,
                                      arena_printf(&arena, "%s:%u", event->host, event->port));

    return (struct gate_event){.name = event->name,
                               .grant = event->grant,
                               .rule = event->rule,
                               .host = is_in_plan ? event->host : NULL,
                               .port = is_in_plan ? event->port : 0,
                               .method = event->method,
                               .secrets = event->secrets,
                               .detail = "abridged"};
}

bool record_event(const struct plan *plan, const struct gate_event *event)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_BUFFER struct buffer packet = {0};

    write_event(plan, event, &packet);
    if (!fits_whole(event->name, buffer_bytes(&packet))) {
        struct gate_event abridged = abridge(event);
        buffer_clear(&packet);
        write_event(plan, &abridged, &packet);
    }
    return supervisor_ask(&arena, &packet, NULL);
}

static bool is_news(const char *text)
{
    struct digest digest = digest_of(bytes_of_text(text));

    for (size_t i = 0; i < notice_count; i++)
        if (digest_equal(&notices[i], &digest))
            return false;
    if (notice_count == NOTICES_MAX)
        return false;
    notices[notice_count++] = digest;
    return true;
}

void record_notice(const char *text)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_BUFFER struct buffer packet = {0};
    struct json_writer json = {.out = &packet};

    if (!is_news(text))
        return;
    if (notice_count == NOTICES_MAX)
        text = "more happened on the network than is shown here; see: hutch audit show";
    json_begin_object(&json, NULL);
    json_put_text(&json, "notice", text);
    json_end_object(&json);
    if (!supervisor_ask(&arena, &packet, NULL))
        notice_count = NOTICES_MAX;
}

void record_and_explain(const struct plan *plan, const struct gate_event *event)
{
    AUTO_BUFFER struct buffer text = {0};

    if (!record_event(plan, event))
        return;
    explain_event(event, &text);
    record_notice(buffer_text(&text));
}
