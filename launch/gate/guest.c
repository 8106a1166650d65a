/* The gate's end of the link. */
#include "launch/gate/guest.h"

#include <sodium.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include "base/cursor.h"
#include "base/file.h"
#include "base/text.h"
#include "launch/gate/dial.h"
#include "launch/gate/handshake.h"
#include "launch/gate/listen.h"
#include "launch/gate/questions.h"
#include "launch/gate/streams.h"
#include "launch/gate/supervisor.h"

#define READ_SIZE ((size_t)4 * LINK_PAYLOAD_MAX)

/* Streams stop far below this, so only a guest that asks and never listens gets here. */
#define UNREAD_MAX (4 * GATE_BACKLOG_MAX)

static bool keeps_up(const struct gate *gate)
{
    return gate->link.frames.out.size < UNREAD_MAX;
}

static void put_file(struct gate *gate, const char *name, struct bytes content)
{
    link_frames_put_named(&gate->link.frames, LINK_FILE, 0, name, content);
}

static void renew_identity(struct gate *gate, size_t index)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_BUFFER struct buffer question = {0};
    const struct grant *grant = &gate->plan.grants.items[index];
    bool is_active = gate->rules.active & GRANT_BIT(index);
    const cJSON *answer = NULL;

    buffer_printf(&question, "{\"renew\":\"%s\"}", grant->name);
    const char *token =
        is_active && supervisor_ask(&arena, &question, &answer) ? json_text(answer, "token") : NULL;
    put_file(gate, arena_printf(&arena, LINK_IDENTITY_FOLDER "%s", grant->name),
             bytes_of_text(token ? token : ""));

    /* Whoever reads the file gets a token with most of its life before it. */
    gate->grants[index].renew_at = is_active ? gate->now + grant->ttl_ms * 1000 / 3 : NEVER;
}

/* When the grant's file must next change. */
static uint64_t renewal_time(const struct gate *gate, size_t index)
{
    bool is_active = gate->rules.active & GRANT_BIT(index);
    bool is_held = gate->grants[index].renew_at != NEVER;

    if (gate->plan.grants.items[index].kind != GRANT_IDENTITY || !gate->link.frames.is_open ||
        !keeps_up(gate))
        return NEVER;
    return is_active == is_held ? gate->grants[index].renew_at : 0;
}

void guest_renew_identities(struct gate *gate)
{
    for (size_t i = 0; i < gate->plan.grants.count; i++)
        if (renewal_time(gate, i) <= gate->now)
            renew_identity(gate, i);
}

uint64_t guest_next_renewal(const struct gate *gate)
{
    uint64_t next = NEVER;

    for (size_t i = 0; i < gate->plan.grants.count; i++)
        next = SMALLER(next, renewal_time(gate, i));
    return next;
}

static void put_authority(struct gate *gate)
{
    AUTO_BUFFER struct buffer pem = {0};
    AUTO_BUFFER struct buffer der = {0};

    authority_put_certificate(&gate->tls.authority, &pem);
    authority_put_der(&gate->tls.authority, &der);
    put_file(gate, LINK_CA_FILE, buffer_bytes(&pem));
    put_file(gate, LINK_CA_DER_FILE, buffer_bytes(&der));
}

static void welcome(struct gate *gate)
{
    questions_welcome(gate);
    if (gate->tls.authority.certificate)
        put_authority(gate);
    for (size_t i = 0; i < gate->plan.grants.count; i++)
        if (gate->plan.grants.items[i].kind == GRANT_IDENTITY)
            renew_identity(gate, i);
    link_frames_put(&gate->link.frames, LINK_READY, 0, (struct bytes){0});
    listen_start(gate);
}

/* If TEXT is no name, HOST_OUT holds it as it is, for the record. */
static bool read_name(struct bytes text, struct host_name *host_out)
{
    if (host_parse(text, host_out))
        return true;
    memcpy(host_out->s, text.data, text.size);
    host_out->s[text.size] = '\0';
    return false;
}

/* Reports a refusal. No DNS query is made. */
static struct verdict judge(struct gate *gate, const struct destination *destination, bool is_sound)
{
    struct verdict verdict = is_sound ? rules_connect(&gate->rules, destination)
                                      : verdict_refuse("malformed-name", NULL);

    if (!verdict.is_allowed)
        record_and_explain(&gate->plan, &(struct gate_event){.name = "denied",
                                                             .grant = verdict.grant,
                                                             .rule = verdict.rule,
                                                             .host = destination->host.s,
                                                             .port = destination->port});
    return verdict;
}

static struct verdict judge_destination(struct gate *gate, const struct link_frame *frame,
                                        struct destination *destination)
{
    struct cursor cursor = cursor_over(frame->payload);

    destination->port = (uint16_t)cursor_little_endian(&cursor, 2);
    bool is_sound = read_name(cursor.rest, &destination->host) && destination->port != 0;
    aliases_translate(&gate->aliases, &destination->host);
    return judge(gate, destination, is_sound);
}

static bool hear_question(struct gate *gate, const struct link_frame *frame)
{
    struct cursor cursor = cursor_over(frame->payload);
    uint64_t type = frame->type == LINK_QUERY ? cursor_little_endian(&cursor, 2) : LINK_DNS_A;
    struct dns_question question = {.tag = frame->stream, .type = (enum link_dns_type)type};
    bool is_sound = read_name(cursor.rest, &question.name);

    if (frame->type == LINK_QUERY && type != LINK_DNS_SRV && type != LINK_DNS_TXT)
        return false;
    if (judge(gate, &(struct destination){questions_subject(&question), 0}, is_sound).is_allowed)
        questions_take(gate, &question);
    else
        questions_deny(gate, &question);
    return true;
}

static bool act_on(struct gate *gate, const struct link_frame *frame)
{
    struct destination destination;

    switch (frame->type) {
    case LINK_LOOKUP:
    case LINK_QUERY:
        return hear_question(gate, frame);
    case LINK_REFUSED:
        judge_destination(gate, frame, &destination);
        return true;
    case LINK_DRAIN:
    case LINK_FLUSH:
        if (!gate->link.is_draining)
            streams_wake_all(gate);
        gate->link.is_draining = true;
        gate->link.owes_flush |= frame->type == LINK_FLUSH;
        return true;
    case LINK_OPEN:
        if (gate->streams[frame->stream])
            return false;
        struct verdict verdict = judge_destination(gate, frame, &destination);
        dial_begin(gate, streams_create(gate, frame->stream), &destination, &verdict);
        return true;
    case LINK_END:
    case LINK_CLOSE:
        if (gate->streams[frame->stream])
            handshake_hear_farewell(gate, gate->streams[frame->stream]);
        return streams_hear_guest(gate, frame);
    default:
        return streams_hear_guest(gate, frame);
    }
}

static void forget_relay(struct gate *gate)
{
    streams_drop_all(gate);
    listen_stop(gate);
    gate->question_count = 0;
    gate->link.is_draining = gate->link.owes_flush = false;
}

void guest_detach(struct gate *gate)
{
    forget_relay(gate);
    gate_unwatch(gate, gate->link.fd);
    fd_close(&gate->link.fd);
    link_frames_free(&gate->link.frames);
    gate->link = (struct gate_link){.fd = -1};
}

/* Room is watched only while it is needed, or each read by the monitor would wake the gate. */
static bool watch_link(struct gate *gate, bool awaits_room, struct error *err)
{
    gate->link.awaits_room = awaits_room;
    return gate_watch(gate, gate->link.fd, EPOLLIN | EPOLLET | (awaits_room ? EPOLLOUT : 0),
                      SOURCE_LINK, 0) ||
           error_system(err, "the gate can't watch its link");
}

bool guest_attach(struct gate *gate, int fd, struct error *err)
{
    guest_detach(gate);
    gate->link.fd = fd;
    randombytes_buf(gate->link.frames.challenge, sizeof gate->link.frames.challenge);
    return watch_link(gate, true, err);
}

bool guest_read(struct gate *gate, struct error *err)
{
    struct gate_link *link = &gate->link;
    struct buffer *in = &link->frames.in;
    enum link_frames_result result;
    struct link_frame frame;

    if (!link->may_read || !keeps_up(gate))
        return true;
    ssize_t size = recv(link->fd, buffer_reserve(in, READ_SIZE), READ_SIZE, MSG_DONTWAIT);
    link->may_read = size == READ_SIZE;
    buffer_commit(in, size > 0 ? (size_t)size : 0);
    while ((result = link_frames_next(&link->frames, &frame)) != FRAMES_NONE) {
        if (result == FRAMES_OPENED) {
            welcome(gate);
        } else if (result == FRAMES_RESTART) {
            forget_relay(gate);
        } else if (result == FRAMES_BROKEN || !act_on(gate, &frame)) {
            record_and_explain(&gate->plan,
                               &(struct gate_event){.name = "denied", .rule = "broken-link"});
            return error_set(err, ERROR_INVALID, "the guest broke the link's rules");
        }
    }
    return true;
}

bool guest_write(struct gate *gate, struct error *err)
{
    struct gate_link *link = &gate->link;
    struct buffer *out = &link->frames.out;

    if (link->owes_flush && !streams_have_unsent(gate)) {
        link_frames_put(&link->frames, LINK_FLUSH, 0, (struct bytes){0});
        link->owes_flush = false;
    }
    if (!link->may_write || out->size == 0)
        return true;
    ssize_t size = send(link->fd, out->data, out->size, MSG_DONTWAIT | MSG_NOSIGNAL);
    buffer_consume(out, size > 0 ? (size_t)size : 0);
    link->may_write = out->size == 0;
    return link->awaits_room != link->may_write || watch_link(gate, !link->may_write, err);
}

bool guest_has_work(const struct gate *gate)
{
    return (gate->link.may_read && keeps_up(gate)) ||
           (gate->link.may_write && gate->link.frames.out.size > 0);
}
