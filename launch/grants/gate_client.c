/* Serves the gate's messages. The gate faces the guest, so they are no more trusted than that. */
#include "launch/grants/gate_client.h"

#include <errno.h>
#include <sys/socket.h>

#include "base/file.h"
#include "base/json.h"
#include "base/message.h"
#include "base/text.h"
#include "launch/gate/protocol.h"

/* An instruction takes milliseconds. A gate that takes this long is ended, closing the network. */
#define INSTRUCTION_MS 20000

/* So is one that is silent for this long when something is being taken away. */
#define URGENT_SILENCE_MS 800

/* And one that talks, but has not obeyed in this long. */
#define URGENT_MS 3000

/* Above what an honest gate sends. With the budget of records, that keeps a log readable. */
#define RECORD_SIZE_MAX (7 * KIB)
#define NOTICES_MAX 32

/* The gate can write these records and no others, so it can't forge a start or an end. */
static const char *const events[] = {"resolve", "connect", "request", "accept", "delayed",
                                     "denied",  "failed",  "traffic", "masked", "unfilled"};

static bool record(struct audit *audit, const cJSON *message, struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(events); i++) {
        if (!text_equal(json_text(message, "event"), events[i]))
            continue;
        struct json_writer *json = audit_begin(audit, events[i]);
        JSON_EACH (member, message) {
            uint64_t number;
            if (cJSON_IsString(member) && !text_equal(member->string, "event"))
                json_put_text(json, member->string, member->valuestring);
            else if (json_need_number(message, member->string, &number, err))
                json_put_number(json, member->string, number);
        }
        return audit->details.size <= RECORD_SIZE_MAX
                   ? audit_commit_counted(audit, err)
                   : error_set(err, ERROR_INVALID, "the gate sent a record that is too long");
    }
    return error_set(err, ERROR_INVALID, "the gate sent an unknown message");
}

/* Leaves TOKEN empty unless GRANT is an identity in force. */
static bool renew(struct gate_client *gate, const char *grant, struct buffer *token,
                  struct error *err)
{
    LIST_EACH (binding, &gate->permit->bindings) {
        if (binding->grant->kind != GRANT_IDENTITY || !binding->is_active ||
            !text_equal(binding->grant->name, grant))
            continue;
        struct json_writer *json = audit_begin(gate->audit, "identity");
        json_put_text(json, "grant", grant);
        json_put_text(json, "audience", binding->grant->audience);
        return audit_commit_counted(gate->audit, err) &&
               identity_sign(&gate->holder, binding->grant, token, err);
    }
    return true;
}

static bool answer(struct gate_client *gate, const cJSON *message, struct error *err)
{
    AUTO_BUFFER struct buffer token = {0};
    AUTO_BUFFER struct buffer reply = {0};
    const char *notice = json_text(message, "notice");
    const char *identity = json_text(message, "renew");
    bool is_done = notice || (identity ? renew(gate, identity, &token, err)
                                       : record(gate->audit, message, err));

    if (text_equal(json_text(message, "event"), "denied"))
        denials_add(&gate->denials, message);
    if (notice && gate->notices < NOTICES_MAX) {
        gate->notices++;
        message_note("%s", notice);
    }
    buffer_printf(&reply, "{\"ok\":%s,\"token\":\"%s\"}", is_done ? "true" : "false",
                  is_done ? buffer_text(&token) : "");

    /* A gate that does not take its answer shows as gone, or as late. */
    send(gate->fd, reply.data, reply.size, MSG_NOSIGNAL | MSG_DONTWAIT);
    return is_done;
}

void gate_client_put_permit(struct json_writer *json, const struct permit *permit)
{
    for (int gone = 0; gone <= 1; gone++) {
        json_begin_array(json, gone ? "gone" : "active");
        LIST_EACH (binding, &permit->bindings)
            if (gone ? binding->is_gone : binding->is_active)
                json_put_text(json, NULL, binding->grant->name);
        json_end_array(json);
    }
}

/* What takes away goes first. */
static void instruct(struct gate_client *gate)
{
    AUTO_BUFFER struct buffer text = {0};
    AUTO_CLOSE int link = -1;
    struct json_writer json = {.out = &text};

    if (gate->fd < 0 || gate->pending != GATE_IS_IDLE)
        return;
    json_begin_object(&json, NULL);
    if (gate->owes_permit) {
        gate->owes_permit = false;
        gate->pending = GATE_PERMITS;
        json_put_text(&json, "instruction", "permit");
        gate_client_put_permit(&json, gate->is_shut ? &(struct permit){0} : gate->permit);
    } else if (gate->owes_finish) {
        gate->pending = GATE_FINISHES;
        json_put_text(&json, "instruction", "finish");
        json_put_bool(&json, "linger", !gate->is_hurried);
    } else if (gate->owed_link >= 0) {
        link = take_fd(&gate->owed_link);
        gate->pending = GATE_ATTACHES;
        json_put_text(&json, "instruction", "attach");
    } else {
        return;
    }
    json_end_object(&json);
    gate->pending_ms = gate->silent_ms = 0;
    if (!fd_send(gate->fd, buffer_bytes(&text), &link, link >= 0))
        gate->pending_ms = INSTRUCTION_MS;
}

void gate_client_update(struct gate_client *gate)
{
    gate->owes_permit = true;
    instruct(gate);
}

void gate_client_shut(struct gate_client *gate)
{
    gate->is_shut = true;
    gate_client_update(gate);
}

void gate_client_attach(struct gate_client *gate, int link)
{
    fd_close(&gate->owed_link);
    gate->owed_link = link;
    if (gate->fd < 0)
        fd_close(&gate->owed_link);
    instruct(gate);
}

void gate_client_finish(struct gate_client *gate, bool may_linger)
{
    gate->owes_finish = true;
    gate->is_hurried |= !may_linger;
    instruct(gate);
}

/* One that is still starting has no guest yet, and gets the permit before it gets one. */
bool gate_client_has_permit(const struct gate_client *gate)
{
    return gate->fd < 0 || gate->pending == GATE_STARTS ||
           (!gate->owes_permit && gate->pending != GATE_PERMITS);
}

bool gate_client_is_settled(const struct gate_client *gate)
{
    return gate->fd < 0 || gate->pending == GATE_IS_IDLE;
}

void gate_client_close(struct gate_client *gate)
{
    jail_end(&gate->jailed);
    fd_close(&gate->fd);
    fd_close(&gate->owed_link);
    gate->pending = GATE_IS_IDLE;
}

static bool lose(struct gate_client *gate, const char *cause, const char *help, struct error *err)
{
    bool has_started = gate->pending != GATE_STARTS;

    gate_client_close(gate);
    if (!has_started) {
        error_set(&gate->refusal, ERROR_FAILED, "%s", cause);
        error_record_help(&gate->refusal, "%s", help ? help : "");
        return true;
    }
    if (!gate->owes_finish)
        message_warning("the network is closed for the rest of this run: %s", cause);
    json_put_text(audit_begin(gate->audit, "gate-lost"), "cause", cause);
    return audit_commit(gate->audit, err);
}

static bool hear(struct gate_client *gate, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    char packet[GATE_MESSAGE_MAX];
    ssize_t size = recv(gate->fd, packet, sizeof packet, MSG_DONTWAIT);
    const cJSON *message = NULL;

    /* One that left an instruction unread causes the second once, before its last words. */
    if (size < 0 && (errno == EAGAIN || errno == ECONNRESET))
        return true;
    if (size <= 0 || !json_parse(&arena, (struct bytes){packet, (size_t)size}, &message, err))
        return lose(gate, "the gate has died", NULL, err);
    if (json_text(message, "error"))
        return lose(gate, json_text(message, "error"), json_text(message, "help"), err);
    gate->silent_ms = 0;
    if (!json_get(message, "done"))
        return answer(gate, message, err) ||
               (err->kind == ERROR_INVALID &&
                lose(gate, "the gate broke the rules of its talk with the launcher", NULL, err));

    if (gate->pending == GATE_FINISHES)
        gate_client_close(gate);
    gate->pending = GATE_IS_IDLE;
    instruct(gate);
    return true;
}

static bool is_urgent(const struct gate_client *gate)
{
    return gate->is_hurried || !gate_client_has_permit(gate);
}

static bool is_late(const struct gate_client *gate)
{
    return gate->pending_ms >= INSTRUCTION_MS || gate->urgent_ms >= URGENT_MS ||
           (is_urgent(gate) && gate->silent_ms >= URGENT_SILENCE_MS);
}

bool gate_client_serve(struct gate_client *gate, bool is_readable, uint64_t elapsed_ms,
                       struct error *err)
{
    gate->pending_ms += elapsed_ms;
    gate->silent_ms += elapsed_ms;
    gate->urgent_ms = is_urgent(gate) ? gate->urgent_ms + elapsed_ms : 0;
    if (is_readable && gate->fd >= 0 && !hear(gate, err))
        return false;
    return gate_client_is_settled(gate) || !is_late(gate) ||
           lose(gate, "the gate does not answer", NULL, err);
}
