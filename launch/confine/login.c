/* Asks logind where this process stands, and what a logout would do to it. */
#include "launch/confine/login.h"

#include <errno.h>
#include <stdlib.h>
#include <systemd/sd-login.h>
#include <unistd.h>

#include "base/file.h"
#include "base/process.h"
#include "base/text.h"
#include "launch/confine/remedy.h"

#define LOGIND "org.freedesktop.login1"
#define LOGIND_PATH "/org/freedesktop/login1"

/* The systemd of a user who has just begun to linger, as at boot, is still starting. */
#define START_NAP_US 100000
#define START_NAPS_MAX 250

/* In one of this user's sessions, or in a unit of this user's systemd, as a desktop's terminal is.
 */
static bool is_in_own_login(void)
{
    uid_t owner = 0;

    return sd_pid_get_owner_uid(0, &owner) >= 0 && owner == geteuid();
}

static bool is_in_session(void)
{
    char *name = NULL;
    bool is_found = sd_pid_get_session(0, &name) >= 0;

    free(name);
    return is_found;
}

static bool ask_logind(const char *path, const char *interface, const char *property)
{
    AUTO_BUS sd_bus *bus = NULL;
    int answer = 0;

    return sd_bus_open_system(&bus) >= 0 &&
           sd_bus_get_property_trivial(bus, LOGIND, path, interface, property, NULL, 'b',
                                       &answer) >= 0 &&
           answer;
}

static bool lingers(void)
{
    AUTO_ARENA struct arena arena = {0};

    return ask_logind(arena_printf(&arena, LOGIND_PATH "/user/_%u", geteuid()), LOGIND ".User",
                      "Linger");
}

static bool has_manager(void)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_BUS sd_bus *bus = NULL;
    char *state = NULL;
    bool is_active =
        sd_bus_open_system(&bus) >= 0 &&
        sd_bus_get_property_string(
            bus, "org.freedesktop.systemd1",
            arena_printf(&arena, "/org/freedesktop/systemd1/unit/user_40%u_2eservice", geteuid()),
            "org.freedesktop.systemd1.Unit", "ActiveState", NULL, &state) >= 0 &&
        text_equal(state, "active");

    free(state);
    return is_active;
}

static bool advise_lingering(struct error *err)
{
    AUTO_ARENA struct arena arena = {0};

    return error_help(err, "keep this user's systemd running with `sudo loginctl enable-linger %s`",
                      remedy_user(&arena));
}

static bool connect_to(const char *socket, sd_bus **bus_out)
{
    AUTO_ARENA struct arena arena = {0};

    *bus_out = sd_bus_unref(*bus_out);
    return sd_bus_new(bus_out) >= 0 &&
           sd_bus_set_address(*bus_out, arena_printf(&arena, "unix:path=%s", socket)) >= 0 &&
           sd_bus_set_bus_client(*bus_out, true) >= 0 && sd_bus_start(*bus_out) >= 0;
}

bool login_open_manager(sd_bus **bus_out, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    const char *socket = arena_printf(&arena, "/run/user/%u/bus", geteuid());

    if (geteuid() == 0)
        return (errno = -sd_bus_open_system(bus_out)) <= 0 ||
               error_system(err, "can't reach systemd on the system's bus") ||
               error_help(err, "install the package dbus");

    /* A job that borrowed the systemd of a login elsewhere would end with that login. */
    bool is_logged_in = is_in_own_login();
    if (is_logged_in && connect_to(socket, bus_out))
        return true;

    bool is_lingering = lingers();
    if (!is_logged_in && !is_lingering)
        return error_set(err, ERROR_MISSING,
                         "this user has no login here, as in CI, cron or sudo, and so no session "
                         "bus on which to ask systemd for cgroups") ||
               advise_lingering(err);
    for (unsigned naps = 0; is_lingering && naps < START_NAPS_MAX && !has_manager(); naps++)
        usleep(START_NAP_US);
    return connect_to(socket, bus_out) ||
           error_set(err, ERROR_MISSING, "this user's systemd has no bus at %s", socket) ||
           error_help(err,
                      "give it one with `sudo apt-get install dbus-user-session && sudo "
                      "systemctl restart user@%u`",
                      geteuid());
}

/* What a logout does to a process that ignores SIGHUP is for logind's settings to say. */
static bool decide(bool *needs_anchor_out, const char **how_out, struct error *err)
{
    *needs_anchor_out = false;
    *how_out = "nothing ends a run at a logout";
    if (geteuid() == 0 || !is_in_own_login())
        return true;
    *how_out = "this user lingers, so a run outlasts a logout";
    if (lingers())
        return true;
    *how_out = "a detached or nohup run keeps this login's cgroups until it ends";
    *needs_anchor_out =
        is_in_session() && !ask_logind(LOGIND_PATH, LOGIND ".Manager", "KillUserProcesses");
    return *needs_anchor_out ||
           error_set(err, ERROR_FAILED, "a detached or nohup run would be ended at logout") ||
           advise_lingering(err);
}

bool login_can_be_outlasted(const char **how_out, struct error *err)
{
    bool needs_anchor = false;

    return decide(&needs_anchor, how_out, err);
}

/* The anchor stays behind in the login, and reads a pipe that the supervisor never closes. */
bool login_outlast(struct error *err)
{
    static const char *const anchor[] = {"setsid", "cat", NULL};
    static int writer = -1;
    AUTO_CLOSE int reader = -1;
    bool needs_anchor = false;
    const char *how = NULL;
    pid_t pid = 0;

    return decide(&needs_anchor, &how, err) &&
           (!needs_anchor ||
            (process_pipe(&reader, &writer, err) &&
             process_start_lasting(
                 &(struct process_plan){anchor, (const char *[]){NULL}, (int[]){reader, -1, -1}, 3},
                 &pid, err)));
}
