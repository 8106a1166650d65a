/* What the supervisor tells a running gate. */
#pragma once

#include "base/json.h"
#include "launch/gate/gate.h"

/* Carries out those that have come. "finish" is reported as done when the gate exits. */
MUST_USE bool instructions_obey(struct gate *gate, bool is_readable, struct error *err);

/* Puts in force the members "active" and "gone" of an instruction, or of the setup. */
void instructions_apply_permit(struct gate *gate, const cJSON *permit);

/* One "traffic" record for each grant that was used. */
void instructions_record_totals(const struct gate *gate);
