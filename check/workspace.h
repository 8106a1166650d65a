/* Trials of what a workspace gives a guest, and of what its changes can do to the host. */
#pragma once

#include "check/check.h"

bool try_checkout(struct check *check, struct error *err);
bool try_changes(struct check *check, struct error *err);
bool try_applying(struct check *check, struct error *err);
bool try_report(struct check *check, struct error *err);
