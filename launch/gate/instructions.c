/* What the supervisor tells a running gate. */
#include "launch/gate/instructions.h"

#include "base/file.h"
#include "base/text.h"
#include "launch/gate/guest.h"
#include "launch/gate/listen.h"
#include "launch/gate/streams.h"
#include "launch/gate/supervisor.h"

/* How long the guest's last bytes may take to leave after its end. */
#define LINGER_US ((uint64_t)2 * 1000 * 1000)

static uint64_t set_of(const struct gate *gate, const cJSON *names)
{
    uint64_t set = 0;

    for (size_t i = 0; i < gate->plan.grants.count; i++)
        JSON_EACH (name, names)
            if (text_equal(name->valuestring, gate->plan.grants.items[i].name))
                set |= GRANT_BIT(i);
    return set;
}

void instructions_apply_permit(struct gate *gate, const cJSON *permit)
{
    uint64_t gone = set_of(gate, json_get(permit, "gone"));

    gate->rules.active = set_of(gate, json_get(permit, "active")) & ~gone;
    streams_close_lost(gate);
    for (size_t i = 0; i < gate->plan.grants.count; i++) {
        if (gone & GRANT_BIT(i)) {
            gate_unwatch(gate, gate->grants[i].listener);
            fd_close(&gate->grants[i].listener);
        }
    }
}

static void finish(struct gate *gate, bool may_linger)
{
    listen_stop(gate);
    gate->finish_by = gate->now + (may_linger ? LINGER_US : 0);
    if (!may_linger)
        guest_detach(gate);
}

bool instructions_obey(struct gate *gate, bool is_readable, struct error *err)
{
    for (;; is_readable = false) {
        AUTO_ARENA struct arena arena = {0};
        AUTO_CLOSE int fd = -1;
        const cJSON *instruction = supervisor_take_instruction(&arena, is_readable, &fd);
        const char *name = json_text(instruction, "instruction");

        if (!instruction)
            return true;
        if (text_equal(name, "permit")) {
            instructions_apply_permit(gate, instruction);
            supervisor_report(NULL);
        } else if (text_equal(name, "attach")) {
            if (!guest_attach(gate, take_fd(&fd), err))
                return false;
            supervisor_report(NULL);
        } else if (text_equal(name, "finish")) {
            finish(gate, cJSON_IsTrue(json_get(instruction, "linger")));
        } else {
            return error_set(err, ERROR_INVALID, "the gate got an unknown instruction");
        }
    }
}

void instructions_record_totals(const struct gate *gate)
{
    for (size_t i = 0; i < gate->plan.grants.count; i++) {
        AUTO_ARENA struct arena arena = {0};
        AUTO_BUFFER struct buffer packet = {0};
        const struct grant_state *state = &gate->grants[i];
        struct json_writer json = {.out = &packet};

        json_begin_object(&json, NULL);
        json_put_text(&json, "event", "traffic");
        json_put_text(&json, "grant", gate->plan.grants.items[i].name);
        json_put_number(&json, "connections", state->connections);
        json_put_number(&json, "requests", state->requests);
        json_put_number(&json, "bytes_sent", state->bytes_sent);
        json_put_number(&json, "bytes_received", state->bytes_received);
        json_end_object(&json);
        if (state->connections + state->requests > 0 && !supervisor_ask(&arena, &packet, NULL))
            return;
    }
}
