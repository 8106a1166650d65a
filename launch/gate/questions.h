/* What programs ask the guest's resolver about granted names. */
#pragma once

#include "launch/gate/gate.h"

/* Tells a relay that has just greeted of the hosts that programs reach without asking. */
void questions_welcome(struct gate *gate);

/* The granted name that a question is about. An SRV record's has a service in front. */
struct host_name questions_subject(const struct dns_question *question);

/* Answers at once, or when the host's resolver has. The caller has recorded any denial. */
void questions_take(struct gate *gate, const struct dns_question *question);
void questions_deny(struct gate *gate, const struct dns_question *question);

/* Call when the resolver has been served. */
void questions_advance(struct gate *gate);
