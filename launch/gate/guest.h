/* The gate's end of the link: it acts on the guest's frames, and gives it its routes and files. */
#pragma once

#include "launch/gate/gate.h"

/* Resets every connection, and closes the link if there is one. */
void guest_detach(struct gate *gate);

/* The same, and FD is then the link. The gate owns FD even if this fails. */
MUST_USE bool guest_attach(struct gate *gate, int fd, struct error *err);

/* Reads once, if there is anything to read. Fails if the guest broke a rule. */
MUST_USE bool guest_read(struct gate *gate, struct error *err);

/* Writes as much of what is queued as the link takes. */
MUST_USE bool guest_write(struct gate *gate, struct error *err);

/* Whether one of those two could move bytes at once. */
bool guest_has_work(const struct gate *gate);

/* Gives the guest a fresh token where one is due, and takes away those of lost grants. */
void guest_renew_identities(struct gate *gate);
uint64_t guest_next_renewal(const struct gate *gate);
