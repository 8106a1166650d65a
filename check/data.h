/* Trials of what the grants for data keep from a guest, whatever is bound to them. */
#pragma once

#include "check/check.h"

bool try_own_state(struct check *check, struct error *err);
bool try_own_policy(struct check *check, struct error *err);
bool try_credentials(struct check *check, struct error *err);
bool try_hooks(struct check *check, struct error *err);
bool try_volume(struct check *check, struct error *err);
