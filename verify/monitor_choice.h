/* Which monitor runs a guest. One is chosen on purpose, and none stands in for another. */
#pragma once

#include "base/error.h"

#define MONITOR_NAME_QEMU "qemu"
#define MONITOR_NAME_BUILTIN "builtin"

#define OPTION_MONITOR(its_help) {"monitor", "qemu|builtin", (its_help), 0, false}

/* Each name is NULL where that party says nothing. */
struct monitor_wishes {
    const char *policy, *flag;
    const char *checkpoint; /* the monitor that made the one to be resumed */
    bool emulate;
};

MUST_USE bool monitor_check_name(const char *name, struct error *err);

/* Pure. All that name a monitor must agree, and if none does it is QEMU. */
MUST_USE bool monitor_choose(const struct monitor_wishes *wishes, const char **name_out,
                             struct error *err);
