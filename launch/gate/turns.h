/* Gives streams their turns. */
#pragma once

#include "launch/gate/gate.h"

/* One for each stream that is queued or due. */
void turns_take(struct gate *gate);

/* Whether some stream could have one at once. */
bool turns_are_waiting(const struct gate *gate);
