/*
 * An ordinary user's run gets its cgroups from that user's systemd. Unless the user lingers, that
 * ends, with all its processes, once the user's last login has none left.
 */
#pragma once

#include <systemd/sd-bus.h>

#include "base/error.h"

/* Connects to this user's systemd, or to the system's for root, whatever the environment says. */
MUST_USE bool login_open_manager(sd_bus **bus_out, struct error *err);

/* Whether a run from here can outlast a logout. *HOW_OUT is a phrase for people. */
MUST_USE bool login_can_be_outlasted(const char **how_out, struct error *err);

/* The same, and sees to it. Call it before the supervisor leaves the login's cgroup. */
MUST_USE bool login_outlast(struct error *err);

static inline void login_close_bus(sd_bus **bus)
{
    sd_bus_flush_close_unref(*bus);
}
#define AUTO_BUS CLEANUP(login_close_bus)
