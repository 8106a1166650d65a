/*
 * The supervisor's end of its talk with the gate. It writes the gate's decisions into the record,
 * signs identities, and tells the gate what is in force. It never waits, and sees no traffic.
 */
#pragma once

#include "launch/audit/audit.h"
#include "launch/confine/jail.h"
#include "launch/grants/denials.h"
#include "launch/grants/identity.h"
#include "launch/grants/permit.h"

/* The caller fills in the first three members before gate_start(). */
struct gate_client {
    const struct permit *permit;
    struct audit *audit;
    struct identity_holder holder;

    struct jailed jailed;
    int fd; /* -1 if there is no gate, or no longer */

    /* The gate takes one instruction at a time. The others wait here. */
    enum gate_instruction {
        GATE_IS_IDLE,
        GATE_STARTS,
        GATE_PERMITS,
        GATE_ATTACHES,
        GATE_FINISHES
    } pending;
    bool owes_permit, owes_finish, is_hurried, is_shut;
    int owed_link;
    uint64_t pending_ms, silent_ms, urgent_ms;
    unsigned notices;
    struct denials denials;

    struct error refusal; /* why it did not start */
};

#define GATE_CLIENT_INIT {.fd = -1, .owed_link = -1}

/* These do nothing without a gate. The first tells it of a change to the permit. */
void gate_client_update(struct gate_client *gate);

/* From now on no grant is in force. The gate stays, so that the guest's relay hears of that. */
void gate_client_shut(struct gate_client *gate);

/* Gives it the link to a new guest, and resets every connection. LINK is closed in any case. */
void gate_client_attach(struct gate_client *gate, int link);

/* Has it record its totals and end. If it MAY_LINGER, it lets the guest's last bytes out first. */
void gate_client_finish(struct gate_client *gate, bool may_linger);

/* Whether it enforces the permit as that is now; and whether it has done all that it was told. */
bool gate_client_has_permit(const struct gate_client *gate);
bool gate_client_is_settled(const struct gate_client *gate);

/*
 * Call it in each turn, with the time since the last. A gate that has died or is late is ended and
 * recorded, and the run goes on with its network closed. This fails only if the record does.
 */
MUST_USE bool gate_client_serve(struct gate_client *gate, bool is_readable, uint64_t elapsed_ms,
                                struct error *err);

void gate_client_close(struct gate_client *gate);

/* The members "active" and "gone", for the setup and for the instruction "permit". */
void gate_client_put_permit(struct json_writer *json, const struct permit *permit);
