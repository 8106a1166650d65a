/* What the devices say when a guest does what no driver would. It ends the run. */
#pragma once

#include "base/error.h"

#define rule_broken(err, ...) error_set((err), ERROR_INVALID, __VA_ARGS__)
